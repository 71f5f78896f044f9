import { type AskRecord, changesetOf, isBookkeeping, taskIdOf } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import { malformed, missing } from "../../../protocol/refusal.ts";
import type { AskFacts } from "../../../protocol/rules/claims.ts";
import type { TaskFacts } from "../../../protocol/rules/tasks.ts";
import { some } from "../../../protocol/text.ts";
import type { DecisionRecord } from "../../schema/tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Rows } from "../../store/rows.ts";

const CANDIDATES = 50;

export function theOnly<T>(found: T[], given: string, idOf: (item: T) => string): T | undefined {
  if (found.length > 1)
    throw malformed(
      "ambiguous_id",
      `${given} is the start of several ids: ${some(found.map(idOf))}.`,
      "Type more of it.",
    );
  return found[0];
}

/** Rows whose id is, or starts with, what was given. The `ask-` or `cs-` may be left out. */
export async function startingWith<Doc>(rows: Rows<Doc>, prefix: string, given: string): Promise<Doc[]> {
  const exact = await rows.get(given);
  return exact ? [exact] : rows.startingWith(given.includes("-") ? given : `${prefix}-${given}`, CANDIDATES);
}

/** Finds a row by its id or a prefix of it. Refuses a prefix that matches several rows. */
export async function findById<Doc extends { id: string }>(
  rows: Rows<Doc>,
  prefix: string,
  given: string,
): Promise<Doc | undefined> {
  return theOnly(await startingWith(rows, prefix, given), given, ({ id }) => id);
}

async function asksMatching(state: RepoState, given: string): Promise<AskRecord[]> {
  const found = await startingWith(state.asks, "ask", given);
  // Lists of Asks hide the Asks that record claims. Ignore those here too, so that a prefix unique in a list works.
  const listed = found.filter(({ kind }) => !isBookkeeping(kind));
  return listed.length > 0 && found.length < CANDIDATES ? listed : found;
}

export async function findAsk(state: RepoState, given: string): Promise<AskRecord> {
  const ask = theOnly(await asksMatching(state, given), given, ({ id }) => id);
  if (!ask)
    throw missing("ask_not_found", `There is no Ask ${given} in ${state.repo.slug}.`, "See them with: zz ask list");
  return ask;
}

export async function askFacts(state: RepoState, given: string): Promise<AskFacts> {
  const ask = await findAsk(state, given);
  return { ask, lane: await state.lanes.need(ask.lane) };
}

export async function taskFacts(state: RepoState, given: string): Promise<TaskFacts> {
  const named = await findAsk(state, given);
  const id = taskIdOf(named);
  if (!id)
    throw missing(
      "task_not_found",
      `${named.id} is a ${named.kind} Ask, and not part of a task.`,
      `See it with: zz ask show ${named.id}`,
    );
  const task = await state.tasks.need(id);
  return { task, ask: await state.asks.need(task.ask), lane: await state.lanes.need(task.lane) };
}

export async function findLane(state: RepoState, id: string): Promise<LaneRecord> {
  const lane = await state.lanes.get(id);
  if (!lane)
    throw missing("lane_not_found", `There is no Lane ${id} in ${state.repo.slug}.`, "See them with: zz lane list");
  return lane;
}

/** Finds a Changeset by its own id or by that of an Ask about it. A task's id finds the task's newest Changeset. */
export async function findChangeset(state: RepoState, given: string): Promise<Changeset> {
  const own = (await startingWith(state.changesets, "cs", given)).map(({ id }) => id);
  const asks = given.startsWith("cs-") ? [] : await asksMatching(state, given);
  const id = theOnly([...own, ...asks.map((ask) => ask.id)], given, String);
  const ask = asks.find((candidate) => candidate.id === id);
  const named = ask ? ((ask.task && (await state.tasks.need(ask.task)).changeset) ?? changesetOf(ask)) : id;
  const changeset = named ? await state.changesets.get(named) : undefined;
  if (changeset) return changeset;
  const lacking = ask?.task ? "has no Changeset yet" : `is a ${ask?.kind} Ask, which has no Changeset`;
  const message = ask ? `${ask.id} ${lacking}.` : `There is no Changeset ${given} in ${state.repo.slug}.`;
  throw missing("changeset_not_found", message, "See what waits for review with: zz review");
}

export async function findDecision(state: RepoState, given: string): Promise<DecisionRecord> {
  const decision = theOnly(
    await state.rows("decisions").startingWith(given.toLowerCase(), CANDIDATES),
    given,
    ({ commit }) => commit,
  );
  if (decision) return decision;
  throw missing(
    "decision_not_found",
    `No Decision in ${state.repo.slug} is about the commit ${given}.`,
    "Commits have one if they landed through zz, or were pushed to its default branch.",
  );
}
