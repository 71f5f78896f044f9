import type { ActorContext } from "../../../protocol/rules/context.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import { type HeavyWork, hurry, runAside } from "../../runtime/heavy-work.ts";
import type { Job } from "../../runtime/job.ts";
import { whyReadOnly } from "../../runtime/read-only.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { Transaction } from "../../store/transaction.ts";

const EVERY_MS = 3_000;
/** Checkpoints take at most this fraction of the time, however much there is to write. */
const MAX_SHARE_OF_TIME = 0.1;
/** Caps the pause, so that one checkpoint that was slow on a busy machine doesn't delay the next for minutes. */
const LONGEST_REST_MS = 20_000;

/** It loads the checkpoint code on first use, since most commands never need that. */
export const checkpointWork: HeavyWork<RepoRow, void> = {
  name: "checkpoint",
  run: async (engine, repo) => (await import("./checkpoint.ts")).checkpoint(engine, repo),
};

export function saveCheckpoint(engine: Engine, repo: RepoRow): Promise<void> {
  return hurry(engine, runAside(engine, checkpointWork, repo));
}

/** Commits a change of settings, and writes it to zz-meta before returning. If that fails, `settingsJob` writes it. */
export async function changeSettings<T>(
  call: RepoCall,
  work: (tx: Transaction, context: ActorContext) => Promise<T>,
): Promise<T> {
  const result = await call.commit(work);
  await saveCheckpoint(call.engine, call.repo);
  return result;
}

async function checkpointIfBehind(engine: Engine, repo: RepoRow): Promise<void> {
  if (repo.published_seq < repo.seq) await runAside(engine, checkpointWork, repo);
}

/** Writes a checkpoint for settings that changed outside any request, as when a vote closes at its deadline. */
export const settingsJob: Job = {
  name: "settings",
  urgency: "first",
  topics: ["rules"],
  undone: "settings",
  // A request that changes the settings writes its own checkpoint, and a second one would only slow the queue.
  gather: { quietMs: 1_000, longestMs: 1_000 },
  async run(engine, repo): Promise<void> {
    if (repo.published_seq < repo.settings.seq) await saveCheckpoint(engine, repo);
  },
};

export const checkpointJob: Job = {
  name: "checkpoint",
  urgency: "later",
  topics: ["entries"],
  undone: "checkpoint",
  gather: { quietMs: EVERY_MS, longestMs: EVERY_MS },
  restMs: (ranMs) => Math.min(ranMs / MAX_SHARE_OF_TIME, LONGEST_REST_MS),
  run: checkpointIfBehind,
  beforeExit: { topics: ["landed"], run: checkpointIfBehind },
};

/** Runs at a server's clean shutdown. A repo that fails is skipped, and tried again at the next start. */
export async function checkpointEveryRepo(engine: Engine, isOwn: (repoId: string) => boolean): Promise<void> {
  for (const repo of await engine.store.storage.read((db) => db.repos.all())) {
    if (isOwn(repo.id) && repo.published_seq < repo.seq && !(await whyReadOnly(engine, repo).catch(() => true)))
      await saveCheckpoint(engine, repo).catch(() => {});
  }
}
