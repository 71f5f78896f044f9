import { TurnQueue } from "../../engine/runtime/turn-queue.ts";
import { isManaged } from "../../protocol/names.ts";
import type { Turns } from "../http/site.ts";

/** This many operations take some tens of milliseconds, and are enough to share a commit well. */
const STARTS_IN_A_TURN = 64;

/**
 * Keeps each turn of the event loop short, however many requests have arrived. Work of many steps, such as a landing,
 * takes a turn for each, and would hardly move if a turn started thousands of operations. People have a line of their
 * own, so that a STOP does not wait behind the agents that it is for.
 */
export function createTurns(): Turns {
  const [agents, people] = [new TurnQueue(STARTS_IN_A_TURN), new TurnQueue(STARTS_IN_A_TURN)];
  return (actor) => new Promise((resolve) => (!actor || isManaged(actor.username) ? agents : people).run(resolve));
}
