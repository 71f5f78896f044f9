import type { AskRecord } from "../../../protocol/nouns/ask.ts";
import type { Stranded } from "../../../protocol/nouns/board.ts";
import { TaskState } from "../../../protocol/nouns/task.ts";
import { unionFiles } from "../../../protocol/rules/hot-files.ts";
import { timeOf, titleOf } from "../../../protocol/text.ts";
import { countReadyTasks } from "../../core/indexes/backlogs.ts";
import { queueStatus } from "../../core/queue/status.ts";
import { headOf } from "../../core/repo/git.ts";
import { taskView } from "../../core/tasks/view.ts";
import { Hook } from "../../hooks.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { boundsOf, findPage } from "../../runtime/paging.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { restraintsOf } from "../governance/overview.ts";

/** Callbacks that find open items which nobody is left to close. */
export const STRANDED = new Hook<(state: RepoState) => Promise<Stranded[]>>();

const SHOWN = 50;
const HINT_SUBMISSIONS = 10;
const MAX_DELAYED = 1_000;

async function delayedTasks(state: RepoState): Promise<{ tasks: number; until: string } | null> {
  const timers = await state.rows("timers").find("delayingTasks", MAX_DELAYED);
  return timers[0] ? { tasks: timers.length, until: timeOf(timers[0].due_ms) } : null;
}

function askTitle({ payload }: AskRecord): string {
  return titleOf(String(payload.description ?? payload.message ?? payload.changeset ?? ""));
}

/** A file leaves this list soon after it has stopped conflicting. */
async function unionHints(state: RepoState): Promise<{ path: string; conflicts: number }[]> {
  const files = (await state.rows("hotFiles").find("some", SHOWN))
    .flatMap(unionFiles)
    .filter(({ age }) => age < HINT_SUBMISSIONS);
  return [...new Map(files.map(({ path, additions }) => [path, { path, conflicts: additions }])).values()];
}

export const statusHandlers = {
  async repo_status(call) {
    const status = await call.read(async (state) => {
      const total = await state.tallies();
      const claimed = await state.asks.find("activeClaims", SHOWN);
      const stalled = await findPage(state, "tasks", boundsOf(call, SHOWN), "needingAttention", "oldest");
      const queue = await queueStatus(call.engine, state);
      const stranded: Stranded[] = [];
      for (const find of state.hooks.of(STRANDED)) stranded.push(...(await find(state)));
      const due = [await state.rows("lanesDue").find("some", 1), await state.rows("stacksDue").find("some", 1)];
      return {
        ...(due.flat().length > 0 && { settling: true as const }),
        seq: state.repo.seq,
        tasks: Object.fromEntries(TaskState.options.map((name) => [name, total(`task:${name}`)])) as Record<
          TaskState,
          number
        >,
        gathered: total("task:gathered"),
        ready: await countReadyTasks(state, total),
        delayed: await delayedTasks(state),
        reviews: total("changeset:in_review"),
        queue,
        restraints: await restraintsOf(state, call.engine.clock(), queue, SHOWN),
        claims: claimed.flatMap((ask) =>
          ask.claim
            ? [{ ask: ask.id, kind: ask.kind, holder: ask.claim.holder, since: ask.claim.at, title: askTitle(ask) }]
            : [],
        ),
        needs_attention: stalled.texts.map((text) => taskView(JSON.parse(text))),
        stranded: stranded.slice(0, SHOWN),
        union_hints: await unionHints(state),
        ...(state.upstream && { lands_upstream: true as const }),
      };
    });
    const { slug, default_branch } = call.repo;
    return { slug, default_branch, head: await headOf(call.engine, call.repo), ...status };
  },
} satisfies SomeHandlers;
