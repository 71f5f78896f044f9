import { changedFiles } from "../../../../git-objects/changed-paths.ts";
import type { TreeEntry } from "../../../../git-objects/tree.ts";
import { isFolder, textOf } from "../../../../git-objects/tree.ts";
import { LADDER_REFS, type Rung } from "../../../../protocol/nouns/rung.ts";
import { headOf } from "../../../core/repo/git.ts";
import type { CodeReader } from "../../../ports/code.ts";
import type { Git } from "../../../ports/git.ts";
import type { RepoCall } from "../../../runtime/call.ts";
import { type Impacts, insightDocument, wordsOf } from "../../../search/documents.ts";
import { followLadder } from "../follow.ts";
import { Notes } from "../notes.ts";
import { CODE_NOTES, codePath } from "../places.ts";
import { type IndexOptions, indexRungs } from "./indexing.ts";

const CHUNK_NOTES = 200;
/** How many times a chunk is reread. A note that is still changing will be indexed by the process that changes it. */
const MOST_READINGS = 4;

interface Reading extends IndexOptions {
  rungs: Rung[];
}

async function pathsIn(git: Git, commit: string): Promise<string[]> {
  return (await changedFiles(git, null, (await git.readCommit(commit)).tree)).map(({ path }) => textOf(path));
}

async function wordsAt(code: CodeReader, git: Git, path: string, entry: TreeEntry): Promise<Impacts> {
  const size = isFolder(entry) ? null : await git.objectSize(entry.oid);
  return size !== null && code.isWorthReading({ path, mode: entry.mode, size })
    ? wordsOf(await git.readBlob(entry.oid))
    : [];
}

async function readCode({ engine, repo, git }: RepoCall, paths: string[]): Promise<Reading> {
  const head = (await headOf(engine, repo)) as string;
  await followLadder(engine, repo);
  const notes = await Notes.open(git, CODE_NOTES);
  const reading = { rungs: [] as Rung[], words: new Map<string, Impacts>(), gone: [] as string[] };
  for (const path of paths) {
    const entry = await git.entryAt(head, path);
    const rung = entry && (await notes.rungsOn(entry.oid)).find((found) => found.path === codePath(path));
    if (entry && rung) {
      reading.rungs.push(rung);
      reading.words.set(rung.path, await wordsAt(await engine.code(), git, path, entry));
    } else reading.gone.push(codePath(path));
  }
  return reading;
}

async function readNotes(git: Git, ref: string, oids: string[]): Promise<Reading> {
  const notes = await Notes.open(git, ref);
  return { rungs: (await Promise.all(oids.map((oid) => notes.rungsOn(oid)))).flat() };
}

/**
 * The Ladder may change meanwhile, so each chunk is reread after it is written, in case it overwrote something newer.
 */
async function indexAll(call: RepoCall, keys: string[], read: (keys: string[]) => Promise<Reading>): Promise<number> {
  let count = 0;
  for (let start = 0; start < keys.length; start += CHUNK_NOTES) {
    let written: Rung[] | undefined;
    for (let readings = 0; readings < MOST_READINGS; readings++) {
      const { rungs, ...options } = await read(keys.slice(start, start + CHUNK_NOTES));
      if (JSON.stringify(rungs) === JSON.stringify(written)) break;
      await call.write((tx) => indexRungs(tx, rungs, options));
      written = rungs;
    }
    count += written?.length ?? 0;
  }
  return count;
}

function withFolders(files: string[]): string[] {
  const paths = new Set(["", ...files]);
  for (const path of files)
    for (let end = path.indexOf("/"); end > 0; end = path.indexOf("/", end + 1)) paths.add(path.slice(0, end));
  return [...paths];
}

/** Rebuilds a repo's search index from its notes, files and Insights. */
export async function reindex(call: RepoCall): Promise<{ rungs: number; insights: number }> {
  const { engine, repo, git } = call;
  const insights = await call.write(async (tx) => {
    await tx.db.search.clear(tx.repo.id);
    const live = await tx.rows("insights").find("newestLive");
    await tx.db.search.write(tx.repo.id, live.map(insightDocument));
    return live.length;
  });
  const head = await headOf(engine, repo);
  const paths = head ? withFolders(await pathsIn(git, head)) : [];
  let rungs = await indexAll(call, paths, (some) => readCode(call, some));
  for (const [ref, tip] of await git.listRefs(`${LADDER_REFS}/`)) {
    if (ref === CODE_NOTES) continue;
    const oids = (await pathsIn(git, tip)).map((path) => path.replaceAll("/", ""));
    rungs += await indexAll(call, oids, (some) => readNotes(git, ref, some));
  }
  return { rungs, insights };
}
