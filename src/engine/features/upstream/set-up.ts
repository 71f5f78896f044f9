import { ROOT_LANE } from "../../../protocol/names.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import { conflict, malformed } from "../../../protocol/refusal.ts";
import { hostAddressOf } from "../../../protocol/rules/host-address.ts";
import { aheadOfUpstream, noMirror } from "../../../protocol/rules/mirror.ts";
import type { Remote } from "../../../protocol/rules/mirror-address.ts";
import { parseRemote } from "../../../protocol/rules/mirror-address.ts";
import { counted, some } from "../../../protocol/text.ts";
import { signedIn } from "../../core/repo/admit.ts";
import { headOf } from "../../core/repo/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { HostRecord } from "../../schema/upstream-rows.ts";
import type { MirrorRecord } from "../../schema/working-tables.ts";
import { MIRROR_KEY } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { dropConflicts, NOTHING_KNOWN, withSync } from "./branches/state.ts";
import { fetchTips } from "./branches/sync.ts";
import { chooseSignIn, connect } from "./host/connection.ts";
import { HostSession } from "./host/session.ts";
import { allPulls } from "./pull-requests/facts.ts";
import { checkNotAhead } from "./pull-requests/follow.ts";
import { stopAutoMerge } from "./pull-requests/restrain.ts";
import { leavePullRequests } from "./pull-requests/round.ts";
import { TrackedPull } from "./pull-requests/tracked.ts";

type Request = Parsed<"mirror_set">;

const EVERY_SECONDS = { remote: 300, host: 30 };

/** What a request makes of the mirror. `account` is set if changes are to land by pull requests. */
interface Settled {
  mirror: MirrorRecord;
  account: string | undefined;
}

/** The mirror that a request asks for, given the one that there is. `host` has only settings, and no progress. */
function withSettings(
  call: RepoCall,
  input: Request,
  kept: MirrorRecord | undefined,
  parts: Pick<MirrorRecord, "remote" | "lfs" | "host" | "by">,
): MirrorRecord {
  const { engine, repo } = call;
  const usual = parts.host ? EVERY_SECONDS.host : EVERY_SECONDS.remote;
  const every_seconds = input.every_seconds ?? (kept && !!kept.host === !!parts.host ? kept.every_seconds : usual);
  return {
    ...(kept ?? { id: engine.newId("mirror"), ...NOTHING_KNOWN, synced_at: null, failure: null }),
    ...parts,
    remote: { ...kept?.remote, ...parts.remote },
    branch: input.branch ?? kept?.branch ?? repo.default_branch,
    every_seconds,
    due_ms: Math.ceil(engine.clock() + every_seconds * 1000),
  };
}

async function hostFor(
  call: RepoCall,
  input: Request,
  url: string,
  kept: HostRecord | undefined,
  given: Remote | undefined,
): Promise<HostRecord> {
  const address = hostAddressOf(url, input.host ?? kept?.kind);
  const inUrl = given?.credentials?.password ? { token: given.credentials.password } : undefined;
  const sign_in = await chooseSignIn(
    call.engine,
    address,
    inUrl ?? input.sign_in,
    address.kind === kept?.kind ? kept.sign_in : undefined,
  );
  return {
    pulls: {},
    spent: [],
    kind: address.kind,
    sign_in,
    label: (input.issues ?? kept?.label)?.trim() || undefined,
  };
}

/** Tries the host before anything is stored, since changes would stop landing if pull requests could not be opened. */
async function tryHost(
  { engine, repo }: RepoCall,
  mirror: MirrorRecord,
  host: HostRecord,
  startsPulls: boolean,
): Promise<string> {
  const api = await connect(engine, mirror.remote, host);
  await api.checkAccess();
  if (startsPulls) {
    await withSync({ engine, repo, mirror }, await api.credentials(), async (sync) => {
      const [head, { upstream }] = [await headOf(engine, repo), await fetchTips(sync)];
      if (!upstream) throw aheadOfUpstream(mirror.remote.url, sync.target);
      if (head) await checkNotAhead(sync, head, upstream);
    });
  }
  return api.account();
}

/** zz would land their changes at once, without the CI and the reviews that they wait for. */
async function checkNoneOpen(state: RepoState): Promise<void> {
  const open = state.upstream ? await allPulls(state, "open") : [];
  if (open.length === 0) return;
  throw conflict(
    "pull_requests_open",
    `${counted(open.length, "pull request")} must be merged or closed first: ${some(open.flatMap(({ url }) => url ?? []))}.`,
    "Nothing was changed. Afterwards run `zz repo mirror`, and then this again.",
  );
}

