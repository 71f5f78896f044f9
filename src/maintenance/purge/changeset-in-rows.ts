import { isDeepStrictEqual } from "node:util";
import { replaceEntry, replaceReply, storedEntries, storedReplies } from "../../adapters/sql/rewriting.ts";
import type { RepoState } from "../../engine/store/repo-state.ts";
import { changesetOf, isBookkeeping } from "../../protocol/nouns/ask.ts";
import type { Changeset, Proposal } from "../../protocol/nouns/changeset.ts";
import type { Entry } from "../../protocol/nouns/entry.ts";
import { PURGED } from "../../protocol/rules/purge.ts";
import { editStrings, structureIn } from "./structure.ts";
import type { Findings } from "./target.ts";

/** Fields that name a person, a place in the repo or a rule. They reveal nothing of the change, so they are kept. */
const NAMING_FIELD =
  /^(?:id|type|at|ask|task|changeset|draft|claim|depends_on|lane|repo|slug|shard|agent|author|holder|seat|tripwire|check|by|\w+_(?:by|to))$/;

/** Replaces every string in a value with the purge mark, except names and those that `isKept` accepts. */
function blanked<T>(value: T, isKept: (text: string, field: string) => boolean): T {
  const isName = (text: string, field: string): boolean =>
    text === "" || NAMING_FIELD.test(field) || (field === "from" && text.includes("@")) || !!structureIn(text);
  return editStrings(value, { value: (text, field) => (isName(text, field) || isKept(text, field) ? text : PURGED) });
}

/** Removes a Changeset's content, and keeps its links to its task and its revisions. */
function emptied(proposal: Proposal, head: string): Proposal {
  const { own_checks: _own, inherited_failures: _inherited, ...rest } = proposal;
  return { ...rest, head, message: PURGED, files: [], read_set: [], write_set: [], topics: [] };
}

export interface ChangesetEdits {
  changeset: Changeset;
  /** The empty commit that replaces the Changeset's. */
  head: string;
  found: Findings;
  /** If false, the rows are only searched. */
  writes: boolean;
}

/**
 * Blanks the entries about a Changeset: its own, its reviews, and the conflicts and failures that quote it. Its task's
 * description stays, unless the task was made from its message. Returns the `seq` of the first changed entry, or
 * Infinity.
 */
export async function editChangesetRows(state: RepoState, edits: ChangesetEdits): Promise<number> {
  const { changeset, head, found, writes } = edits;
  const { id, message } = changeset;
  const asks = new Set<string>();
  const isKept = (text: string, field: string): boolean =>
    field === "description" && (changeset.task !== null || text !== message);

  function edited(entry: Entry): Entry {
    if (entry.type === "CHANGESET") {
      const { changeset: proposal } = entry;
      if (proposal.id === id) return { ...entry, changeset: emptied(proposal, head) };
      const failures = proposal.inherited_failures?.map((each) =>
        each.changeset === id ? blanked(each, isKept) : each,
      );
      return failures ? { ...entry, changeset: { ...proposal, inherited_failures: failures } } : entry;
    }
    if (entry.type === "ASK" && !isBookkeeping(entry.kind) && changesetOf(entry) === id) {
      // Later entries about a follow-up task are new work, so only its Ask is blanked.
      if (entry.kind !== "work" && entry.kind !== "resolve_conflict") asks.add(entry.id);
      return blanked(entry, isKept);
    }
    if (entry.type === "ASK" && changeset.task === null && entry.task && entry.payload.description === message)
      return { ...entry, payload: { ...entry.payload, description: PURGED } };
    const isAbout = ("changeset" in entry && entry.changeset === id) || ("ask" in entry && asks.has(entry.ask ?? ""));
    // Entries after the PURGE hold only zz's own words and the owner's reason, so they are kept.
    return isAbout && !isAfterPurge ? blanked(entry, isKept) : entry;
  }

  let [first, isAfterPurge] = [Infinity, false];
  for await (const { key: seq, json } of storedEntries(state, changeset.seq - 1)) {
    const before: Entry = JSON.parse(json);
    isAfterPurge ||= before.type === "PURGE" && before.changeset === id;
    const entry = edited(before);
    if (entry === before || isDeepStrictEqual(entry, before)) continue;
    first = Math.min(first, seq);
    found.add("entry", `${seq} ${entry.type} ${entry.type === "CHANGESET" ? entry.changeset.id : entry.id}`);
    if (writes) await replaceEntry(state, entry);
  }
  if (!writes) return first;
  for await (const { key, json } of storedReplies(state)) {
    if (!json.includes(`"${id}"`)) continue;
    const result = JSON.parse(json);
    // A purge's own result holds none of the content.
    if (!("after_cut_off" in result)) await replaceReply(state, key, blanked(result, isKept));
  }
  return first;
}
