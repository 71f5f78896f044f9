import { isShardSlug, mayActAs, ROOT_LANE, Slug } from "../../../protocol/names.ts";
import { forbidden, Refusal } from "../../../protocol/refusal.ts";
import { noSuchRepo, signInFirst } from "../../../protocol/rules/access.ts";
import { checkMayReadShard } from "../../core/changesets/shard-secrets.ts";
import { checkLanesNotStopped, enterRepo, isRepoGone, signedIn } from "../../core/repo/admit.ts";
import { withShard } from "../../core/repo/git.ts";
import type { Decide } from "../../ports/git.ts";
import type { Actor, RepoCall } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { pushDecider } from "./decide.ts";
import { grantedPushDecider, grantedTo } from "./granted.ts";

export interface GitRequest {
  slug: string;
  actor: Actor | null;
  push: boolean;
  /** Whether the push sends only LFS objects, and moves no ref. A contributor sends them before a change. */
  lfsOnly?: boolean;
}

export interface GitAccess {
  repo: RepoRow;
  /** That of the repo, or of the shard. */
  folder: string;
  /** Decides a push. Absent for a fetch, and for a push to a shard, in which any ref may move. */
  decide?: Decide;
}

/** Admits a pusher who is no maintainer, if it holds a merge grant. */
async function enterByGrant(engine: Engine, actor: Actor | null, slug: string, refusal: unknown): Promise<RepoCall> {
  if (!(refusal instanceof Refusal && refusal.code === "role_required")) throw refusal;
  const call = await enterRepo({ engine, actor }, { slug, access: "viewer", doing: "A push", writes: true });
  if ((await grantedTo(call)).length === 0) throw refusal;
  return call;
}

async function admit(engine: Engine, { slug: given, actor, push, lfsOnly }: GitRequest): Promise<GitAccess> {
  const slug = Slug.safeParse(given).data;
  if (!slug) throw noSuchRepo(JSON.stringify(given.slice(0, 200)));
  const pusher = isShardSlug(slug) ? "viewer" : lfsOnly ? "contributor" : "maintainer";
  const doing = lfsOnly ? "Sending LFS objects, other than to a shard," : "A push that skips review";
  const wanted = { slug, access: push ? pusher : "read", byPath: true, doing, writes: push } as const;
  const { call, decider } = await enterRepo({ engine, actor }, wanted).then(
    (call) => ({ call, decider: pushDecider }),
    async (refusal) => ({ call: await enterByGrant(engine, actor, slug, refusal), decider: grantedPushDecider }),
  );
  const { repo, shard } = call;
  const { folder } = shard ?? repo;
  if (shard && !push) await withShard(engine, shard, (git) => checkMayReadShard(call, git, shard));
  if (!push) return { repo, folder };
  await call.read(async (state) =>
    checkLanesNotStopped(state, [shard ? (await state.asks.need(shard.ask)).lane : ROOT_LANE]),
  );
  if (!shard) return { repo, folder, decide: decider(call) };
  if (mayActAs(signedIn(call).username, shard.worker)) return { repo, folder };
  throw forbidden(
    "not_your_shard",
    `Only ${shard.worker} may push to the shard ${shard.slug}.`,
    "Claim an Ask, and make your own with shard_create.",
  );
}

/** Checks a git client's access to a repo or shard. */
export async function openGit(engine: Engine, request: GitRequest): Promise<GitAccess> {
  try {
    return await admit(engine, request);
  } catch (error) {
    if (error instanceof Refusal && error.code === "role_required" && !request.lfsOnly)
      throw forbidden(
        error.code,
        error.message,
        `A contributor proposes commits with \`zz repo submit\`. ${error.hint}`,
      );
    // Ask for credentials, since git sends them only after a challenge.
    throw !request.actor && isRepoGone(error) ? signInFirst() : error;
  }
}
