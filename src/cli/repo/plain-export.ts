import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { filesOf, lfsFilesIn } from "../../adapters/git/lfs-scan.ts";
import { formatChecklist } from "../../backlog/checklist-notes.ts";
import type { Item } from "../../backlog/item.ts";
import { fetchLfsObjects } from "../../checkout/lfs-transfer.ts";
import { openPatchMaker } from "../../checkout/patches.ts";
import { signatureOf } from "../../engine/core/repo/signature.ts";
import type { LfsFile } from "../../engine/ports/git.ts";
import { LFS_OBJECTS } from "../../git/lfs/folder.ts";
import { distinctObjects } from "../../git-objects/lfs-pointers.ts";
import { changesetRef, ROOT_LANE } from "../../protocol/names.ts";
import { type Changeset, isLive } from "../../protocol/nouns/changeset.ts";
import { lfsGapOf } from "../../protocol/nouns/lfs.ts";
import { isFinished, type Task } from "../../protocol/nouns/task.ts";
import { conflict, quote } from "../../protocol/refusal.ts";
import { lfsGapText } from "../../protocol/words/lfs.ts";
import type { Context } from "../context.ts";
import { collect } from "../paging.ts";
import { privateFolder } from "../user-programs.ts";
import { accessTo } from "./git-access.ts";
import { boardQuestionsSection, withNotes } from "./task-notes.ts";

export interface PlainExport {
  checklist: string;
  tasks: number;
  patches: { file: string; changeset: string; task: string | null }[];
  /** How many LFS objects were written, for the pointers that the patches add. */
  lfs_objects: number;
}

const PAGE_SIZE = 1_000;

/**
 * Selects the live Changesets, each open task's latest attempt, and changes without a task that conflicted or failed
 * their checks.
 */
function unlanded(changesets: Changeset[], open: Task[]): Changeset[] {
  const latest = new Set(open.map(({ draft, changeset }) => draft ?? changeset));
  const revised = new Set(changesets.map(({ revises }) => revises));
  return changesets.filter((changeset) => {
    const { id, state, task, parts } = changeset;
    // The Changeset of a whole Lane would repeat the patches of its parts.
    if (parts && !changeset.revises) return false;
    const isStranded = !task && !revised.has(id) && ["conflicted", "failed_checks"].includes(state);
    return isLive(changeset) || isStranded || (latest.has(id) && state !== "merged");
  });
}

type OpenTask = Item & { lane: string };

/** A Lane is only a heading, so that the list can be posted in a repo that lacks it. */
function byLane(tasks: OpenTask[]): string {
  const lanes = new Map<string, Item[]>([[ROOT_LANE, []]]);
  for (const task of tasks) {
    if (!lanes.has(task.lane)) lanes.set(task.lane, []);
    lanes.get(task.lane)?.push(task);
  }
  const heading = (lane: string): string => (lane === ROOT_LANE ? "# Open tasks" : `## Lane ${lane}`);
  return [...lanes].map(([lane, items]) => `${heading(lane)}\n\n${formatChecklist(items)}`).join("\n");
}

async function checkEmpty(dir: string): Promise<void> {
  const names = await readdir(dir).catch((error: NodeJS.ErrnoException) => (error.code === "ENOENT" ? [] : undefined));
  if (names?.some((name) => name === "tasks.md" || name === "patches") === false) return;
  throw conflict(
    "export_in_the_way",
    `${quote(dir)} ${names ? "already holds tasks.md or patches" : "is not a folder that you can read"}.`,
    "Name a new folder: zz repo export --plain DIR",
  );
}

/** Writes `tasks.md` and `patches/` in a folder. Both can be used without zz. */
export async function writePlainExport(context: Context, dir: string, name?: string): Promise<PlainExport> {
  await checkEmpty(dir);
  const { client, repo } = await context.inRepo(name);
  const all = { repo, limit: PAGE_SIZE };
  const tasks = await collect(client.list("task_list", all));
  const asks = new Map((await collect(client.list("ask_list", { ...all, kind: "work" }))).map((ask) => [ask.id, ask]));
  const resolving = await collect(client.list("ask_list", { ...all, kind: "resolve_conflict" }));
  const conflicts = new Map(resolving.map((ask) => [ask.id, ask]));
  const open = tasks.filter((task) => !isFinished(task));
  const openIds = new Set(open.map(({ id }) => id));
  const items = open.map((task): OpenTask => {
    const { id, lane, ask, priority, depends_on } = task;
    const description = withNotes(task, conflicts.get(id));
    const { payload, waiting_for = [] } = asks.get(ask) ?? {};
    const awaited = [...depends_on, ...waiting_for.map((wait) => wait.ask ?? "")];
    const after = [...new Set(awaited.map((other) => asks.get(other)?.task ?? other))].filter((key) =>
      openIds.has(key),
    );
    const not_before = typeof payload?.not_before === "string" ? payload.not_before : undefined;
    const paths = asks.get(id)?.payload.paths as string[] | undefined;
    return { key: id, lane, description, priority, after, not_before, paths, decompose: payload?.decompose === true };
  });
  const questions = await collect(client.list("ask_list", { ...all, kind: "question", unanswered: true }));

  const changesets = unlanded(await collect(client.list("changeset_list", all)), open);
  const access = await accessTo(context, await client.call("repo_get", { repo }), "read");
  const patches: PlainExport["patches"] = [];
  const lfsFiles: LfsFile[] = [];
  let lacking: LfsFile[];
  const scratch = await privateFolder("export");
  try {
    const makePatch = await openPatchMaker(scratch, access);
    await mkdir(join(dir, "patches"), { recursive: true });
    for (const changeset of changesets) {
      const { id, task, state, author } = changeset;
      const mail = await makePatch({ ...changeset, ref: changesetRef(id), author: signatureOf(author) });
      if (mail.length === 0) continue;
      const number = String(patches.length + 1).padStart(4, "0");
      const file = join(dir, "patches", `${number}-${task ?? id}-${state}.patch`);
      await writeFile(file, mail);
      patches.push({ file, changeset: id, task });
      const added = { tips: [changeset.head], without: [changeset.base], treesOnly: true };
      lfsFiles.push(...(await lfsFilesIn(join(scratch, ".git"), added)));
    }
    lacking = filesOf(await fetchLfsObjects(access, lfsFiles, join(dir, LFS_OBJECTS)), lfsFiles);
  } catch (error) {
    await rm(join(dir, "patches"), { recursive: true, force: true });
    throw error;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
  const checklist = join(dir, "tasks.md");
  await writeFile(checklist, byLane(items) + boardQuestionsSection(questions));
  const gap = lfsGapOf(lacking, "");
  if (gap) context.output.note(`zz lacks ${lfsGapText(gap)}, so the patches have only their pointers.`);
  const lfs_objects = distinctObjects(lfsFiles).length - distinctObjects(lacking).length;
  return { checklist, tasks: items.length, patches, lfs_objects };
}
