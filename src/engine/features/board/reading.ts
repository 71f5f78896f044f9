import { groupBy } from "../../../protocol/groups.ts";
import { ROOT_LANE } from "../../../protocol/names.ts";
import type { SeatRecord } from "../../../protocol/nouns/board.ts";
import type { Output, Parsed } from "../../../protocol/operations/registry.ts";
import { unavailable } from "../../../protocol/refusal.ts";
import { checkMayWait } from "../../../protocol/rules/board-duties.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { isStopped } from "../../../protocol/rules/holds.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { waitFor } from "../../runtime/waiting.ts";
import type { Transaction } from "../../store/transaction.ts";
import { boardTopic, renewSeat } from "./indexer.ts";
import { changesByOthers, nowOf, presenceOf } from "./presence.ts";
import { findSeatFacts } from "./seat-facts.ts";
import { boardOf, readingOf } from "./view.ts";

/**
 * A waiter renews its presence this often, so that one which dies on another machine soon stops counting as waiting.
 */
const CONFIRM_SECONDS = 15;
const GRACE_SECONDS = 5;

type WaitInput = Parsed<"board_wait">;

/** One call of `board_wait`. */
class Wait {
  readonly #id = crypto.randomUUID();
  readonly #call: RepoCall;
  readonly #input: WaitInput;
  readonly #endsAtMs: number;
  #asleep: { seat: SeatRecord; since: number } | undefined;

  constructor(call: RepoCall, input: WaitInput) {
    this.#call = call;
    this.#input = input;
    this.#endsAtMs = performance.now() + input.wait_seconds * 1000;
  }

  get #sleepSeconds(): number {
    return Math.min(Math.max(this.#endsAtMs - performance.now(), 0) / 1000, CONFIRM_SECONDS);
  }

  async run(): Promise<Output<"board_wait">> {
    const call = this.#call;
    try {
      for (;;) {
        const reply = await call.commit((tx, context) => this.#replyOrSleep(tx, context));
        if (reply) return reply;
        const { seat, since } = this.#asleep as { seat: SeatRecord; since: number };
        const look = (): Promise<unknown[]> => call.read((state) => changesByOthers(state, seat, since, 1));
        await waitFor(call, boardTopic(seat.lane), this.#sleepSeconds, look, ({ length }) => length > 0);
      }
    } catch (error) {
      // If this fails too, the recorded wait expires by itself.
      if (this.#asleep) await call.engine.store.write(call.repo, (tx) => this.#clearWait(tx)).catch(() => {});
      throw error;
    }
  }

  async #replyOrSleep(tx: Transaction, context: ActorContext): Promise<Output<"board_wait"> | undefined> {
    // The caller has gone, so the changes must stay unread.
    if (this.#call.signal?.aborted) throw unavailable("disconnected", "The wait was given up.", "Wait again.");
    const { seat } = await findSeatFacts(tx, context, this.#input);
    const presence = await presenceOf(tx, seat);
    const since = this.#asleep?.since ?? this.#input.since ?? presence.seen;
    const changes = await changesByOthers(tx, seat, since);
    const board = await boardOf(tx, seat.lane, nowOf(this.#call, tx.nowMs));
    const sleepSeconds = changes.length > 0 ? 0 : this.#sleepSeconds;
    renewSeat(tx, seat, tx.nowMs + sleepSeconds * 1000);
    if (sleepSeconds > 0) {
      checkMayWait(board, seat.letter);
      const until_ms = tx.nowMs + (sleepSeconds + GRACE_SECONDS) * 1000;
      const wait = { id: this.#id, since, ...this.#call.engine.processes.own(), until_ms };
      tx.rows("presences").put({ ...presence, wait });
      this.#asleep = { seat, since };
      return undefined;
    }
    tx.rows("presences").put({ ...presence, seen: board.version });
    await this.#clearWait(tx);
    const seats = board.seats.map((each) => (each.letter === seat.letter ? { ...each, waiting: false } : each));
    return { changed: changes.length > 0, changes, ...readingOf({ ...board, seats }, seat.letter, this.#input.width) };
  }

  /** Clears the seat's recorded wait, unless a later wait by the same seat has replaced it. */
  async #clearWait(tx: Transaction): Promise<void> {
    const presence = await tx.rows("presences").get(this.#input.seat);
    if (presence?.wait?.id === this.#id) tx.rows("presences").put({ ...presence, wait: undefined });
  }
}

export const readingHandlers = {
  board_read(call, { lane, seat: letter, width }) {
    if (letter === undefined)
      return call.read(async (state) => {
        const { id } = await findLane(state, lane ?? ROOT_LANE);
        return readingOf(await boardOf(state, id, nowOf(call)), undefined, width);
      });
    return call.write(async (tx, context) => {
      const { seat } = await findSeatFacts(tx, context, { lane, seat: letter });
      const board = await boardOf(tx, seat.lane, nowOf(call, tx.nowMs));
      tx.rows("presences").put({ ...(await presenceOf(tx, seat)), seen: board.version });
      if (!isStopped(tx.repo.settings.stopped, context.agent)) renewSeat(tx, seat, tx.nowMs);
      return readingOf(board, letter, width);
    });
  },

  board_list: (call) =>
    call.read(async (state) => {
      const items = [];
      for (const [lane, seated] of groupBy(await state.rows("seats").find("active"), (seat) => seat.lane)) {
        const seats = seated.map(({ letter, agent, concern }) => ({ letter, agent, concern }));
        items.push({ lane, name: (await state.lanes.need(lane)).name, seats });
      }
      return { items };
    }),

  board_wait: (call, input) => new Wait(call, input).run(),
} satisfies SomeHandlers;
