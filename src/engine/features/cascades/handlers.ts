import { ROOT_LANE } from "../../../protocol/names.ts";
import { conflict, forbidden, missing } from "../../../protocol/refusal.ts";
import { coordinates } from "../../../protocol/rules/context.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { pageBySeq } from "../../runtime/paging.ts";
import { cascadeView } from "./view.ts";

export const cascadeHandlers = {
  cascade_start: async (call, input) => (await import("./start.ts")).start(call, input),

  cascade_get: (call, { cascade: id }) =>
    call.read(async (state) => {
      const cascade = await state.rows("cascades").get(id);
      if (cascade) return cascadeView(call, state, cascade);
      throw missing(
        "cascade_not_found",
        `No cascade ${id} started in ${state.repo.slug}.`,
        "See those that did with: zz cascade list",
      );
    }),

  cascade_list: (call, input) =>
    call.read(async (state) => {
      const page = await pageBySeq(call, state, "cascades", input, {});
      const items = [];
      for (const cascade of page.items) items.push(await cascadeView(call, state, cascade));
      return { ...page, items };
    }),

  cascade_accept: (call, { cascade: lane }) =>
    call.commit(async (tx, context) => {
      if (!coordinates(context, await tx.lanes.need(ROOT_LANE)))
        throw forbidden(
          "out_of_scope",
          `Only a coordinator of ${tx.repo.slug} may accept a cascade.`,
          "See who they are with: zz lane show",
        );
      const upstream = (await tx.lanes.get(lane))?.upstream;
      if (!upstream)
        throw missing(
          "cascade_not_found",
          `No cascade ${lane} has reached ${tx.repo.slug}.`,
          "See the Lanes with: zz lane list",
        );
      const { task, accepted } = upstream;
      if (!accepted && (await tx.tasks.need(task)).state === "closed")
        throw conflict(
          "cascade_declined",
          `The task of ${lane} was closed.`,
          `To offer it after all: zz ask retry ${task}`,
        );
      if (!accepted) await tx.append([{ type: "RETRY", lane, from: context.agent, task }]);
      return { lane, task };
    }),
} satisfies SomeHandlers;
