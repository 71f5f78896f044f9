import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { RevertRecord } from "../../../protocol/nouns/revert.ts";
import type { Git } from "../../ports/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { DecisionRecord } from "../../schema/tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Step } from "./pushes.ts";

const PAGE_CHANGESETS = 1_000;
const JUST_AFTER = 0.0001;

/** What one revert undoes: a landed Changeset, or a run of pushed commits. */
export interface Landing {
  /** The branch that it first landed on, and the first commit there that contains the change. */
  target: string;
  commit: string;
  changeset: Changeset | null;
  /** Its Decisions, newest first. Empty if `commit` also contains other work, or is someone else's commit. */
  decisions: DecisionRecord[];
  /** The change is the difference between the commits `before` and `after`. */
  before: string | null;
  after: string;
  author: string;
  /** Its position in the order of landings. A later landing has a higher number. */
  position: number;
}

/**
 * Returns a landing's position, which is normally the `seq` of its Decision. The parts of a Lane Changeset get
 * fractions just below that, and a commit with no Decision gets 0.
 */
export async function positionOf(
  state: RepoState,
  { commit, changeset }: Pick<RevertRecord, "commit" | "changeset">,
): Promise<number> {
  const decision = await state.rows("decisions").get(commit);
  if (!changeset || decision?.changeset === changeset) return decision?.seq ?? 0;
  const parts = decision?.parts ?? [];
  const index = parts.indexOf(changeset);
  if (decision && index >= 0) return decision.seq - 1 + (index + 1) / (parts.length + 1);
  // The branch already had this change, so `commit` is only the head at the time that it landed.
  return (decision?.seq ?? 0) + JUST_AFTER;
}

export async function landingOfChangeset(state: RepoState, git: Git, changeset: Changeset): Promise<Landing> {
  const commit = changeset.commit as string;
  const decision = await state.rows("decisions").get(commit);
  const decisions = decision?.changeset === changeset.id ? [decision] : [];
  // A Changeset whose change was already there made no commit.
  const own = decisions.length > 0 ? commit : changeset.gathered_as;
  const before = own ? ((await git.readCommit(own)).parents[0] ?? null) : commit;
  const position = await positionOf(state, { commit, changeset: changeset.id });
  const { target, author } = changeset;
  return {
    target,
    commit,
    changeset,
    decisions,
    before,
    after: own ?? commit,
    ...changeset.merged_as,
    author,
    position,
  };
}

/** Combines consecutive steps of one push into one landing, since the commits between them may not even build. */
export function landingOfSteps(steps: readonly Step[]): Landing {
  const decisions = steps.flatMap((step) => step.decisions).reverse();
  const { target, commit, author, seq } = decisions[0] as DecisionRecord;
  return {
    target,
    commit,
    changeset: null,
    decisions,
    before: (steps[0] as Step).before,
    after: commit,
    author,
    position: seq,
  };
}

/** Returns what `select` returns for each landed Changeset. It reads a page at a time, to bound memory. */
export async function collectLanded<T>(
  engine: Engine,
  repo: RepoRow,
  select: (changeset: Changeset, state: RepoState) => Promise<T | undefined>,
): Promise<T[]> {
  const selected: T[] = [];
  for (let after: number | undefined = 0; after !== undefined; ) {
    const seq: number = after;
    after = await engine.store.read(repo, async (state) => {
      const page = await state.changesets.find("landedAfter", seq, PAGE_CHANGESETS);
      for (const changeset of page) {
        const item = await select(changeset, state);
        if (item !== undefined) selected.push(item);
      }
      return page[PAGE_CHANGESETS - 1]?.seq;
    });
  }
  return selected;
}

/** Returns the reverts that have landed or that a ROLL ordered. The rest are only proposals. */
export async function effectiveReverts(state: RepoState): Promise<RevertRecord[]> {
  const all = await state.rows("reverts").find("inOrder");
  return all.filter(({ order, landed_seq }) => order || landed_seq !== null);
}

/**
 * Indexes reverts by what they undo: the id of a Changeset, or each commit of a push. If two reverts undo the same
 * thing, the later one wins.
 */
export function indexByUndoneId(reverts: readonly RevertRecord[]): Map<string, RevertRecord> {
  const idsOf = ({ changeset, decisions }: RevertRecord): string[] => (changeset ? [changeset] : decisions);
  return new Map(reverts.flatMap((revert) => idsOf(revert).map((id) => [id, revert] as const)));
}

/** Returns the ids that stand for a landing in `indexByUndoneId` and in `kept_for`. */
export function idsOf({ changeset, commit, decisions }: Landing): string[] {
  return changeset ? [changeset.id] : [commit, ...decisions.slice(1).map((decision) => decision.commit)];
}
