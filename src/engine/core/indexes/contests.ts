import type { TaskRecord } from "../../../protocol/nouns/task.ts";
import type { LinkKind } from "../../schema/tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { putAsk } from "./records.ts";

/** Paths are truncated to fit any database's index. Paths with the same prefix of this length count as one. */
const KEY_LENGTH = 500;

function keysOf(paths: readonly string[]): string[] {
  return [...new Set(paths.map((path) => path.slice(0, KEY_LENGTH)))];
}

function pathsFor(kind: LinkKind, task: TaskRecord): string[] {
  return kind === "contests" || task.state === "in_flight" ? keysOf(task.contested) : [];
}

async function updateWaitForPath(state: RepoState, taskId: string): Promise<void> {
  const task = await state.tasks.need(taskId);
  let behind: string | undefined;
  for (const path of keysOf(task.contested))
    behind ??= (await state.linked("resolves", path)).find((other) => other !== taskId);
  const ask = await state.asks.need(task.ask);
  if (ask.behind !== behind) await putAsk(state, { ...ask, behind });
}

/**
 * Makes tasks with conflicts on the same path take turns. Otherwise each landing would make the others conflict again.
 */
export async function updateContests(state: RepoState, before: TaskRecord, after: TaskRecord): Promise<void> {
  if (before.contested.length === 0 && after.contested.length === 0) return;
  const affected = new Set([after.id]);
  for (const kind of ["contests", "resolves"] as const) {
    const was = new Set(pathsFor(kind, before));
    const is = new Set(pathsFor(kind, after));
    for (const path of new Set([...was, ...is])) {
      if (was.has(path) === is.has(path)) continue;
      await (is.has(path) ? state.link(kind, path, after.id) : state.unlink(kind, path, after.id));
      if (kind === "resolves") for (const rival of await state.linked("contests", path)) affected.add(rival);
    }
  }
  for (const id of affected) await updateWaitForPath(state, id);
}
