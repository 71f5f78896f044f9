import { Command } from "commander";
import { isInsideAgentRun } from "../../hosts/local/agent-run.ts";
import { agentWriteRefusal } from "../../protocol/agent-mark.ts";
import type { Repo } from "../../protocol/nouns/repo.ts";
import {
  type Allowances,
  changeSaved,
  checkPaths,
  combined,
  isEmpty,
  NO_ALLOWANCES,
  readSaved,
  repoKey,
  without,
} from "../../sandbox/allowances.ts";
import { findSystemSandbox, isWanted, withdrawConsent } from "../../sandbox/choose.ts";
import { fields } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { addSandboxOptions, allowancesIn, wantedBy } from "../options/sandbox.ts";

async function repoOf(context: Context): Promise<Repo> {
  const { client, repo } = await context.inRepo();
  return client.call("repo_get", { repo });
}

function stateOf({ home, options }: Context): { confined: boolean; state: string } {
  const wanted = isWanted({ env: process.env, wanted: wantedBy(options) });
  if (wanted === false) return { confined: false, state: "off, so agents and checks have all of your rights" };
  const found = findSystemSandbox(process.env);
  if ("name" in found) {
    withdrawConsent(home);
    return { confined: true, state: found.name };
  }
  const isAgreed = wanted === undefined && readSaved(home).unconfined_if_none_works;
  const result = isAgreed ? "As you agreed, agents and checks have all of your rights." : "No agent or check can run.";
  return { confined: false, state: `none, since ${found.problem}. ${result} ${found.fix}` };
}

function show(context: Context, repo: Repo): void {
  const saved = readSaved(context.home).repos[repoKey(repo)] ?? NO_ALLOWANCES;
  const { confined, state } = stateOf(context);
  const listed = (items: string[]): string | undefined => items.join(", ") || undefined;
  context.output.result({ repo: repo.slug, confined, ...saved }, () => [
    ...fields({
      Repo: repo.slug,
      Sandbox: state,
      Reads: listed(saved.readable),
      Writes: listed(saved.writable),
      Variables: listed(saved.variables),
      Hosts: listed(saved.hosts),
    }),
    ...(isEmpty(saved) ? ["No allowances are saved for this repo. Add some with `zz sandbox save`."] : []),
  ]);
}

async function change(context: Context, edit: (saved: Allowances) => Allowances): Promise<void> {
  if (isInsideAgentRun(context.home)) throw agentWriteRefusal();
  const repo = await repoOf(context);
  changeSaved(context.home, ({ repos }) => {
    repos[repoKey(repo)] = edit(repos[repoKey(repo)] ?? NO_ALLOWANCES);
  });
  show(context, repo);
}

async function save(context: Context): Promise<void> {
  const given = await allowancesIn(context.options);
  if (isEmpty(given))
    throw wrongUsage(
      "Nothing to save is named.",
      "Try: zz sandbox save --allow-host localhost:5432 --env DATABASE_URL",
    );
  checkPaths(given, context.home);
  await change(context, (saved) => combined(saved, given));
}

async function forget(context: Context): Promise<void> {
  const given = await allowancesIn(context.options);
  if (isEmpty(given)) withdrawConsent(context.home);
  await change(context, (saved) => (isEmpty(given) ? NO_ALLOWANCES : without(saved, given)));
}

export function sandboxCommand(): Command {
  return new Command("sandbox")
    .description("Show whether the sandbox works here, and what is let into it for this repo")
    .action(withContext(async (context) => show(context, await repoOf(context))))
    .addCommand(
      addSandboxOptions(new Command("save"))
        .description("Keep allowances for this repo on this machine, for every command that runs its agents or checks")
        .action(withContext(save)),
    )
    .addCommand(
      addSandboxOptions(new Command("forget"), "no longer ")
        .description("Remove the named allowances; or all of this repo's, and your yes to going without a sandbox")
        .action(withContext(forget)),
    );
}
