import { Refusal } from "../../../protocol/refusal.ts";
import { UPSTREAM_TOPIC } from "../../core/queue/outside-runs.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { Feature } from "../../runtime/feature.ts";
import type { Job } from "../../runtime/job.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { MIRROR_KEY } from "../../schema/working-tables.ts";
import { NEEDS } from "../inbox/needs.ts";
import { mirrorHandlers } from "./handlers.ts";
import { upstreamNeeds } from "./needs.ts";
import { pullRequestIndexer } from "./pull-requests/indexer.ts";
import { hasNews, syncMirror } from "./sync.ts";

/** Landings that come this close together share one sync. */
const AFTER_LANDING_MS = 2_000;

/** Syncs a mirror if `isWanted`, or if its time has come. Returns when it is next due. */
async function syncIfDue(
  engine: Engine,
  repo: RepoRow,
  hasHost: boolean,
  isWanted: boolean,
): Promise<number | undefined> {
  async function dueMs(): Promise<number | undefined> {
    const mirror = await engine.store.read(repo, (state) => state.rows("mirrors").get(MIRROR_KEY));
    return !!mirror?.host === hasHost ? mirror?.due_ms : undefined;
  }
  const atMs = await dueMs();
  if (atMs === undefined || (atMs > engine.clock() && !isWanted)) return atMs;
  await syncMirror(engine, repo).catch((error: unknown) => {
    if (!(error instanceof Refusal) || engine.closing.aborted) throw error;
    // The refusal is stored with the mirror. Only its code is logged, since the message may quote the remote.
    engine.logEvent({ event: "mirror failed", repo: repo.slug, code: error.code });
  });
  return dueMs();
}

/** Syncs a mirror that is only a git remote when it is due, and soon after its repo's landings. */
const mirrorJob: Job = {
  name: "mirror",
  urgency: "later",
  topics: ["landed", "mirror"],
  undone: "mirror",
  gather: { quietMs: AFTER_LANDING_MS, longestMs: AFTER_LANDING_MS },
  run: (engine, repo, topics) => syncIfDue(engine, repo, false, topics.has("landed")),
};

/** Syncs a mirror that has a host. A HOLD must reach the host, so even a local command does this before it exits. */
const hostJob: Job = {
  name: "upstream",
  urgency: "later",
  topics: [UPSTREAM_TOPIC, "landed", "mirror"],
  undone: "mirror",
  run: (engine, repo, topics) =>
    syncIfDue(engine, repo, true, topics.has(UPSTREAM_TOPIC) || (topics.has("landed") && !repo.settings.upstream)),
  beforeExit: {
    topics: [UPSTREAM_TOPIC],
    async run(engine, repo) {
      const isWanted = await engine.store.read(
        repo,
        async (state) => !!(await state.rows("mirrors").get(MIRROR_KEY))?.host && hasNews(engine, state),
      );
      if (isWanted) await syncMirror(engine, repo).catch((error: unknown) => Promise.reject(notYetTold(error)));
    },
  },
};

function notYetTold(error: unknown): unknown {
  if (!(error instanceof Refusal)) return error;
  const message = `The pull requests may not show this yet, and can still be merged. ${error.message}`;
  return new Refusal(error.kind, error.code, message, error.hint);
}

/** Working beside another host: its branches, its pull requests, its issues and its CI. */
export const upstreamFeature: Feature = {
  operations: mirrorHandlers,
  indexers: [pullRequestIndexer],
  jobs: [mirrorJob, hostJob],
  hooks: [NEEDS.add(upstreamNeeds)],
};
