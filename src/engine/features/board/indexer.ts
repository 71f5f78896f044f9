import type { Handling, ItemPayload, QuestionSet, SeatRecord } from "../../../protocol/nouns/board.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { roleGaps } from "../../../protocol/role-document.ts";
import { counted, titleOf } from "../../../protocol/text.ts";
import { readersText } from "../../../protocol/words/board.ts";
import { clearTimer, setTimer } from "../../core/indexes/records.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

export function boardTopic(lane: string): string {
  return `board:${lane}`;
}

/** Records a change to the board, and wakes its waiters. `did` is a phrase that follows the author's name. */
export function noteChange(state: RepoState, entry: Entry, seat: string | null, about: string, did: string): void {
  const { seq, lane, from } = entry;
  state.rows("boardChanges").put({ seq, lane, seat, about, text: `${seat ?? from} ${did}` });
  state.topics.add(boardTopic(lane));
}

export function renewSeat(state: RepoState, { letter, ttl_seconds }: SeatRecord, fromMs: number): void {
  setTimer(state, "seat", letter, fromMs + ttl_seconds * 1000);
}

function missingSections(roleDocument: string): string[] {
  return roleGaps(roleDocument).map(({ section }) => section);
}

function noteHandling(state: RepoState, entry: Entry, id: string, { seat, how, reference, note }: Handling): void {
  noteChange(state, entry, seat, id, `${how} ${id}${reference ? ` with ${reference}` : ""}${note ? `: ${note}` : ""}`);
}

export const boardIndexer: Indexer = {
  async SEAT(state, entry) {
    const { seat: letter, seq, lane, from: agent, concern, owns, role_document, ttl_seconds, at } = entry;
    const seat: SeatRecord = {
      letter,
      seq,
      lane,
      agent,
      concern,
      owns,
      status: "",
      next: "",
      role_document,
      ttl_seconds,
      at,
      role_lacks: missingSections(role_document),
      posted: 0,
      ended: null,
    };
    state.rows("seats").put(seat);
    renewSeat(state, seat, Date.parse(at));
    noteChange(state, entry, letter, letter, `took a seat, for ${concern}`);
  },
  async SEAT_UPDATE(state, entry) {
    const seat = { ...(await state.rows("seats").need(entry.seat)), ...entry.changes };
    state.rows("seats").put({ ...seat, role_lacks: missingSections(seat.role_document) });
    const fields = Object.entries(entry.changes).map(([field, value]) =>
      field === "role_document" ? "its role document" : `${field}: ${[value].flat().join(", ")}`,
    );
    noteChange(state, entry, seat.letter, seat.letter, `set ${fields.join("; ")}`);
  },
  async SEAT_END(state, entry) {
    const { seat: letter, cause, reason, at } = entry;
    state.rows("seats").put({ ...(await state.rows("seats").need(letter)), ended: { cause, at } });
    clearTimer(state, "seat", letter);
    const did = { left: "left", expired: "ran out of its lease", ended: `ended seat ${letter}` }[cause];
    noteChange(state, entry, cause === "ended" ? null : letter, letter, reason ? `${did}: ${reason}` : did);
  },
  /** A mirror doesn't record renewals, so after a restore each seat gets a full new lease. */
  async RESTORED(state, { at }) {
    for (const seat of await state.rows("seats").find("active")) renewSeat(state, seat, Date.parse(at));
  },
  async ASK(state, entry) {
    const { id, seq, lane, kind, from: agent, at } = entry;
    if (kind === "board_item") {
      const { seat: from, ...item } = entry.payload as unknown as ItemPayload;
      const seat = await state.rows("seats").need(from);
      state.rows("seats").put({ ...seat, posted: seat.posted + 1 });
      state.rows("boardItems").put({ id, seq, lane, from, ...item, handled: [], open: true, version: seq, at });
      noteChange(state, entry, from, id, `posted ${id} to ${readersText(item)}: ${titleOf(item.text)}`);
    } else if (kind === "question") {
      const { seat: from, to, questions } = entry.payload as Pick<QuestionSet, "to" | "questions"> & { seat: string };
      state.rows("questions").put({ id, seq, lane, from, agent, to, questions, at });
      noteChange(
        state,
        entry,
        from,
        id,
        `put ${counted(questions.length, "question")} to ${to ?? "a person"} in ${id}`,
      );
    }
  },
  async HANDLE(state, entry) {
    const item = await state.rows("boardItems").need(entry.ask);
    state.rows("boardItems").put({ ...item, handled: [...item.handled, entry.handling], version: entry.seq });
    noteHandling(state, entry, item.id, entry.handling);
  },
  async ANSWER(state, entry) {
    const { id, kind } = await state.asks.need(entry.ask);
    if (kind === "board_item") {
      state.rows("boardItems").delete(id);
      if (!entry.automatic) noteHandling(state, entry, id, entry.payload as Handling);
    } else if (kind === "question") {
      const { seat = null, answers = [] } = entry.payload as { seat?: string | null; answers?: { text: string }[] };
      state.rows("questions").delete(id);
      noteChange(state, entry, seat, id, `answered ${id}: ${answers.map(({ text }) => text).join("; ")}`);
    }
  },
  async QUESTION_PASS(state, entry) {
    const { ask: id, seat, to } = entry;
    state.rows("questions").put({ ...(await state.rows("questions").need(id)), to });
    noteChange(state, entry, seat, id, `declined ${id}, and passed it to ${to}`);
  },
  async BLOCKER(state, entry) {
    const { id, seq, lane, seat, text, ask, at } = entry;
    state.rows("blockers").put({ id, seq, lane, seat, text, ...(ask && { ask }), at });
    noteChange(state, entry, seat, id, `raised ${id}: ${text}`);
  },
  async BLOCKER_CLEAR(state, entry) {
    const { blocker: id, seat, reason } = entry;
    state.rows("blockers").delete(id);
    noteChange(state, entry, seat, id, `cleared ${id}${reason ? `: ${reason}` : ""}`);
  },
  async FINDINGS(state, entry) {
    const { ask, task } = entry;
    noteChange(state, entry, null, ask, `came back from ${ask} with findings. See: zz ask show ${task}`);
  },
};
