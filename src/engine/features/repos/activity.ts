import { type Landing, Span } from "../../../protocol/operations/activity.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { timeOf, titleOf } from "../../../protocol/text.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { activityBetween, GRAIN_MS, type Grain } from "./activity-indexer.ts";

/** A span is `count` periods, each of `grains` rows of the index. */
const SHAPES: Record<Span, { count: number; grains: number; grain: Grain }> = {
  "1h": { count: 60, grains: 1, grain: "minute" },
  "6h": { count: 36, grains: 10, grain: "minute" },
  "1d": { count: 24, grains: 1, grain: "hour" },
  "1w": { count: 42, grains: 4, grain: "hour" },
  "30d": { count: 30, grains: 1, grain: "day" },
  "1y": { count: 53, grains: 7, grain: "day" },
};

function windowOf(span: Span, nowMs: number): { fromMs: number; toMs: number; periodMs: number } {
  const { count, grains, grain } = SHAPES[span];
  const periodMs = grains * GRAIN_MS[grain];
  const toMs = (Math.floor(nowMs / periodMs) + 1) * periodMs;
  return { fromMs: toMs - count * periodMs, toMs, periodMs };
}

async function coveringSpan(state: RepoState, nowMs: number): Promise<Span> {
  const [first] = await state.entries({ after: 0, limit: 1 });
  const createdMs = first ? Date.parse(first.at) : nowMs;
  return Span.options.find((span) => windowOf(span, nowMs).fromMs <= createdMs) ?? "1y";
}

async function seriesOf(
  state: RepoState,
  span: Span,
  nowMs: number,
): Promise<Omit<Output<"repo_activity">, "landings">> {
  const { fromMs, toMs, periodMs } = windowOf(span, nowMs);
  const rows = await activityBetween(state, SHAPES[span].grain, fromMs, toMs);
  const periods = Array.from({ length: SHAPES[span].count }, (_, index) => {
    const startMs = fromMs + index * periodMs;
    const own = rows.filter(({ start_ms }) => start_ms >= startMs && start_ms < startMs + periodMs);
    const sum = (total: "landed" | "microdollars"): number => own.reduce((all, row) => all + row[total], 0);
    return { start: timeOf(startMs), landed: sum("landed"), spent_usd: sum("microdollars") / 1e6 };
  });
  return { span, period_seconds: periodMs / 1_000, periods };
}

async function latestLandings(state: RepoState, limit: number): Promise<Landing[]> {
  const decisions = await state.rows("decisions").find("newestFirst", limit);
  const landings: Landing[] = [];
  for (const { commit, changeset, merged_via, author, at } of decisions) {
    const title = changeset ? titleOf((await state.changesets.need(changeset)).message) : "";
    landings.push({ commit, changeset, merged_via, title, by: author, at });
  }
  return landings;
}

export const activityHandlers = {
  repo_activity: (call, { span, landings }) =>
    call.read(async (state) => {
      const nowMs = call.engine.clock();
      const series = await seriesOf(state, span ?? (await coveringSpan(state, nowMs)), nowMs);
      return { ...series, landings: await latestLandings(state, landings) };
    }),
} satisfies SomeHandlers;
