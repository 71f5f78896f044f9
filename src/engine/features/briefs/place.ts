import type { AskRecord } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import { titleOf } from "../../../protocol/text.ts";
import { headOf } from "../../core/repo/git.ts";
import { footingOf } from "../../core/tasks/footing.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
/** Where a task's or a review's change goes, and what it stands on. */
export interface Place {
  target: string;
  /** The unlanded change below it. */
  below?: { id: string; head: string; title: string };
  /** The tasks that it waited for, whose changes landed on another branch. */
  elsewhere: { id: string; target: string }[];
}

const DEPENDENCIES_READ = 50;

export async function placeOf(state: RepoState, ask: AskRecord, changeset: Changeset | undefined): Promise<Place> {
  const target = ask.target ?? state.defaultBranch;
  const id = ask.task ? (await footingOf(state, ask))?.changeset : changeset?.on;
  const parent = id ? await state.changesets.need(id) : undefined;
  const waitedFor = ask.task ? await state.asks.needAll(ask.depends_on.slice(0, DEPENDENCIES_READ)) : [];
  return {
    target,
    ...(parent &&
      parent.state !== "merged" && { below: { id: parent.id, head: parent.head, title: titleOf(parent.message) } }),
    elsewhere: waitedFor.flatMap((other) =>
      other.target && other.target !== target ? { id: other.id, target: other.target } : [],
    ),
  };
}

/** The commit to start from, unless that is the head of the default branch. */
export async function startOf({ engine, repo }: RepoCall, { target, below }: Place): Promise<string | null> {
  if (below) return below.head;
  return target === repo.default_branch ? null : headOf(engine, repo, target);
}

export function placeTexts({ target, below, elsewhere }: Place): string[] {
  const stacked =
    below &&
    `It stands on ${below.id}, ${JSON.stringify(below.title)}, which has yet to land and is reviewed by itself. Its base is that change's commit, ${below.head}.`;
  return [
    `The change lands on the branch ${target}.`,
    ...(stacked ? [stacked] : []),
    ...elsewhere.map(
      (other) => `It waited for ${other.id}, which is for ${other.target}, so ${target} may lack that change.`,
    ),
  ];
}
