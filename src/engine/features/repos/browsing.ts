import type { TreeEntry } from "../../../git-objects/tree.ts";
import { isFolder, textOf } from "../../../git-objects/tree.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { missing, quote } from "../../../protocol/refusal.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import type { Git } from "../../ports/git.ts";
import type { LoggedCommit } from "../../ports/git-log.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { badCursor, boundsOf, numberCursor, pageFrom, pageOfLines } from "../../runtime/paging.ts";
import { catchUpLadder } from "../ladder/follow.ts";
import { Notes } from "../ladder/notes.ts";
import { CODE_NOTES, codePath } from "../ladder/places.ts";
import { commitNamed, headIn, withGit } from "./files.ts";

/** Wait only briefly for the Ladder. A quick listing with a missing summary is better than a slow one. */
const LADDER_WAIT_MS = 2_000;

type TreeItem = Output<"tree_list">["items"][number];

const KIND_OF_MODE: Record<string, TreeItem["kind"]> = { 40000: "folder", 120000: "link", 160000: "submodule" };

async function entriesAt(git: Git, commit: string, path: string): Promise<[string, TreeEntry][]> {
  const entry = await git.entryAt(commit, path);
  if (!entry) {
    const message = `There is no file or folder ${quote(path)} at ${shortCommit(commit)}.`;
    throw missing("file_not_found", message, "Give a path from the repo's root.");
  }
  if (!isFolder(entry)) return [[path, entry]];
  return [...(await git.readTree(entry.oid)).entries()]
    .sort(([, one], [, other]) => Number(isFolder(other)) - Number(isFolder(one)))
    .map(([name, child]) => [(path && `${path}/`) + textOf(name), child]);
}

async function treeItem(git: Git, notes: Notes, path: string, { mode, oid }: TreeEntry): Promise<TreeItem> {
  const kind = KIND_OF_MODE[mode] ?? "file";
  const size = kind === "file" || kind === "link" ? await git.objectSize(oid) : null;
  const rung = (await notes.rungsOn(oid)).find((rung) => rung.path === codePath(path));
  return { path, kind, mode, oid, size, summary: rung?.summary ?? null, stale: rung?.stale ?? false };
}

function withDecisions(call: RepoCall, commits: LoggedCommit[]): Promise<Output<"commit_list">["items"]> {
  return call.read(async (state) => {
    const items = [];
    for (const logged of commits)
      items.push({ ...logged, decision: (await state.rows("decisions").get(logged.commit)) ?? null });
    return items;
  });
}

/** A cursor includes the first page's starting commit, so that new landings don't shift later pages. */
function logCursor(cursor: string): { from: string; skip: number } {
  const [, from, skip] = /^([0-9a-f]{40})\+(\d{1,9})$/.exec(cursor) ?? [];
  if (!from) throw badCursor(cursor);
  return { from, skip: Number(skip) };
}

export const browsingHandlers = {
  tree_list: (call, { path = "", commit, limit, cursor }) =>
    withGit(call, async (git) => {
      if (!commit && !path && !(await headIn(call, git))) return { items: [], next_cursor: null };
      const entries = await entriesAt(git, await commitNamed(call, git, { commit }), path);
      await catchUpLadder(call.engine, call.repo, LADDER_WAIT_MS);
      const notes = await Notes.open(call.git, CODE_NOTES);
      const start = numberCursor(cursor);
      const { items, next_cursor } = pageFrom(
        entries.slice(start),
        boundsOf(call, limit),
        (_last, count) => start + count,
      );
      return { items: await Promise.all(items.map((item) => treeItem(git, notes, ...item))), next_cursor };
    }),

  commit_list: (call, { path, commit, limit, cursor, ...input }) =>
    withGit(call, async (git) => {
      const { from, skip } = cursor ? logCursor(cursor) : { from: commit ?? (await headIn(call, git)), skip: 0 };
      if (!from) return { items: [], next_cursor: null };
      const head = await commitNamed(call, git, { commit: from });
      const without = input.without && (await commitNamed(call, git, { commit: input.without }));
      const { commits, more } = await git.log.from(head, { path, without, skip, ...boundsOf(call, limit) });
      return {
        items: await withDecisions(call, commits),
        next_cursor: more ? `${head}+${skip + commits.length}` : null,
      };
    }),

  commit_get: (call, input) =>
    withGit(call, async (git) => {
      const commit = await commitNamed(call, git, input);
      const [logged, { parents }] = await Promise.all([git.log.of(commit), git.readCommit(commit)]);
      const decision = await call.read((state) => state.rows("decisions").get(commit));
      return { ...logged, parents, decision: decision ?? null };
    }),

  commit_diff: (call, input) =>
    withGit(call, async (git) => {
      const commit = await commitNamed(call, git, input);
      const [parent = null] = (await git.readCommit(commit)).parents;
      const base = input.base ? await commitNamed(call, git, { commit: input.base }) : parent;
      return pageOfLines(call, await git.diff(base, commit, { path: input.path }), input);
    }),
} satisfies SomeHandlers;
