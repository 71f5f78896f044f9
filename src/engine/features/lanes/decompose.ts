import * as z from "zod";
import { checkLimit, type Limits } from "../../../protocol/limits.ts";
import type { Payload } from "../../../protocol/nouns/ask.ts";
import type { Draft } from "../../../protocol/nouns/entry.ts";
import { inFull, PARTS_HINT, Parts } from "../../../protocol/operations/parts.ts";
import { parse } from "../../../protocol/parse.ts";
import { type AskFacts, checkAnswerable } from "../../../protocol/rules/claims.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { checkMayDecompose, checkOrder, openPartLane, postPart } from "../../../protocol/rules/decomposing.ts";
import { close } from "../../../protocol/rules/posting.ts";
import { titleOf } from "../../../protocol/text.ts";
import { gathererOf } from "../../core/indexes/records.ts";
import { lineageOf } from "../../core/repo/lanes.ts";
import { askFacts } from "../../core/repo/lookup.ts";
import { fullIds } from "../../core/tasks/handlers.ts";
import { checkNotOnParent } from "../../core/tasks/loops.ts";
import { askView } from "../../core/tasks/view.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { Transaction } from "../../store/transaction.ts";
import { newLaneId } from "./handlers.ts";
import { laneView } from "./view.ts";

/** Posts `payload.parts`, and returns the Answer that completes the task. In that Answer, `parts` holds their ids. */
export async function decompose(
  tx: Transaction,
  context: ActorContext,
  limits: Limits,
  facts: AskFacts,
  payload: Payload,
): Promise<Draft[]> {
  const { ask, lane } = facts;
  checkMayDecompose(context, ask, lane);
  const parts = inFull(parse(z.object({ parts: Parts }), payload, "The Answer", PARTS_HINT).parts);
  checkOrder(parts);
  checkLimit(limits, "nesting", (await lineageOf(tx, lane.id)).length, "The depth of the parts' Lanes");
  const { coordinators, maintainers } = await laneView(tx, lane);
  const origin = { ...lane, coordinators, maintainers, gathers_in: (await gathererOf(tx, lane.id)).id };
  const posted: string[] = [];
  const askOf = (id: string): string => posted[parts.findIndex((part) => part.id === id)] as string;
  for (const part of parts) {
    const id = await newLaneId(tx, { name: part.id ?? titleOf(part.description) });
    await tx.append([openPartLane(context, id, origin, ask, part)]);
    const others = await fullIds(tx, part.depends_on ?? []);
    await checkNotOnParent(tx, id, others);
    // If the whole task was built on another, each part needs that one too.
    const waits = new Set([...(part.after ?? []).map(askOf), ...others, ...(ask.on ? [ask.on] : [])]);
    const work = postPart(context, await tx.lanes.need(id), ask, part, [...waits]);
    await tx.append([work]);
    posted.push(work.id);
  }
  return close(context, facts, "complete", { ...payload, parts: posted });
}

export const decomposeHandlers = {
  ask_decompose: (call, { ask, claim, parts }) =>
    call.commit(async (tx, context) => {
      const facts = await askFacts(tx, ask);
      checkAnswerable(context, facts, claim);
      await tx.append(await decompose(tx, context, call.engine.limits, facts, { parts }));
      const views = [];
      for (const id of (await tx.tasks.need(facts.ask.task as string)).parts ?? []) views.push(await askView(tx, id));
      return { ...(await askView(tx, facts.ask.id)), parts: views };
    }),
} satisfies SomeHandlers;
