import { isDeepStrictEqual } from "node:util";
import {
  replaceDocument,
  replaceEntry,
  replaceReply,
  storedDocuments,
  storedEntries,
  storedOutput,
  storedReplies,
} from "../../adapters/sql/rewriting.ts";
import { INDEXES, TABLES } from "../../engine/schema/tables.ts";
import type { RunOutput } from "../../engine/schema/working-tables.ts";
import { WORKING } from "../../engine/schema/working-tables.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import type { Entry } from "../../protocol/nouns/entry.ts";
import { PolicyChange } from "../../protocol/nouns/policy.ts";
import { Tripwires } from "../../protocol/nouns/tripwire.ts";
import { textIsStructure } from "../../protocol/rules/purge.ts";
import { editStrings, isFieldName, ownWords, structureIn } from "./structure.ts";
import type { Findings } from "./target.ts";
import type { PurgedText } from "./text.ts";

/** The fields at the top of an entry that say what it is, where it is and whom it concerns. */
const NAMING_FIELDS = ["id", "type", "lane", "from", "at", "agent", "account", "principal"];
/** Words that zz writes in git and that appear in no schema. */
const GIT_WORDS = "Zz-Changeset: Zz-Task: Zz-Lane: Zz-Seq: committer zz <zz@localhost> checkpoint.json sealed_files";

export interface RowEdits {
  text: PurgedText;
  /** The new id of each commit that is rewritten. */
  commits: ReadonlyMap<string, string>;
  found: Findings;
  /** If false, the rows are only searched. */
  writes: boolean;
}

/** Refuses a text that is part of a name, an id or one of zz's own words, since erasing it would break look-ups. */
export async function checkIsNoName(state: RepoState, text: PurgedText): Promise<void> {
  if (text.isPartOf(state.repo.slug)) throw textIsStructure("the repo's name");
  if ([GIT_WORDS, ...ownWords()].some((word) => text.isPartOf(word))) throw textIsStructure("one of zz's own words");
  // Skip firings. Their keys may quote an entry, but are rebuilt from the edited entry.
  for (const { name } of Object.values(TABLES).filter((table) => table !== INDEXES.firings)) {
    for await (const { key } of storedDocuments(state, name))
      if (text.isPartOf(key)) throw textIsStructure(`a name or id among the repo's ${name.replaceAll("_", " ")}`);
  }
}

/**
 * Erases the text from a value. An id or a field's name that contains it is left alone, and reported to `onStructure`.
 */
function erased<T>(value: T, text: PurgedText, onStructure: (what: string) => void): T {
  function edit(given: string, structureOf: (given: string) => string | undefined): string {
    const result = text.erase(given);
    const what = result === given ? undefined : structureOf(given);
    if (what) onStructure(what);
    return what ? given : result;
  }
  return editStrings(value, {
    // A secret can look like a commit id. A text that is a real commit's id has been refused already.
    value: (given) => edit(given, () => (/^[0-9a-f]{40}$/.test(given) ? undefined : structureIn(given))),
    key: (given) => edit(given, () => (isFieldName(given) ? "the name of a field" : undefined)),
  });
}

function withNewCommits(json: string, commits: RowEdits["commits"]): string {
  return commits.size === 0 ? json : json.replace(/\b[0-9a-f]{40}\b/g, (oid) => commits.get(oid) ?? oid);
}

/** Returns the edited document, if it changes. `hadText` is false if it only referred to a rewritten commit. */
function edited<T>(json: string, { text, commits }: RowEdits, place: string): { doc: T; hadText: boolean } | undefined {
  const renamed = withNewCommits(json, commits);
  if (renamed === json && !text.mayBeInJson(json)) return undefined;
  const before: T = JSON.parse(renamed);
  const doc = erased(before, text, (what) => {
    throw textIsStructure(`${what}, in ${place}`);
  });
  const hadText = !isDeepStrictEqual(doc, before);
  return hadText || renamed !== json ? { doc, hadText } : undefined;
}

function checkStillSound(before: Record<string, unknown>, entry: Entry): void {
  const field = NAMING_FIELDS.find((name) => before[name] !== (entry as unknown as typeof before)[name]);
  if (field) throw textIsStructure(`the ${field} field of entry ${entry.seq}`);
  if (entry.type !== "SETTINGS") return;
  if (
    !PolicyChange.optional().safeParse(entry.policy).success ||
    !Tripwires.optional().safeParse(entry.tripwires).success
  )
    throw textIsStructure(`a name in the settings of entry ${entry.seq}`);
}

/** Returns the `seq` of the first changed entry, or Infinity. */
async function editEntries(state: RepoState, edits: RowEdits): Promise<number> {
  let first = Infinity;
  for await (const { key: seq, json } of storedEntries(state)) {
    const { doc: entry, hadText } = edited<Entry>(json, edits, `entry ${seq}`) ?? {};
    if (!entry) continue;
    first = Math.min(first, seq);
    if (hadText) checkStillSound(JSON.parse(json), entry);
    if (hadText)
      edits.found.add("entry", `${seq} ${entry.type} ${entry.type === "CHANGESET" ? entry.changeset.id : entry.id}`);
    if (edits.writes) await replaceEntry(state, entry);
  }
  return first;
}

/** A run's output is stored in chunks as it arrived, so the text may span two or more. */
async function editRunLogs(state: RepoState, { text, found, writes }: RowEdits): Promise<void> {
  const { name: table, key } = WORKING.output;
  for await (const { key: claim } of storedDocuments(state, WORKING.runs.name)) {
    const chunks = await storedOutput(state, claim);
    for (const [index, left] of text.eraseAcross(chunks.map((chunk) => chunk.text)).entries()) {
      const chunk = chunks[index] as RunOutput;
      if (left === chunk.text) continue;
      found.add("run_log", chunk.subject);
      if (writes) await replaceDocument(state, table, key(chunk), { ...chunk, text: left });
    }
  }
}

async function editWorkingState(state: RepoState, edits: RowEdits): Promise<void> {
  for (const { name } of Object.values(WORKING)) {
    for await (const { key, json } of storedDocuments(state, name)) {
      const { doc, hadText } = edited<{ subject: string }>(json, edits, `the repo's ${name}`) ?? {};
      if (!doc) continue;
      if (hadText && name === WORKING.output.name) edits.found.add("run_log", doc.subject);
      else if (hadText) edits.found.add("working_state", name);
      if (edits.writes) await replaceDocument(state, name, key, doc);
    }
  }
}

/** These include other repos' replies, so nothing is refused or reported, which would reveal their content. */
async function editReplies(state: RepoState, { text, commits }: RowEdits): Promise<void> {
  for await (const { key, json } of storedReplies(state)) {
    const renamed = withNewCommits(json, commits);
    if (!/^[[{]/.test(json) || (renamed === json && !text.mayBeInJson(json))) continue;
    await replaceReply(
      state,
      key,
      erased(JSON.parse(renamed), text, () => {}),
    );
  }
}

/**
 * Erases the text from a repo's rows, except the indexes, which are rebuilt. Returns the first changed entry's `seq`.
 */
export async function editRows(state: RepoState, edits: RowEdits): Promise<number> {
  const first = await editEntries(state, edits);
  await editRunLogs(state, edits);
  await editWorkingState(state, edits);
  if (edits.writes) await editReplies(state, edits);
  return first;
}