/** Works out what `mirror_set` asks for, and refuses it if the host would not do. */
export async function settle(call: RepoCall, input: Request): Promise<Settled> {
  const { engine, repo } = call;
  const given = input.url === undefined ? undefined : parseRemote(input.url);
  const before = await call.read((state) => state.rows("mirrors").get(MIRROR_KEY));
  const remote = given ? await engine.secrets.sealRemote(given) : before?.remote;
  if (!remote) throw noMirror(repo.slug);
  const kept = before?.remote.url === remote.url ? before : undefined;

  const hasPulls = input.pull_requests ?? (input.branch === undefined && repo.settings.upstream !== undefined);
  if (hasPulls && input.branch !== undefined)
    throw malformed(
      "invalid_input",
      "With pull requests, each change has a branch of its own.",
      "Leave the branch out.",
    );
  if (kept && !hasPulls) await call.read(checkNoneOpen);
  const usesHost = hasPulls || input.host || input.issues || kept?.host;
  const lfs = input.lfs_url ? await engine.secrets.sealRemote(parseRemote(input.lfs_url)) : undefined;
  const mirror = withSettings(call, hasPulls ? { ...input, branch: repo.default_branch } : input, kept, {
    remote,
    lfs: input.lfs_url === undefined ? kept?.lfs : lfs,
    host: usesHost ? await hostFor(call, input, remote.url, kept?.host, given) : undefined,
    by: signedIn(call).username,
  });
  const startsPulls = hasPulls && !(kept && repo.settings.upstream);
  const account = mirror.host && (await tryHost(call, mirror, mirror.host, startsPulls));
  return { mirror, account: hasPulls ? account : undefined };
}

async function forgetIssues(tx: Transaction): Promise<void> {
  for (const { number } of await tx.rows("issues").all()) tx.rows("issues").delete(String(number));
}

/** Ends all that depends on the mirror's remote. Returns the links of the pull requests that are left open. */
export async function leaveRemote(
  tx: Transaction,
  from: string,
  mirror: MirrorRecord | undefined,
  reason: string,
): Promise<string[]> {
  if (mirror) await dropConflicts(tx, mirror, reason);
  await forgetIssues(tx);
  return leavePullRequests(tx, from);
}

/** Stores new settings, and keeps what a sync has learned meanwhile. */
export async function applySettings(tx: Transaction, { mirror: wanted, account }: Settled): Promise<MirrorRecord> {
  const { by, remote, lfs, branch, every_seconds, due_ms } = wanted;
  const before = await tx.rows("mirrors").get(MIRROR_KEY);
  const kept = before?.remote.url === remote.url ? before : undefined;
  if (before && !kept) await leaveRemote(tx, by, before, "The mirror was given another remote.");
  if (kept?.host?.label !== wanted.host?.label) await forgetIssues(tx);
  if (account === undefined) await leavePullRequests(tx, by);
  else if (tx.upstream?.account !== account) {
    if (kept) await dropConflicts(tx, kept, "zz's branch now follows upstream's.");
    await tx.append([{ type: "UPSTREAM", lane: ROOT_LANE, from: by, upstream: { account } }]);
  }
  const { spent = [], pulls = {}, lease } = kept?.host ?? {};
  const host = wanted.host && { ...wanted.host, spent, lease, pulls: account === undefined ? {} : pulls };
  const mirror = { ...(kept ?? wanted), by, remote, lfs, branch, every_seconds, due_ms, host };
  tx.rows("mirrors").put(mirror);
  tx.topics.add("mirror");
  return mirror;
}

/** Cancels the auto-merges that zz turned on, since none of its controls will reach them any more. A failure is only reported. */
export async function releaseAutoMerges({ engine, repo }: RepoCall, mirror: MirrorRecord | undefined): Promise<void> {
  if (!mirror?.host || !Object.values(mirror.host.pulls).some(({ autoMerge }) => autoMerge)) return;
  await HostSession.run({ engine, repo, mirror }, mirror.host, async (session) => {
    for (const pull of await TrackedPull.underWay(session)) {
      const remote = pull.progress.autoMerge && (await pull.look());
      if (remote?.isOpen) await stopAutoMerge(pull, remote);
    }
  }).catch(engine.onError);
}
