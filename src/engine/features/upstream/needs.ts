import type { Need } from "../../../protocol/nouns/need.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { pullRequestSentence, waitsForPerson } from "../../../protocol/words/pull-request.ts";
import { MIRROR_KEY } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { outsideRuns } from "./outside-ci.ts";
import { allPulls } from "./pull-requests/facts.ts";

type Needs = Omit<Need, "repo">[];

function mirrorNeed(key: string, title: string, detail: string, command: string): Needs[number] {
  return { key: `mirror ${key}`, kind: "mirror", ask: null, title, detail, at: null, command };
}

async function mirrorNeeds(state: RepoState): Promise<Needs> {
  const mirror = await state.rows("mirrors").get(MIRROR_KEY);
  const failure = mirror?.failure;
  // These pass by themselves.
  if (failure && failure.code !== "mirror_busy" && failure.code !== "upstream_rate_limited")
    return [mirrorNeed(failure.code, "The mirror can't sync", `${failure.message} ${failure.hint}`, "repo mirror")];
  if (mirror?.host) return [];
  if (state.upstream) {
    const detail =
      "Changes land by pull requests, and no mirror is set. Set it again, or let zz land them: zz repo mirror --stop";
    return [mirrorNeed("unset", "Nothing can land", detail, "repo mirror URL --pull-requests")];
  }
  const detail = "A check has a status, which zz reads from the mirror's host, and none is set.";
  const isAwaited = (await outsideRuns(state)).length > 0;
  return isAwaited
    ? [mirrorNeed("no host", "The merge queue waits for outside CI", detail, "repo mirror URL --host KIND")]
    : [];
}

/** What a maintainer must do for the mirror, or on its host. */
export async function upstreamNeeds(state: RepoState, { role }: ActorContext): Promise<Needs> {
  if (!atLeast(role, "maintainer")) return [];
  const pulls = state.upstream ? (await allPulls(state, "open")).filter(waitsForPerson) : [];
  const needs: Needs = await mirrorNeeds(state);
  for (const pull of pulls) {
    const { submit_ask } = await state.changesets.need(pull.changeset);
    const { id, published, waits_for, title, at } = pull;
    const key = `${id} ${published} ${waits_for}`;
    needs.push({
      key,
      kind: "pull_request",
      ask: submit_ask,
      title,
      detail: pullRequestSentence(pull),
      at,
      command: null,
    });
  }
  return needs;
}
