import type { Cascade, CascadeRecord } from "../../../protocol/nouns/cascade.ts";
import { statusOf } from "../../../protocol/nouns/lane.ts";
import { spentOn } from "../../../protocol/rules/cascades.ts";
import type { Call } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { whyPaused } from "./advance.ts";
import { resolveName } from "./repos.ts";

export async function cascadeView({ engine, actor }: Call, state: RepoState, cascade: CascadeRecord): Promise<Cascade> {
  const { id, description, from, tags, urgent, targets } = cascade;
  const names = new Map<string, string>();
  for (const target of targets) names.set(target.id, await resolveName(state.db, target.name, actor));
  const nameOf = (target: string): string => names.get(target) ?? target;
  const hasQueue = targets.some((target) => target.state === "queued");
  return {
    id,
    description,
    from,
    package: cascade.package,
    tags,
    urgent,
    status: statusOf(await state.lanes.need(id)),
    rolled: cascade.rolled,
    paused: (hasQueue && (await whyPaused(state, cascade, engine.clock()))) || null,
    spent_usd: spentOn(targets),
    targets: targets.map(({ id, through, state, spent_usd }) => ({
      repo: nameOf(id),
      through: through.map(nameOf),
      state,
      spent_usd,
    })),
  };
}
