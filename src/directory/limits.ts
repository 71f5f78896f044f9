import { mayRead } from "../engine/core/repo/view.ts";
import type { Session } from "../engine/ports/storage.ts";
import type { Role } from "../protocol/nouns/role.ts";
import { malformed } from "../protocol/refusal.ts";
import { noSuchRepo } from "../protocol/rules/access.ts";
import type { TokenLimits } from "../protocol/rules/token-limits.ts";

/** Resolves the limits for a new token of `agent`. A repo that the agent can't read is reported as not found. */
export async function limitsFor(
  db: Session,
  agent: string,
  { repos: slugs, max_role }: { repos?: string[]; max_role?: Role },
): Promise<TokenLimits | undefined> {
  if (!slugs) return max_role && { max_role };
  const repos = new Map<string, string>();
  for (const slug of slugs) {
    const found = await db.repos.withSlug(slug);
    if (!found || !(await mayRead(db, found.repo, { username: agent }))) throw noSuchRepo(slug);
    if (found.shard)
      throw malformed("invalid_input", `${slug} is a shard.`, `Name its repo, ${found.repo.slug}, which covers it.`);
    repos.set(found.repo.id, found.repo.slug);
  }
  return { repos: [...repos].map(([id, slug]) => ({ id, slug })), ...(max_role && { max_role }) };
}
