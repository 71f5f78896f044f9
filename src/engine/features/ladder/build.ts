import type { Rung } from "../../../protocol/nouns/rung.ts";
import type { Thread } from "../../../protocol/nouns/thread.ts";
import type { BuildProgress } from "../../../protocol/operations/ladder-history.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { conflict } from "../../../protocol/refusal.ts";
import { moveCursor, readCursor } from "../../core/repo/cursors.ts";
import { sha1 } from "../../digest.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Written } from "./commit-rungs.ts";
import { describeCommits } from "./commit-rungs.ts";
import { catchUpLadder } from "./follow.ts";
import { CHUNK_COMMITS, decidedHead } from "./follow-commits.ts";
import { CODE_CURSOR } from "./places.ts";
import { rootWriteOf, writeRootRungs } from "./root-notes.ts";
import { contributorRungs, packageRungs, releaseRung } from "./root-rungs.ts";
import { indexRungs } from "./search/indexing.ts";
import { threadWrites } from "./thread-rungs.ts";
import { type WalkProgress, writeNextChunk } from "./walk.ts";

const BUILD_CURSOR = "build";
const CHUNK_ROOT_RUNGS = 500;
const CODE_WAIT_MS = 1_000;

export async function headToDescribe({ engine, repo }: RepoCall): Promise<string> {
  const head = await decidedHead(engine, repo);
  if (head) return head;
  throw conflict("repo_empty", `${repo.slug} has no commit for a Ladder to describe.`, "Push one first: zz sync");
}

function stagesOf(
  { engine, repo, git }: RepoCall,
  head: string,
): [BuildProgress["stage"], () => Promise<WalkProgress | undefined>][] {
  function onRoot(
    cursor: string,
    goal: string,
    list: (to: string) => Promise<Rung[]>,
  ): Promise<WalkProgress | undefined> {
    const write = (rungs: Rung[]): Promise<Written> =>
      writeRootRungs(git, head, rungs.map(rootWriteOf), engine.clock());
    return writeNextChunk(engine, repo, { cursor, chunk: CHUNK_ROOT_RUNGS, list: (_, to) => list(to), write }, goal);
  }
  function commits(): Promise<WalkProgress | undefined> {
    // Newest first, so that an interrupted build has done the most useful part.
    const list = async (from: string | null, to: string): Promise<string[]> =>
      (await git.log.between(from, to)).reverse();
    const write = (chunk: string[]): Promise<Written> => describeCommits(engine, repo, chunk);
    return writeNextChunk(engine, repo, { cursor: "commits", chunk: CHUNK_COMMITS, list, write }, head);
  }
  async function releases(): Promise<WalkProgress | undefined> {
    // Tags can change while the head doesn't, so this cursor holds a digest of the tags.
    const digest = sha1(JSON.stringify([...(await git.listRefs("refs/tags/"))]));
    return onRoot("releases", digest, async () => (await git.log.tags()).map(releaseRung));
  }
  return [
    ["commits", commits],
    ["releases", releases],
    ["packages", () => onRoot("packages", head, async (to) => packageRungs(await engine.code(), git, to))],
    ["contributors", () => onRoot("contributors", head, (to) => contributorRungs(git, to))],
  ];
}

/** Does one chunk of the first stage that has work left. */
export async function buildStep(call: RepoCall): Promise<Output<"ladder_build">> {
  const { engine, repo } = call;
  const latest = await headToDescribe(call);
  if (!(await catchUpLadder(engine, repo, CODE_WAIT_MS))) {
    const { at, towards, done = 0, total = 0 } = await readCursor(engine, repo, CODE_CURSOR);
    if (at === null || towards) return { written: 0, progress: { stage: "code", done, total } };
  }
  // A build stays with the head that it started from. Otherwise it would never end in a busy repo.
  const cursor = await readCursor(engine, repo, BUILD_CURSOR);
  const { at, towards: head = latest } = cursor;
  for (const [stage, step] of stagesOf(call, head)) {
    const taken = await step();
    if (!taken) continue;
    if (!cursor.towards) await moveCursor(engine, repo, cursor, { at, towards: head });
    return { written: taken.added, progress: { stage, done: taken.done, total: taken.total } };
  }
  await moveCursor(engine, repo, cursor, { at: head });
  return { written: 0, progress: null };
}

export async function importThreads(call: RepoCall, threads: Thread[]): Promise<Output<"ladder_import">> {
  const head = await headToDescribe(call);
  const { rungs, added } = await writeRootRungs(call.git, head, threadWrites(threads), call.engine.clock());
  await call.write((tx) => indexRungs(tx, rungs));
  return { written: added };
}
