import { type AskKind, type AskRecord, changesetOf } from "../../../protocol/nouns/ask.ts";
import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { trustByTopic } from "../../../protocol/nouns/trust.ts";
import { revertOf } from "../../core/indexes/records.ts";
import { familyOf, lineageOf } from "../../core/repo/lanes.ts";
import type { RepoState } from "../../store/repo-state.ts";

/** The records that some entries may have changed. */
export interface Touched {
  lanes: Set<string>;
  changesets: Set<string>;
  commits: Set<string>;
  agents: Set<string>;
  votes: Set<string>;
}

export function nothingTouched(): Touched {
  return { lanes: new Set(), changesets: new Set(), commits: new Set(), agents: new Set(), votes: new Set() };
}

/** Returns the id in an entry's field, which holds either an id or a whole record. */
function idIn(entry: Entry, field: string): string | undefined {
  const value = (entry as unknown as Record<string, unknown>)[field];
  const id = typeof value === "object" && value !== null && "id" in value ? value.id : value;
  return typeof id === "string" ? id : undefined;
}

/** All that a checkpoint needs of an Ask. The rest is not kept, since a page of short Answers may be to long Asks. */
interface Subject {
  kind: AskKind;
  changeset: string | undefined;
}

function subjectOf(ask: Pick<AskRecord, "kind" | "payload">): Subject {
  return { kind: ask.kind, changeset: ask.kind === "work" ? undefined : changesetOf(ask) };
}

async function storedSubject({ db, repo }: RepoState, id: string): Promise<Subject | undefined> {
  const json = (await db.rows.get(repo.id, "asks", [id])).get(id);
  return json === undefined ? undefined : subjectOf(JSON.parse(json));
}

export async function noteTouched(state: RepoState, entries: readonly Entry[], touched: Touched): Promise<void> {
  const add = (set: Set<string>, id: string | null | undefined): unknown => id && set.add(id);
  for (const lane of new Set(entries.map((entry) => entry.lane))) {
    // A Lane's record includes its descendants' status and spend, so the Lanes above change too.
    for (const { id } of await lineageOf(state, lane)) touched.lanes.add(id);
  }
  const asks = new Map<string, Subject | undefined>();
  for (const entry of entries) {
    add(touched.changesets, idIn(entry, "changeset"));
    add(touched.votes, idIn(entry, "vote"));
    const askId = entry.type === "ASK" ? entry.id : idIn(entry, "ask");
    if (entry.type === "ASK") asks.set(entry.id, subjectOf(entry));
    if (askId && !asks.has(askId)) asks.set(askId, await storedSubject(state, askId));
    const ask = askId ? asks.get(askId) : undefined;
    add(touched.changesets, ask?.changeset);
    const isLanding = entry.type === "ANSWER" && entry.action === "complete" && ask?.kind === "submit_changeset";
    const landed = isLanding ? ask.changeset : entry.type === "REVERTED" && entry.changeset;
    const revert = landed && (await revertOf(state, await state.changesets.need(landed)));
    for (const commit of revert ? revert.decisions : []) touched.commits.add(commit);
    const report = await state.rows("reports").get(idIn(entry, "report") ?? "");
    add(touched.changesets, report?.changeset);
    add(touched.agents, report?.agent);
    if (entry.type === "DECISION") touched.commits.add(entry.decision.commit);
    for (const { commit, author, part } of entry.type === "ROLL" ? entry.commits : []) {
      if (part) touched.changesets.add(part);
      else touched.commits.add(commit);
      touched.agents.add(author);
    }
    if (entry.type === "DECISION") add(touched.changesets, entry.decision.changeset);
    if (entry.type === "GATHER") for (const { changeset } of entry.parts) touched.changesets.add(changeset);
    if (entry.type === "ROLE") touched.lanes.add(entry.lane);
    if (["HOLD", "RESUME", "STOP"].includes(entry.type))
      for (const id of await familyOf(state, entry.lane)) touched.lanes.add(id);
  }
}

/** Reads the Changesets with these ids. Also marks their authors and parts as touched, since those change with them. */
export async function changesetsAmong(state: RepoState, ids: string[], touched: Touched): Promise<Changeset[]> {
  const changesets: Changeset[] = [];
  for (const id of ids) {
    const changeset = await state.changesets.get(id);
    if (!changeset) continue;
    changesets.push(changeset);
    touched.agents.add(changeset.author);
    for (const part of changeset.parts ?? []) touched.changesets.add(part);
  }
  return changesets;
}

/** Returns the files, by path, of the records that come from the database alone. */
export async function recordsOf(
  state: RepoState,
  kind: "commits" | "votes" | "agents",
  ids: string[],
): Promise<[path: string, record: unknown][]> {
  const files: [string, unknown][] = [];
  for (const id of ids) {
    if (kind === "commits") files.push([`.zz/decisions/${id}.json`, await state.rows("decisions").need(id)]);
    else if (kind === "votes") files.push([`.zz/votes/${id}.json`, await state.rows("votes").need(id)]);
    else {
      const record = await state.rows("trust").get(id);
      if (record) files.push([`.zz/trust/${id}.json`, { agent: id, by_topic: trustByTopic(record) }]);
    }
  }
  return files;
}
