import { branchRef } from "../../../protocol/names.ts";
import type { AddedSecret } from "../../../protocol/nouns/secret.ts";
import { secretFound } from "../../../protocol/rules/secrets.ts";
import type { Published, RefMove } from "../../ports/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import { headOf } from "../repo/git.ts";
import { MIRROR_REFS, mirrorRefsOf } from "../repo/mirror-refs.ts";

/** Keeps only the values that no maintainer has allowed. */
export async function notAllowed<T extends Pick<AddedSecret, "fingerprint">>(call: RepoCall, found: T[]): Promise<T[]> {
  if (found.length === 0) return [];
  const allowed = await call.read((state) => state.rows("allowedSecrets").all());
  const fingerprints = new Set(allowed.map(({ fingerprint }) => fingerprint));
  return found.filter(({ fingerprint }) => !fingerprints.has(fingerprint));
}

/** Where a change comes from. Secrets that are already there don't count as added by the change. */
export interface Origin {
  base: string | null;
  message: string;
  /** By default, the default branch. */
  target?: string;
  /** The commit of the revert that this change revises. */
  revert?: string;
}

/** The commits whose secrets a change may repeat: its base, its target, the default branch, upstream, and what it reverts to. */
export function publishedFor({ engine, git, repo }: RepoCall, origin: Origin): Published {
  const { base, message, revert, target = repo.default_branch } = origin;
  return async () => {
    const [main, head] = [await headOf(engine, repo), await headOf(engine, repo, target)];
    const upstream = await git.readRef(mirrorRefsOf(repo, target).upstream);
    return [base, main, head, upstream, revert, ...(await git.secrets.beforeReverted(message, head))];
  };
}

/** Refuses a push that adds a secret. A push into an empty repo is exempt, since it imports an existing history. */
export async function checkPush(call: RepoCall, updates: readonly RefMove[]): Promise<void> {
  const { git, repo } = call;
  const tips = updates.flatMap(({ to }) => to ?? []);
  const head = await git.readRef(branchRef(repo.default_branch));
  if (!head || tips.length === 0) return;
  const revisions = [...tips, "--not", "--branches", "--tags", "--glob=refs/notes", `--glob=${MIRROR_REFS}*`];
  const published: Published = async () => {
    const origin = { base: head, message: await git.secrets.messagesOf(revisions) };
    return [...(await publishedFor(call, origin)()), ...updates.map(({ from }) => from)];
  };
  const secrets = await notAllowed(call, await git.secrets.inCommits(published, revisions));
  if (secrets.length > 0) throw secretFound(secrets, "push");
}
