import type { Check } from "../../protocol/nouns/policy.ts";
import { roleText } from "../../protocol/nouns/role.ts";
import type { RestoreTerms } from "../../protocol/operations/restore.ts";
import { bold, type Text } from "../../terminal/text.ts";

/** The command is shown in full as JSON, so that a line inside it can't imitate another entry of the list. */
function checkText({ name, run, status, env }: Check): string {
  if (status) return `check ${JSON.stringify(name)}: outside CI's status ${JSON.stringify(status)}`;
  return `check ${JSON.stringify(name)}: ${JSON.stringify(run)}${env ? `, with ${JSON.stringify(env)}` : ""}`;
}

function commandTexts({ setup, checks }: Pick<RestoreTerms, "setup" | "checks">): string[] {
  return [...(setup === null ? [] : [`setup: ${JSON.stringify(setup)}`]), ...checks.map(checkText)];
}

function section(title: string, items: string[]): Text[] {
  return items.length > 0 ? ["", bold(title), ...items.map((item) => `  ${item}`)] : [];
}

export function restoreTermsLines(terms: RestoreTerms): Text[] {
  const { slug, visibility, targets, grants, committee, appointed, merge_grants, motions } = terms;
  return [
    [bold(slug), ` would be ${visibility}.`],
    ...section("Commands, which run on every machine that works on it", [
      ...commandTexts(terms),
      ...targets.flatMap((target) =>
        commandTexts(target).map((text) => `on ${JSON.stringify(target.branch)}, ${text}`),
      ),
    ]),
    ...section("Rights, for whoever has each address here", [
      ...grants.map((grant) => `${grant.principal}: ${roleText(grant)}`),
      ...committee.map((agent) => `${agent}: on the Committee`),
      ...appointed.map(({ agent, lane }) => `${agent}: appointed to the Lane ${lane}`),
      ...merge_grants.map(({ agent, changeset }) => `${agent}: may push ${changeset}`),
    ]),
    ...section("Open votes", motions),
    "",
  ];
}
