import type { Client } from "../../client/client.ts";
import { missing, Refusal } from "../../protocol/refusal.ts";
import { shellWord } from "../../terminal/text.ts";
import { wrongUsage } from "../failure.ts";
import { collect } from "../paging.ts";
import { splitCloneUrl, type Target } from "../target.ts";

/** A bare name means the caller's own repo. For a managed agent that has no such repo, it means its account's. */
export async function slugOfName(client: Client, name: string): Promise<string> {
  const { username, account } = await client.call("whoami", {});
  if (username === account) return `${account}/${name}`;
  try {
    return (await client.call("repo_get", { repo: `${username}/${name}` })).slug;
  } catch (error) {
    if (error instanceof Refusal && error.kind === "missing") return `${account}/${name}`;
    throw error;
  }
}

/**
 * A clone URL must name a repo on the server in use. It never selects another server, because ZZ_TOKEN would be sent
 * there.
 */
export function slugOfUrl(target: Target, address: string): string {
  const found = splitCloneUrl(address);
  if (!found) {
    throw wrongUsage(
      "That URL is not the clone URL of a zz repo.",
      "Name a repo by its slug (see `zz repo list`), or bring one in with `zz repo import URL`.",
    );
  }
  if (target.mode === "server" && target.url === found.url) return found.slug;
  throw wrongUsage(
    `That repo is on ${found.url}, and this command goes to ${target.mode === "server" ? target.url : "local mode"}.`,
    `Run \`zz login ${shellWord(found.url)}\`, then name it by its slug: ${shellWord(found.slug)}`,
  );
}

/** Adds a suggestion to "no such repo" if exactly one readable repo has that name. */
export async function suggestRepoWithName(refusal: Refusal, client: Client, name: string): Promise<Refusal> {
  // The first failure is the one worth reporting.
  const readable = await collect(client.list("repo_list", {})).catch(() => []);
  const [only, ...others] = readable.filter((repo) => repo.name === name);
  if (!only || others.length > 0) return refusal;
  const hint = `A bare name means a repo of your own. Did you mean ${shellWord(only.slug)}?`;
  return missing(refusal.code, refusal.message, hint);
}
