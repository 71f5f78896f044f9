import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { historyPages } from "../../engine/store/history-pages.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import type { Decision } from "../../protocol/nouns/changeset.ts";
import type { Draft } from "../../protocol/nouns/entry.ts";
import { isTarget } from "../../protocol/rules/targets.ts";
import { type HostChecks, type Problem, RESTORE } from "./problem.ts";

export type Landing = Pick<Decision, "commit" | "changeset" | "merged_via"> & {
  /** Undefined for the default branch. Null once its target has been retired, since it may then be rewritten. */
  target?: string | null;
};

/** What git must have, according to a history. It is read from the entries, since the indexes may be wrong. */
export interface ExpectedInGit {
  repo: RepoRow;
  /** Oldest first. */
  landed: Landing[];
  /** The landings of open intents, which git may or may not have carried out. */
  landing: Landing[];
  /** Each Changeset's commit. */
  heads: Map<string, string>;
  firstGap: number | undefined;
}

function landingsIn(entries: readonly Draft[]): Landing[] {
  return entries.flatMap((entry): Landing[] => {
    // Like a push, a restore accounts for commits that the history knows nothing else about.
    if (entry.type === "RECONCILED")
      return entry.commits.map(({ commit, target }) => ({
        commit,
        target,
        changeset: null,
        merged_via: "direct_push",
      }));
    return entry.type === "DECISION" ? [entry.decision] : [];
  });
}

export function landedOn({ repo, landed }: ExpectedInGit, name: string): Landing[] {
  return landed.filter(({ target = repo.default_branch }) => target === name);
}

/** The default branch, and each other target on which something has landed. */
export function targetsWithLandings({ repo, landed }: ExpectedInGit): string[] {
  return [...new Set([repo.default_branch, ...landed.flatMap(({ target }) => target ?? [])])];
}

export async function expectedInGit(state: RepoState): Promise<ExpectedInGit> {
  const landing = (await state.rows("intents").all()).flatMap(({ entries }) => landingsIn(entries));
  const expected: ExpectedInGit = { repo: state.repo, landed: [], landing, heads: new Map(), firstGap: undefined };
  let after = 0;
  for await (const entries of historyPages(state)) {
    for (const entry of entries) {
      if (entry.seq !== after + 1) expected.firstGap ??= after + 1;
      if (entry.type === "CHANGESET") expected.heads.set(entry.changeset.id, entry.changeset.head);
      if (entry.type === "SETTINGS" && entry.policy?.targets) {
        const targets = {
          policy: { ...state.policy, targets: entry.policy.targets },
          defaultBranch: state.defaultBranch,
        };
        expected.landed = expected.landed.map((each) =>
          each.target && !isTarget(targets, each.target) ? { ...each, target: null } : each,
        );
      }
      expected.landed.push(...landingsIn([entry]));
      after = entry.seq;
    }
  }
  if (after !== state.repo.seq) expected.firstGap ??= Math.min(after, state.repo.seq) + 1;
  return expected;
}

/** Checks the database against itself, on one snapshot. */
export function checkHistory(
  engine: Engine,
  repo: RepoRow,
  host: HostChecks,
): Promise<{ expected: ExpectedInGit; problems: Problem[] }> {
  return engine.store.readAtLength(repo, async (state) => {
    const expected = await expectedInGit(state);
    if (expected.firstGap === undefined) return { expected, problems: await host.indexes(state) };
    const message = `The history, of ${state.repo.seq} entries, breaks at entry ${expected.firstGap}.`;
    return { expected, problems: [{ code: "history_gap", message, hint: RESTORE }] };
  });
}
