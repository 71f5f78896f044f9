import type { Mirror } from "../../../protocol/operations/mirror.ts";
import { isReviewedUpstream } from "../../../protocol/rules/upstream-policy.ts";
import { checkIdentity } from "../../core/repo/admit.ts";
import { MIRROR_REFS } from "../../core/repo/mirror-refs.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { pageBySeq } from "../../runtime/paging.ts";
import { MIRROR_KEY, type MirrorRecord } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { deleteRefs, mirrorOf } from "./branches/state.ts";
import { applySettings, leaveRemote, releaseAutoMerges, settle } from "./set-up.ts";
import { syncMirror } from "./sync.ts";

function mirrorView({ repo, policy, upstream }: RepoState, mirror: MirrorRecord): Mirror {
  const { remote, lfs, branch, every_seconds, by, conflict, synced_at, failure, host } = mirror;
  return {
    url: remote.url,
    lfs_url: lfs?.url,
    default_branch: repo.default_branch,
    branch,
    host: host?.kind,
    pull_requests: upstream && { ...upstream, review_there: isReviewedUpstream({ policy, upstream }) },
    issues: host?.label,
    every_seconds,
    by,
    conflict: conflict?.task ?? null,
    synced_at,
    failure,
  };
}

function readMirror(call: RepoCall): Promise<Mirror> {
  return call.read(async (state) => mirrorView(state, await mirrorOf(state)));
}

/** Waits for `work` until the caller aborts. The work is not cancelled, since other callers may share it. */
function untilAborted<T>({ signal }: RepoCall, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const leave = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", leave);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", leave));
  });
}

export const mirrorHandlers = {
  async mirror_set(call, input) {
    // Only the admin may set a mirror, because git uses the server's own credentials and files to reach it.
    checkIdentity(call, "admin");
    const settled = await settle(call, input);
    const before = await call.read((state) => state.rows("mirrors").get(MIRROR_KEY));
    if (settled.account === undefined || before?.id !== settled.mirror.id) await releaseAutoMerges(call, before);
    return call.commit(async (tx) => mirrorView(tx, await applySettings(tx, settled)));
  },

  mirror_get: readMirror,

  async mirror_sync(call) {
    const before = await readMirror(call);
    const report = await untilAborted(call, syncMirror(call.engine, call.repo));
    call.effect?.note({ ...report, mirror: before });
    return { ...report, mirror: await readMirror(call) };
  },

  pull_request_list: (call, input) =>
    call.read((state) => pageBySeq(call, state, "pullRequests", input, { state: input.state })),

  async mirror_remove(call) {
    await releaseAutoMerges(call, await call.read((state) => state.rows("mirrors").get(MIRROR_KEY)));
    const result = await call.commit(async (tx, { agent }) => {
      // A restored repo has no mirror, and may still be set to land by pull requests.
      const mirror = tx.upstream ? await tx.rows("mirrors").get(MIRROR_KEY) : await mirrorOf(tx);
      const left_open = await leaveRemote(tx, agent, mirror, "The mirror was stopped.");
      tx.rows("mirrors").delete(MIRROR_KEY);
      return { url: mirror?.remote.url ?? "upstream", ...(left_open.length > 0 && { left_open }) };
    });
    await deleteRefs(call.git, MIRROR_REFS);
    return result;
  },
} satisfies SomeHandlers;
