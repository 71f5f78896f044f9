import { accountOf, splitSlug } from "../../../protocol/names.ts";
import type { Repo } from "../../../protocol/nouns/repo.ts";
import type { Role } from "../../../protocol/nouns/role.ts";
import type { Page } from "../../../protocol/operations/define.ts";
import { capRole, covers } from "../../../protocol/rules/token-limits.ts";
import type { RepoReader, Watcher } from "../../ports/directory.ts";
import type { Session } from "../../ports/storage.ts";
import type { Actor, Call } from "../../runtime/call.ts";
import { boundsOf, namePage, type Paging, pageFrom } from "../../runtime/paging.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { ShardRecord } from "../../schema/working-tables.ts";
import { roleIn } from "../../store/repo-state.ts";

export function readerOf(actor: Actor | null): RepoReader {
  return { account: accountOf(actor?.username ?? ""), only: actor?.limits?.repos?.map(({ id }) => id) };
}

export function cloneUrl({ engine, baseUrl }: Call, { slug, folder }: { slug: string; folder: string }): string {
  return baseUrl ? `${baseUrl}/${encodeURI(slug)}.git` : engine.repositories.pathOf(folder);
}

export function repoView(call: Call, repo: RepoRow, role: Role | null, shard?: ShardRecord): Repo {
  const { slug, created_at } = shard ?? repo;
  return {
    slug,
    ...splitSlug(slug),
    description: repo.settings.description,
    visibility: repo.settings.policy.visibility,
    default_branch: repo.default_branch,
    clone_url: cloneUrl(call, shard ?? repo),
    created_at,
    role,
    ...(shard && { shard_of: shard.shard_of }),
  };
}

/** A page of the repos that the caller can read, or of those among them that an Agent watches. */
export function readableRepos(call: Call, paging: Paging, watchedBy?: Watcher): Promise<Page<Repo>> {
  const { actor, engine } = call;
  return engine.store.storage.read(async (db) => {
    const rows = await db.repos.readableBy(readerOf(actor), namePage(paging), watchedBy);
    const page = pageFrom(rows, boundsOf(call, paging.limit), ({ slug }) => slug.toLowerCase());
    const items = [];
    for (const repo of page.items) {
      const role = actor && capRole(actor.limits, await roleIn(db, repo, actor.username));
      items.push(repoView(call, repo, role));
    }
    return { ...page, items };
  });
}

export function isPublic(repo: RepoRow): boolean {
  return repo.settings.policy.visibility === "public";
}

export type Reader = Pick<Actor, "username" | "limits"> | null;

export async function mayRead(db: Session, repo: RepoRow, reader: Reader): Promise<boolean> {
  if (!covers(reader?.limits, repo.id)) return false;
  return isPublic(repo) || (reader !== null && (await roleIn(db, repo, reader.username)) !== null);
}
