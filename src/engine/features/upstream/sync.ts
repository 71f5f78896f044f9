import { ROOT_LANE } from "../../../protocol/names.ts";
import type { SyncReport } from "../../../protocol/operations/mirror.ts";
import { Refusal } from "../../../protocol/refusal.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { timeOf } from "../../../protocol/text.ts";
import { coalescedJob } from "../../runtime/coalesced-job.ts";
import type { Engine } from "../../runtime/engine.ts";
import { perEngine } from "../../runtime/engine.ts";
import type { MirrorRecord } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { checkSetterMayPush } from "./branches/setter.ts";
import { mirrorOf, record, withSync } from "./branches/state.ts";
import { syncTargets } from "./branches/sync.ts";
import { HostSession } from "./host/session.ts";
import { deleteSpentBranches } from "./host/spent-branches.ts";
import { followIssues, readIssues } from "./issues.ts";
import { outsideRuns, serveOutsideRuns } from "./outside-ci.ts";
import { restrainAll, syncPullRequests } from "./pull-requests/round.ts";

const ENTRIES_READ = 200;

/** For each repo, where its history ended at the start of this process's last whole sync with a host. */
const syncedTo = perEngine(() => new Map<string, number>());

/** Whether anything that this process has done may call for another sync with the repo's host. */
export async function hasNews(engine: Engine, state: RepoState): Promise<boolean> {
  const after = syncedTo(engine).get(state.repo.id);
  if (after === undefined || (await outsideRuns(state)).some(({ lease }) => lease.offered_ms === undefined))
    return true;
  const since = await state.entries({ after, limit: ENTRIES_READ });
  return since.length === ENTRIES_READ || since.some(({ type, automatic }) => type === "PUBLISH" || !automatic);
}

/** Records whom zz is signed in as, since the Policy may leave review to the pull requests of one account only. */
async function noteAccount(session: HostSession): Promise<void> {
  const account = await session.account();
  if ((await session.read(async (state) => state.upstream?.account)) === account) return;
  await session.write(async (tx) => {
    if (tx.upstream)
      await tx.append([
        automatic({ type: "UPSTREAM", lane: ROOT_LANE, from: session.mirror.by, upstream: { account } }),
      ]);
    return undefined;
  });
}

async function syncWithHost(session: HostSession): Promise<SyncReport> {
  const { engine, api } = session;
  const repo = await session.read(async (state) => state.repo);
  const { seq } = repo;
  const hasPulls = repo.settings.upstream !== undefined;
  if (hasPulls) {
    await noteAccount(session);
    await restrainAll(session);
  }
  const { label } = session.mirror.host;
  const issues = label && (await session.attempt(() => readIssues(session, label)));
  const report = await withSync({ engine, repo, mirror: session.mirror }, await api.credentials(), async (sync) => {
    const report = await session.attempt(() => (hasPulls ? syncPullRequests(session, sync) : syncTargets(sync)));
    // Had that failed, an issue that a merge has closed would look as if it were withdrawn.
    if (label && issues && report) await followIssues(session, sync, label, issues);
    const candidates = await serveOutsideRuns(session, sync);
    const bases = Object.values(session.mirror.host.pulls).flatMap(({ base }) => base ?? []);
    await deleteSpentBranches(session, sync, new Set([...candidates, ...bases]));
    return report;
  });
  // An issue that was closed, or a tripwire that fired, may have ended a change during this sync.
  if (hasPulls) await restrainAll(session);
  if (session.failure || !report) throw session.failure;
  syncedTo(engine).set(repo.id, seq);
  return report;
}

/** Takes in what upstream has, then publishes. It is safe to interrupt at any point. */
export const syncMirror = coalescedJob(async (engine, given): Promise<SyncReport> => {
  const [repo, mirror] = await engine.store.read(given, async (state) => [state.repo, await mirrorOf(state)] as const);
  const place = { engine, repo, mirror };
  const finish = (outcome: Partial<MirrorRecord>): Promise<void> =>
    record({ ...place, target: repo.default_branch }, async (tx, { every_seconds, host }) => {
      tx.topics.add("mirror");
      return { ...outcome, due_ms: Math.ceil(Math.max(tx.nowMs + every_seconds * 1000, host?.paused_ms ?? 0)) };
    });
  try {
    await engine.store.read(repo, (state) => checkSetterMayPush(state, mirror.by));
    const report = await (mirror.host
      ? HostSession.run(place, mirror.host, syncWithHost)
      : withSync(place, undefined, syncTargets));
    await finish({ synced_at: timeOf(engine.clock()), failure: null });
    return report;
  } catch (error) {
    if (engine.closing.aborted) throw error;
    const { code, message, hint } =
      error instanceof Refusal ? error : { code: "internal", message: "zz met an error.", hint: "See its log." };
    await finish({ failure: { code, message, hint, at: timeOf(engine.clock()) } });
    throw error;
  }
});
