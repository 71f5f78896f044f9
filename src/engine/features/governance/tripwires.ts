import { ROOT_LANE } from "../../../protocol/names.ts";
import { type Tripwire, Tripwires } from "../../../protocol/nouns/tripwire.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { parse } from "../../../protocol/parse.ts";
import { malformed, missing, quote } from "../../../protocol/refusal.ts";
import { checkNoClash } from "../../../protocol/rules/clashes.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { changeSettings } from "../checkpoints/jobs.ts";

const FIRINGS_SHOWN = 200;

async function listTripwires(state: RepoState): Promise<Output<"tripwire_list">> {
  return {
    tripwires: state.repo.settings.tripwires,
    fired: (await state.rows("firings").find("newestFirst", FIRINGS_SHOWN)).reverse(),
  };
}

/** Replaces the tripwires. A tripwire that is changed or removed loses its firings. */
async function setTripwires(tx: Transaction, from: string, tripwires: Tripwire[]): Promise<Output<"tripwire_list">> {
  parse(Tripwires, tripwires, "The tripwires", "See them with: zz tripwire list");
  for (const { lane } of tripwires) if (lane) await findLane(tx, lane);
  const before = tx.repo.settings.tripwires;
  const kept = new Set(tripwires.map((tripwire) => JSON.stringify(tripwire)));
  const reset = before.filter((tripwire) => !kept.has(JSON.stringify(tripwire))).map(({ id }) => id);
  for (const id of reset) tx.rows("windows").delete(id);
  if (reset.length > 0 || tripwires.length !== before.length)
    await tx.append([{ type: "SETTINGS", lane: ROOT_LANE, from, tripwires, reset }]);
  return listTripwires(tx);
}

/** Refuses if the tripwires have changed since the caller read them. With an `id`, only that tripwire is compared. */
function checkUnchangedSinceRead(
  tx: Transaction,
  was: Record<string, unknown> | undefined,
  next: Tripwire[],
  id?: string,
): void {
  if (!was) return;
  const relevantPart = (all: unknown): object => ({
    tripwires: Array.isArray(all) ? all.filter((tripwire) => id === undefined || tripwire?.id === id) : all,
  });
  const subject = id === undefined ? "The list of tripwires" : `The tripwire ${id}`;
  checkNoClash(subject, relevantPart(was.tripwires), relevantPart(tx.repo.settings.tripwires), relevantPart(next));
}

export const tripwireHandlers = {
  tripwire_set: (call, { tripwire, tripwires, was }) =>
    changeSettings(call, (tx, context) => {
      if (!tripwire === !tripwires)
        throw malformed(
          "invalid_input",
          "Exactly one of tripwire and tripwires is needed.",
          "Give tripwire to set one, or tripwires to replace them all.",
        );
      const others = tx.repo.settings.tripwires.filter(({ id }) => id !== tripwire?.id);
      const next = tripwires ?? [...others, tripwire as Tripwire];
      checkUnchangedSinceRead(tx, was, next, tripwire?.id);
      return setTripwires(tx, context.agent, next);
    }),

  tripwire_remove: (call, { id, was }) =>
    changeSettings(call, (tx, context) => {
      const { tripwires } = tx.repo.settings;
      const left = tripwires.filter((tripwire) => tripwire.id !== id);
      if (left.length === tripwires.length)
        throw missing("tripwire_not_found", `There is no tripwire ${quote(id)}.`, "See them with: zz tripwire list");
      checkUnchangedSinceRead(tx, was, left, id);
      return setTripwires(tx, context.agent, left);
    }),

  tripwire_list: (call) => call.read(listTripwires),
} satisfies SomeHandlers;
