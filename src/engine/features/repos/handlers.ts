import { branchRef, ROOT_LANE } from "../../../protocol/names.ts";
import { rootLane } from "../../../protocol/rules/lanes.ts";
import { timeOf } from "../../../protocol/text.ts";
import { signedIn } from "../../core/repo/admit.ts";
import { headOf, withShard } from "../../core/repo/git.ts";
import { readableRepos, repoView } from "../../core/repo/view.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { saveCheckpoint } from "../checkpoints/jobs.ts";
import { deleteShard } from "../shards/handlers.ts";
import { createHosted } from "./create.ts";

export const repoHandlers = {
  async repo_create(call, { name, description, visibility, default_branch }) {
    const { engine } = call;
    const owner = signedIn(call).username;
    const slug = `${owner}/${name}`;
    const by = { lane: ROOT_LANE, from: owner };
    const named = { slug, default_branch, created_at: timeOf(engine.clock()) };
    const { repo, result } = await createHosted(engine, named, async (tx) => {
      await tx.append([
        rootLane(owner, slug, description),
        { type: "SETTINGS", ...by, description, policy: { visibility } },
        { type: "ROLE", ...by, automatic: true, principal: owner, role: "owner", granted_by: "system" },
      ]);
      return repoView(call, tx.repo, "owner");
    });
    call.effect?.note(result);
    await saveCheckpoint(engine, repo);
    return result;
  },

  repo_list: (call, paging) => readableRepos(call, paging),

  async repo_get(call) {
    const { engine, repo, role, shard } = call;
    const head = await (shard
      ? withShard(engine, shard, (git) => git.readRef(branchRef(repo.default_branch)))
      : headOf(engine, repo));
    const { actor } = call;
    const { byPath } = actor ? await call.read((state) => state.rolesOf(actor.username)) : {};
    const lands_upstream = repo.settings.upstream && (true as const);
    return { ...repoView(call, repo, role, shard), head, lands_upstream, ...(byPath && { path_roles: byPath }) };
  },

  async repo_delete(call) {
    if (call.shard) return deleteShard(call, call.shard);
    const shards = await call.write(async (tx) => {
      const all = [...(await tx.rows("shards").all()), ...(await tx.rows("bin").all())];
      await tx.db.repos.delete(tx.repo.id);
      tx.topics.add("deleted");
      return all;
    });
    // The repo is gone, so no job can finish this. `zz doctor` names any folder that is left.
    const { repositories, onError } = call.engine;
    await call.git.close().catch(onError);
    for (const { folder } of [...shards, call.repo]) await repositories.remove(folder).catch(onError);
    return { slug: call.repo.slug };
  },
} satisfies SomeHandlers;
