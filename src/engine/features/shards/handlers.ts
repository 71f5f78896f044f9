import { checkLimit } from "../../../protocol/limits.ts";
import { branchRef, mayActAs, splitSlug } from "../../../protocol/names.ts";
import type { Shard } from "../../../protocol/nouns/repo.ts";
import { heldClaim } from "../../../protocol/rules/claims.ts";
import { requireRole } from "../../../protocol/rules/context.ts";
import { secretFound } from "../../../protocol/rules/secrets.ts";
import { timeOf } from "../../../protocol/text.ts";
import { isForLane } from "../../core/changesets/lane-parts.ts";
import { secretsInShard } from "../../core/changesets/shard-secrets.ts";
import { gathererOf } from "../../core/indexes/records.ts";
import { headOf, withShard } from "../../core/repo/git.ts";
import { askFacts, findAsk } from "../../core/repo/lookup.ts";
import { cloneUrl } from "../../core/repo/view.ts";
import { footingOf } from "../../core/tasks/footing.ts";
import { isOutcomeUnknown } from "../../ports/storage.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { pageByKey } from "../../runtime/paging.ts";
import type { ShardRecord } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { metaJson } from "../checkpoints/files.ts";
import { refreshBranch } from "../lanes/branch.ts";
import { binShard, discardShard, emptyBin, reviewShardLater } from "./upkeep.ts";

function shardView(call: RepoCall, record: ShardRecord): Shard {
  const { folder: _folder, claim: _claim, pin: _pin, secrets: _secrets, ...shard } = record;
  const { default_branch } = call.repo;
  return { target: default_branch, ...shard, clone_url: cloneUrl(call, record), default_branch };
}

export async function deleteShard(call: RepoCall, shard: ShardRecord): Promise<{ slug: string }> {
  const result = await call.commit(async (tx, context) => {
    if (!mayActAs(context.agent, shard.worker)) requireRole(context, "maintainer", "Deleting someone else's shard");
    binShard(tx, shard);
    return { slug: shard.slug };
  });
  await emptyBin(call.engine, call.repo);
  return result;
}

async function freeSlug(state: RepoState, stem: string, task: string): Promise<string> {
  for (let count = 1; ; count++) {
    const slug = `${stem}[${task}${count === 1 ? "" : `-${count}`}]`;
    if (!(await state.db.repos.withSlug(slug))) return slug;
  }
}

async function headFor(call: RepoCall, ask: string): Promise<string | null> {
  const { lane, target, on } = await call.read(async (state) => {
    const facts = await askFacts(state, ask);
    const { id, branch } = await gathererOf(state, facts.lane.id);
    const lane = branch?.parts.length && (await isForLane(state, facts)) ? id : undefined;
    return { lane, target: facts.ask.target, on: await footingOf(state, facts.ask) };
  });
  const { branch } = lane ? await refreshBranch(call.engine, call.repo, lane) : {};
  if (branch?.parts.length) return branch.head;
  // A repo that was restored from its branches alone lacks the commits of Changesets.
  return on && (await call.git.has(on.head)) ? on.head : headOf(call.engine, call.repo, target);
}

/**
 * Returns a new shard's base. Shards borrow objects only from the root, so a nested shard's base is first pinned there.
 */
async function startingPoint(call: RepoCall, ask: string): Promise<Pick<ShardRecord, "base" | "pin">> {
  const { engine, repo, git, shard: parent } = call;
  if (!parent) return { base: await headFor(call, ask), pin: null };
  const base = await withShard(engine, parent, (shard) => shard.readRef(branchRef(repo.default_branch)));
  if (!base) return { base, pin: null };
  const secrets = await withShard(engine, parent, (shard) => secretsInShard(call, shard, parent, [base]));
  if (secrets.length > 0) throw secretFound(secrets, "parent shard");
  const pin = `refs/zz/shards/${engine.newId("pin")}`;
  await git.takeFromShard({
    shardDir: engine.repositories.pathOf(parent.folder),
    base: await headOf(engine, repo, parent.target),
    head: base,
    ref: pin,
  });
  return { base, pin };
}

export const shardHandlers = {
  async shard_create(call, input) {
    const { engine, repo } = call;
    const shard_of = (call.shard ?? repo).slug;
    const { name } = splitSlug(shard_of);
    checkLimit(engine.limits, "nesting", name.split("[").length, "The shard's depth");
    for (;;) {
      const plan = await call.precheck(async (state, context) => {
        const ask = await findAsk(state, input.ask);
        const claim = heldClaim(context, ask).id;
        const task = ask.task ?? ask.id;
        const made = (await state.rows("shards").find("ofTask", task)).find(
          (shard) => shard.claim === claim && shard.shard_of === shard_of,
        );
        return (
          made ?? {
            slug: await freeSlug(state, `${context.agent}/${name}`, task),
            shard_of,
            worker: context.agent,
            ask: ask.id,
            task,
            ...(ask.target && { target: ask.target }),
            claim,
            created_at: timeOf(context.nowMs),
          }
        );
      });
      if ("folder" in plan) return shardView(call, plan);

      const shard: ShardRecord = {
        ...plan,
        ...(await startingPoint(call, plan.ask)),
        folder: await engine.repositories.reserve(plan.slug),
      };
      let result: Shard | undefined;
      try {
        const contents = {
          root: repo,
          base: shard.base,
          meta: metaJson(repo, shard),
          time: new Date(shard.created_at),
        };
        await engine.repositories.createShard(shard.folder, contents);
        result = await call.commit(async (tx) => {
          if (await tx.db.repos.withSlug(shard.slug)) return undefined;
          tx.rows("shards").put(shard);
          reviewShardLater(tx, shard, engine.limits.shard_keep_seconds);
          return shardView(call, shard);
        });
      } catch (error) {
        if (!isOutcomeUnknown(error)) await discardShard(engine, repo, shard);
        throw error;
      }
      if (result) return result;
      await discardShard(engine, repo, shard);
    }
  },

  async shard_list(call, paging) {
    const page = await pageByKey(call, "shards", paging);
    return { ...page, items: page.items.map((shard) => shardView(call, shard)) };
  },
} satisfies SomeHandlers;
