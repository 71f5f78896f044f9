import { isFolder } from "../../../git-objects/tree.ts";
import type { ItemRecord } from "../../../protocol/nouns/board.ts";
import { type ReferenceKind, splitReference } from "../../../protocol/nouns/reference.ts";
import type { Resolution } from "../../../protocol/rules/board-items.ts";
import { findById } from "../../core/repo/lookup.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Rows } from "../../store/rows.ts";
import { readFiles } from "../ladder/code-rungs.ts";
import { catchUpLadder } from "../ladder/follow.ts";
import { findRung } from "../ladder/places.ts";

const LADDER_WAIT_MS = 10_000;

/** A point in time: the head of the default branch and, for a past time, the position in the history. */
interface Moment {
  head: string | null;
  past?: { seq: number; at: string };
}

/** Returns a string that changes whenever the target does, or nothing if the target does not exist. */
type ReferenceReader = (call: RepoCall, target: string, moment: Moment) => Promise<string | null | undefined>;

async function find<Doc extends { id: string; seq: number }>(
  rows: Rows<Doc>,
  prefix: string,
  given: string,
  { past }: Moment,
): Promise<Doc | undefined> {
  const found = await findById(rows, prefix, given);
  return found && past && found.seq > past.seq ? undefined : found;
}

const READERS: Record<ReferenceKind, ReferenceReader> = {
  async file({ git }, path, { head }) {
    const entry = head && (await git.entryAt(head, path));
    return entry && `${entry.mode} ${entry.oid}`;
  },
  async symbol({ engine, git }, target, { head }) {
    // Both a file's name and a symbol's may have a # in it.
    for (let hash = target.indexOf("#", 1); head && hash > 0; hash = target.indexOf("#", hash + 1)) {
      const [path, name] = [target.slice(0, hash), target.slice(hash + 1)];
      const entry = await git.entryAt(head, path);
      const [file] = entry && !isFolder(entry) ? await readFiles(await engine.code(), git, [{ path, entry }]) : [];
      if (file) return file.facts.parts.find((part) => part.name === name)?.digest;
    }
    return null;
  },
  async commit({ git }, sha, { head, past }) {
    const commit = await git.resolveCommit(sha.toLowerCase());
    if (commit && head && (await git.isAncestor(commit, head))) return "landed";
    return commit && !past ? "proposed" : null;
  },
  changeset: (call, id, moment) =>
    call.read(async (state) => {
      const changeset = await find(state.changesets, "cs", id, moment);
      if (changeset?.state !== "merged") return null;
      const decision = changeset.commit ? await state.rows("decisions").get(changeset.commit) : undefined;
      return moment.past && decision && decision.seq > moment.past.seq ? null : "landed";
    }),
  ask: (call, id, moment) =>
    call.read(async (state) => {
      const ask = await find(state.asks, "ask", id, moment);
      return ask && (ask.answer && !(moment.past && ask.answer.at > moment.past.at) ? "answered" : "posted");
    }),
  insight: (call, id, moment) =>
    call.read(async (state) => {
      const insight = await find(state.rows("insights"), "insight", id, moment);
      return insight && !insight.retired ? "posted" : null;
    }),
  async rung({ engine, repo, git }, path, { head }) {
    await catchUpLadder(engine, repo, LADDER_WAIT_MS);
    const rung = head && (await findRung(git, head, path));
    return rung && `${rung.fingerprint} ${rung.summary}`;
  },
};

export async function referenceState(call: RepoCall, reference: string, moment: Moment): Promise<string | null> {
  const { kind, target } = splitReference(reference);
  return (await READERS[kind](call, target, moment)) || null;
}

/** Looks up a reference at `head`, and compares its state with the state when the item was posted. */
export async function resolveReference(
  call: RepoCall,
  reference: string,
  item: ItemRecord,
  head: string | null,
): Promise<Resolution> {
  const now = await referenceState(call, reference, { head });
  if (now === null) return { reference, exists: false, isNew: false };
  const then =
    reference === item.expects ? item.had : await referenceState(call, reference, { head: item.head, past: item });
  return { reference, exists: true, isNew: now !== then };
}
