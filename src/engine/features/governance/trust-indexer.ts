import { accountOf } from "../../../protocol/names.ts";
import { changesetOf } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { EVERY_TOPIC, type Report, type TrustEvent, WEIGHTS } from "../../../protocol/nouns/trust.ts";
import { partsOf } from "../../core/indexes/records.ts";
import { trustEventKey } from "../../schema/tables.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { RepoState } from "../../store/repo-state.ts";

type EventKey = Pick<TrustEvent, "agent" | "kind" | "about">;

async function addToTally(state: RepoState, { agent, topics, good, bad }: TrustEvent, sign: 1 | -1): Promise<void> {
  const record = (await state.rows("trust").get(agent)) ?? { agent, good: 0, bad: 0, topics: [] };
  const plus = (tally = { good: 0, bad: 0 }): { good: number; bad: number } => ({
    good: tally.good + sign * good,
    bad: tally.bad + sign * bad,
  });
  const tallies = new Map(record.topics);
  for (const topic of topics) tallies.set(topic, plus(tallies.get(topic)));
  state
    .rows("trust")
    .put({ agent, ...plus(record), topics: [...tallies].filter(([, tally]) => tally.good + tally.bad > 0) });
}

/**
 * Sets the topics in which an event counts, or removes the event if there are none. Setting the same event again
 * replaces it, so it never counts twice.
 */
async function setEvent(
  state: RepoState,
  key: EventKey,
  { seq, at }: Entry,
  topicsOf: (before: string[]) => string[],
): Promise<void> {
  const events = state.rows("trustEvents");
  const before = await events.get(trustEventKey(key));
  if (before) await addToTally(state, before, -1);
  const listed = [...new Set(topicsOf(before?.topics ?? []))];
  const event = {
    ...key,
    topics: listed.includes(EVERY_TOPIC) ? [EVERY_TOPIC] : listed,
    ...WEIGHTS[key.kind],
    seq,
    at,
  };
  if (listed.length > 0) {
    events.put(event);
    await addToTally(state, event, 1);
  } else events.delete(trustEventKey(key));
  state.trustChanged.add(key.agent);
}

async function topicsOfReport(state: RepoState, { changeset }: Report): Promise<string[]> {
  return changeset ? (await state.changesets.need(changeset)).topics : [EVERY_TOPIC];
}

/** Recounts one account's open reports about an Agent. Together they count as one event, however many there are. */
async function recountReports(state: RepoState, report: Report, entry: Entry): Promise<void> {
  const account = accountOf(report.from);
  const topics: string[] = [];
  for (const open of await state.rows("reports").find("openFrom", account)) {
    if (open.weighs && open.agent === report.agent) topics.push(...(await topicsOfReport(state, open)));
  }
  await setEvent(state, { agent: report.agent, kind: "open_report", about: account }, entry, () => topics);
}

/**
 * Returns the Changesets whose authors get the credit or blame for this one. For a Lane Changeset that zz proposed,
 * those are its parts. If someone revised it, the revision counts too.
 */
async function authoredChangesets(state: RepoState, changeset: Changeset): Promise<Changeset[]> {
  const parts = await partsOf(state, changeset);
  return changeset.parts && !changeset.revises ? parts : [changeset, ...parts];
}

/** Removes the Trust that a landing earned, once it is rolled or reverted. */
async function removeLandingCredit(state: RepoState, changeset: Changeset, entry: Entry): Promise<void> {
  for (const { id, author } of await authoredChangesets(state, changeset))
    await setEvent(state, { agent: author, kind: "landed", about: id }, entry, () => []);
}

export const trustIndexer: Indexer = {
  async DECISION(state, entry) {
    const changeset = entry.decision.changeset && (await state.changesets.need(entry.decision.changeset));
    if (!changeset || entry.decision.merged_via === "occ_fast_path") return;
    for (const { id, author, topics } of await authoredChangesets(state, changeset)) {
      const wasReviewed = changeset.reviews.some(({ agent, verdict }) => verdict === "approve" && agent !== author);
      if (wasReviewed) await setEvent(state, { agent: author, kind: "landed", about: id }, entry, () => topics);
    }
  },
  async ANSWER(state, entry) {
    const { state: outcome, revise } = entry.payload;
    if (entry.action !== "deny" || revise || (outcome !== "denied" && outcome !== "failed_checks")) return;
    const ask = await state.asks.need(entry.ask);
    if (ask.kind !== "submit_changeset") return;
    const changeset = await state.changesets.need(changesetOf(ask) as string);
    for (const { id, task, author, topics } of changeset.reverts?.ordered
      ? []
      : await authoredChangesets(state, changeset))
      await setEvent(state, { agent: author, kind: "sent_back", about: task ?? id }, entry, (before) => [
        ...before,
        ...topics,
      ]);
  },
  async ROLL(state, entry) {
    const blamed: { author: string; topics: string[] }[] = [];
    for (const rolled of entry.commits.filter(({ again, inherited_by }) => !again && !inherited_by)) {
      const id = rolled.part ?? (await state.rows("decisions").need(rolled.commit)).changeset;
      const changeset = id ? await state.changesets.need(id) : undefined;
      if (changeset && entry.forfeit) await removeLandingCredit(state, changeset, entry);
      blamed.push(...(changeset?.parts && !entry.agent ? await authoredChangesets(state, changeset) : [rolled]));
    }
    for (const { author, topics } of blamed) {
      await setEvent(state, { agent: author, kind: "rolled", about: entry.id }, entry, (before) => [
        ...before,
        ...topics,
      ]);
    }
  },
  async REVERTED(state, entry) {
    if (entry.forfeit) await removeLandingCredit(state, await state.changesets.need(entry.changeset), entry);
  },
  REPORT: async (state, entry) => recountReports(state, await state.rows("reports").need(entry.report.id), entry),
  async JUDGEMENT(state, entry) {
    const report = await state.rows("reports").need(entry.report);
    await recountReports(state, report, entry);
    const topics = await topicsOfReport(state, report);
    if (entry.upheld)
      await setEvent(state, { agent: report.agent, kind: "upheld_report", about: report.id }, entry, () => topics);
  },
};
