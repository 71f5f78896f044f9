import type { Changeset, Decision } from "../../../protocol/nouns/changeset.ts";
import { PARSER, type Rung, type Source } from "../../../protocol/nouns/rung.ts";
import type { Task } from "../../../protocol/nouns/task.ts";
import { counted, startOf, titleOf } from "../../../protocol/text.ts";
import type { CommitDiff, FileDiff, LineChange, LoggedCommit } from "../../ports/git-log.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { Notes } from "./notes.ts";
import { CHANGESET_NOTES } from "./places.ts";

const FILES_KEPT = 300;
const HUNKS_KEPT_PER_FILE = 20;
const HUNKS_KEPT = 200;
const SUMMARY_CHARACTERS = 8_000;
const VERBS = { added: "Adds", modified: "Changes", deleted: "Deletes", renamed: "Renames" };

/** What a step wrote. `rungs` includes rungs that existed already, since a crash may have left them unindexed. */
export interface Written {
  rungs: Rung[];
  added: number;
}

export interface Provenance {
  decision?: Decision;
  changeset?: Changeset;
  task?: Task;
}

/** A commit that a pull request brought in beside its last one is answered for by the Decision on that last one. */
async function decisionOn(state: RepoState, commit: string): Promise<Decision | undefined> {
  const own = await state.rows("decisions").get(commit);
  if (own) return own;
  const [mergedWith] = await state.linked("merged_with", commit);
  const last = mergedWith && (await state.changesets.get(mergedWith))?.commit;
  return last ? state.rows("decisions").get(last) : undefined;
}

export async function provenanceOf(state: RepoState, commit: string): Promise<Provenance> {
  const decision = await decisionOn(state, commit);
  const changeset = decision?.changeset ? await state.changesets.get(decision.changeset) : undefined;
  return { decision, changeset, task: changeset?.task ? await state.tasks.get(changeset.task) : undefined };
}

export function clipped(text: string, characters = SUMMARY_CHARACTERS): string {
  return text.length > characters ? `${startOf(text, characters)}…` : text;
}

export function parserRung(kind: Rung["kind"], path: string, summary: string, more: Partial<Rung> = {}): Rung {
  return { path, kind, summary, sources: [], children: [], ...more, written_by: PARSER, stale: false };
}

export function commitSource({ commit, message, author, at }: LoggedCommit): Source {
  return { kind: "commit", ref: commit, title: titleOf(message), author, at };
}

function sourcesOf(commit: LoggedCommit, { changeset, task }: Provenance): Source[] {
  const sources = [commitSource(commit)];
  if (changeset) {
    const { id: ref, message, author, at } = changeset;
    sources.push({ kind: "changeset", ref, title: titleOf(message), author, at });
  }
  if (task)
    sources.push({ kind: "ask", ref: task.id, title: titleOf(task.description), author: task.from, at: task.at });
  return sources;
}

function lineRung(parent: string, { line, added, removed, within, sample }: LineChange): Rung {
  const first = Math.max(line, 1);
  const last = first + Math.max(added - 1, 0);
  const replaces = added > 0 && removed > 0 ? `Replaces ${counted(removed, "line")} with ${added}` : undefined;
  const what = replaces ?? `${added > 0 ? "Adds" : "Removes"} ${counted(added + removed, "line")}`;
  const summary = `${what}${within && ` below \`${within.trim()}\``}${sample ? `: ${titleOf(sample)}` : "."}`;
  return parserRung("linechange", `${parent}#L${first}-L${last}`, summary, { lines: [first, last] });
}

function fileRung(commit: string, file: FileDiff, { room, isCut }: { room: number; isCut: boolean }): Rung {
  const { status, from, hunks } = file;
  const path = `${commit}/${file.path}`;
  const [added, removed] = (["added", "removed"] as const).map((side) =>
    hunks.reduce((sum, hunk) => sum + hunk[side], 0),
  );
  const counts = hunks.length > 0 && !isCut ? { added, removed } : undefined;
  const summary = `${VERBS[status]} ${from ? `${from} to ` : ""}${file.path}${counts ? ` (+${added} -${removed})` : ""}.`;
  const lines = status === "deleted" ? [] : hunks.slice(0, room).map((hunk) => lineRung(path, hunk));
  const children = [...new Map(lines.map((rung) => [rung.path, rung])).values()];
  const isPartial = status !== "deleted" && hunks.length > room;
  return parserRung("filechange", path, summary, {
    status,
    from,
    ...counts,
    children,
    ...(isPartial && { partial: true }),
  });
}

function commitRung(diff: CommitDiff, provenance: Provenance): Rung {
  const { commit, message, files, isCut } = diff;
  let left = HUNKS_KEPT;
  const children = files.slice(0, FILES_KEPT).map((file) => {
    const rung = fileRung(commit, file, { room: Math.min(left, HUNKS_KEPT_PER_FILE), isCut });
    left -= rung.children.length;
    return rung;
  });
  return parserRung("changeset", commit, clipped(message) || `Changes ${counted(files.length, "file")}.`, {
    sources: sourcesOf(diff, provenance),
    children,
    ...((isCut || files.length > FILES_KEPT) && { partial: true }),
  });
}

/** Adds a note to each of these commits that has none. A commit never changes, so an existing note is left alone. */
export async function describeCommits(engine: Engine, repo: RepoRow, commits: readonly string[]): Promise<Written> {
  const git = engine.git(repo);
  const parsed = new Map<string, Rung>();
  for (;;) {
    const notes = await Notes.open(git, CHANGESET_NOTES);
    const noted = await Promise.all(commits.map((commit) => notes.has(commit)));
    const withoutNotes = commits.filter((_, index) => !noted[index]);
    for (let unread = withoutNotes.filter((commit) => !parsed.has(commit)); unread.length > 0; ) {
      const diffs = await git.log.diffsOf(unread);
      await engine.store.read(repo, async (state) => {
        for (const diff of diffs) parsed.set(diff.commit, commitRung(diff, await provenanceOf(state, diff.commit)));
      });
      unread = unread.slice(diffs.length);
    }
    for (const commit of withoutNotes) notes.set(commit, [parsed.get(commit) as Rung]);
    if (!(await notes.commit(`Describe ${counted(withoutNotes.length, "commit")}`, engine.clock()))) continue;
    return {
      rungs: (await Promise.all(commits.map((commit) => notes.rungsOn(commit)))).flat(),
      added: withoutNotes.length,
    };
  }
}
