import { addToGroup } from "../../../protocol/groups.ts";
import type { AskRecord } from "../../../protocol/nouns/ask.ts";
import type { Rung } from "../../../protocol/nouns/rung.ts";
import { missing, quote } from "../../../protocol/refusal.ts";
import { overwrite, rungRequestIn, type Writing, writeWithin } from "../../../protocol/rules/rungs.ts";
import { readCursor } from "../../core/repo/cursors.ts";
import { headOf } from "../../core/repo/git.ts";
import type { Git } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { describeCommits } from "./commit-rungs.ts";
import { followCode } from "./follow-code.ts";
import { Notes } from "./notes.ts";
import { CHANGESET_NOTES, CODE_CURSOR, CODE_NOTES, type Place, placeOf } from "./places.ts";
import { indexRungs } from "./search/indexing.ts";

const REQUESTS_AT_ONCE = 50;

/** Refuses rungs that describe nothing in the repo. */
export async function checkRungs({ engine, repo, git }: RepoCall, rungs: readonly Rung[]): Promise<void> {
  const head = await headOf(engine, repo);
  for (const { kind, path } of rungs) {
    if (head && (await placeOf(git, head, kind, path))) continue;
    throw missing(
      "rung_has_no_subject",
      `${repo.slug} has no ${head ? `${kind} ${quote(path)}` : "commit"} for a rung to describe.`,
      "A code rung's path is a file or folder at the head; a changeset's is a commit's id.",
    );
  }
}

interface RungWrite {
  rung: Rung;
  writing: Writing;
}

async function writeAt(notes: Notes, place: Place, { rung, writing }: RungWrite): Promise<Rung | undefined> {
  const given = { ...rung, path: place.wanted };
  const rungs = await notes.rungsOn(place.oid);
  const index = rungs.findIndex(({ path }) => path === place.path);
  const holder = rungs[index];
  if (!holder && place.path !== place.wanted) return undefined;
  const written = holder
    ? writeWithin(holder, given, writing)
    : overwrite(undefined, given, writing, place.ref === CODE_NOTES ? place.oid : undefined);
  notes.set(place.oid, holder ? rungs.with(index, written) : [...rungs, written]);
  return written;
}

/**
 * Writes rungs for the code at `head`, and returns the updated top-level rungs. It skips a rung whose subject is gone.
 */
async function writeRungs(git: Git, head: string, writes: readonly RungWrite[], nowMs: number): Promise<Rung[]> {
  const byRef = new Map<string, [Place, RungWrite][]>();
  for (const write of writes) {
    const place = await placeOf(git, head, write.rung.kind, write.rung.path);
    if (place) addToGroup(byRef, place.ref, [place, write]);
  }
  for (;;) {
    const written = new Map<string, Rung>();
    const allNotes = await Promise.all(
      [...byRef].map(async ([ref, placed]) => {
        const notes = await Notes.open(git, ref);
        for (const [place, write] of placed) {
          const rung = await writeAt(notes, place, write);
          if (rung) written.set(`${ref} ${rung.path}`, rung);
        }
        return notes;
      }),
    );
    if ((await Notes.commitAll(git, allNotes, "Write rungs", nowMs)) !== null) return [...written.values()];
  }
}

function writesOf({ kind, from, payload }: AskRecord): RungWrite[] {
  const { rungs, model } = rungRequestIn(payload);
  const writer = model ? ({ kind: "model", name: model } as const) : ({ kind: "agent", name: from } as const);
  return rungs.map((rung) => ({ rung, writing: { merge: kind === "merge_request", writer } }));
}

/** Returns the commits that the writes are about. Each needs a parser's rung first, to hold the rungs of its files. */
async function commitsNamed(git: Git, head: string, writes: readonly RungWrite[]): Promise<string[]> {
  const commits = new Set<string>();
  for (const { rung } of writes) {
    const place = await placeOf(git, head, rung.kind, rung.path);
    if (place?.ref === CHANGESET_NOTES) commits.add(place.oid);
  }
  return [...commits];
}

async function haveSubjectsChanged(
  git: Git,
  then: string,
  now: string,
  writes: readonly RungWrite[],
): Promise<boolean> {
  for (const { rung } of then === now ? [] : writes) {
    if ((await placeOf(git, then, rung.kind, rung.path))?.oid !== (await placeOf(git, now, rung.kind, rung.path))?.oid)
      return true;
  }
  return false;
}

/** Writes the rungs of completed requests, in order. Repeating one after a crash is harmless. */
export async function applyRequests(engine: Engine, repo: RepoRow): Promise<void> {
  while (!engine.closing.aborted) {
    const asks = await engine.store.read(repo, async (state) => {
      const pending = await state.rows("rungWrites").find("oldestFirst", REQUESTS_AT_ONCE);
      return Promise.all(pending.map(({ ask }) => state.asks.need(ask)));
    });
    const { at, towards } = await readCursor(engine, repo, CODE_CURSOR);
    if (asks.length === 0 || at === null || towards) return;
    const [git, writes] = [engine.git(repo), asks.flatMap(writesOf)];
    await describeCommits(engine, repo, await commitsNamed(git, at, writes));
    const written = await writeRungs(git, at, writes, engine.clock());
    // If a landing changed these files meanwhile, another process may have copied the old rungs forward. So write
    // again.
    if (await haveSubjectsChanged(git, at, (await headOf(engine, repo)) as string, writes)) {
      await followCode(engine, repo);
      continue;
    }
    await engine.store.write(repo, async (tx) => {
      await indexRungs(tx, written);
      for (const { id } of asks) tx.rows("rungWrites").delete(id);
    });
  }
}
