import { type LoggedCommit, logFrom, logOf } from "../../git/log.ts";
import type { Repository, TreeEntry } from "../../git/repository.ts";
import { isFolder, textOf } from "../../git/tree.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { missing, quote } from "../../protocol/refusal.ts";
import { shortCommit } from "../../protocol/words/plain.ts";
import type { RepoCall, SomeHandlers } from "../call.ts";
import { catchUpLadder } from "../ladder/follow.ts";
import { Notes } from "../ladder/notes.ts";
import { CODE_NOTES, codePath } from "../ladder/places.ts";
import { badCursor, numberCursor, pageFrom, pageOfLines } from "../paging.ts";
import { commitNamed, headIn, withGit } from "./files.ts";

/** A listing is worth more at once, with a summary missing, than late. */
const LADDER_WAIT_MS = 2_000;

type TreeItem = Output<"tree_list">["items"][number];

const KIND_OF_MODE: Record<string, TreeItem["kind"]> = { 40000: "folder", 120000: "link", 160000: "submodule" };

async function entriesAt(git: Repository, commit: string, path: string): Promise<[string, TreeEntry][]> {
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

async function treeItem(git: Repository, notes: Notes, path: string, { mode, oid }: TreeEntry): Promise<TreeItem> {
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

/** A cursor names the commit that the first page began at, so that what lands meanwhile shifts no page. */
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
      await catchUpLadder(call.core, call.repo, LADDER_WAIT_MS);
      const notes = await Notes.open(call.git, CODE_NOTES);
      const start = numberCursor(cursor);
      const { items, next_cursor } = pageFrom(entries.slice(start), limit, () => start + limit);
      return { items: await Promise.all(items.map((item) => treeItem(git, notes, ...item))), next_cursor };
    }),

  commit_list: (call, { path, commit, limit, cursor }) =>
    withGit(call, async (git) => {
      const { from, skip } = cursor ? logCursor(cursor) : { from: commit ?? (await headIn(call, git)), skip: 0 };
      if (!from) return { items: [], next_cursor: null };
      const head = await commitNamed(call, git, { commit: from });
      const commits = await logFrom(git.dir, head, { path, skip, limit: limit + 1 });
      const { items, next_cursor } = pageFrom(commits, limit, () => `${head}+${skip + limit}`);
      return { items: await withDecisions(call, items), next_cursor };
    }),

  commit_get: (call, input) =>
    withGit(call, async (git) => {
      const commit = await commitNamed(call, git, input);
      const [logged, { parents }] = await Promise.all([logOf(git.dir, commit), git.readCommit(commit)]);
      const decision = await call.read((state) => state.rows("decisions").get(commit));
      return { ...logged, parents, decision: decision ?? null };
    }),

  commit_diff: (call, input) =>
    withGit(call, async (git) => {
      const commit = await commitNamed(call, git, input);
      const [parent = null] = (await git.readCommit(commit)).parents;
      return pageOfLines(await git.diff(parent, commit, { path: input.path }), input);
    }),
} satisfies SomeHandlers;
