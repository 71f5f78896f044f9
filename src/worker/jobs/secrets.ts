import { beforeReverted, secretsInTree } from "../../adapters/git/added-secrets.ts";
import { Repository } from "../../adapters/git/repository.ts";
import type { TreeEdit } from "../../engine/ports/git.ts";
import type { Merged } from "../../folders/conflicts.ts";
import { rawName } from "../../git-objects/tree.ts";
import type { AddedSecret } from "../../protocol/nouns/secret.ts";
import { quote, Refusal } from "../../protocol/refusal.ts";
import { SECRET_FOUND } from "../../protocol/rules/secrets.ts";
import { some } from "../../protocol/text.ts";
import type { Job } from "./job.ts";

export function isSecretFound(error: unknown): error is Refusal & { code: typeof SECRET_FOUND } {
  return error instanceof Refusal && error.code === SECRET_FOUND;
}

async function inStore<T>({ folder }: Job, work: (git: Repository) => Promise<T>): Promise<T> {
  const git = new Repository(folder.store.gitDir);
  try {
    return await work(git);
  } finally {
    await git.close();
  }
}

/**
 * Returns the secrets that a tree would add. This must run before any push, since only this machine knows the secrets
 * that the run was given.
 */
export async function addedSecrets(
  job: Job,
  base: string | null,
  tree: string,
  message = async (): Promise<string> => "",
): Promise<AddedSecret[]> {
  const { folder, brief, actor, ref } = job;
  const found = await inStore(job, async (git) => {
    // Values in the draft don't count, since it is already published. It may be a revert, or upstream's side of a
    // mirror's conflict.
    const published = async () => [base, brief.draft?.head, ...(await beforeReverted(git, await message(), base))];
    const batch = git.batch();
    return secretsInTree({ git, published, find: folder.secrets.find }, batch, await folder.treeOf(base), tree);
  });
  if (found.length === 0) return [];
  const allowed = new Set<string>();
  await job.withRetries(async () => {
    for await (const { fingerprint } of actor.client.list("secret_list", { repo: ref.repo })) allowed.add(fingerprint);
  });
  return found.filter(({ fingerprint }) => !allowed.has(fingerprint));
}

/**
 * Returns the tree without the agent's edits to any file that has a secret. Undefined if that leaves nothing to keep.
 */
export async function withoutSecrets(
  job: Job,
  base: string | null,
  tree: string,
  merged: Merged | undefined,
): Promise<string | undefined> {
  const paths = [...new Set((await addedSecrets(job, base, tree)).map(({ path }) => path))];
  if (paths.length === 0) return tree;
  job.logNote(`These have a secret, so the edits to them are not kept: ${some(paths.map(quote))}`);
  // Undoing the edits could bring conflict markers back, so keep no draft.
  if (merged && merged.stages.length > 0) return undefined;
  const { entries, tree: start } = job.folder.contents;
  const edits = paths.map((path): TreeEdit => {
    const before = entries.get(rawName(path));
    return before ? { path, mode: before.mode, oid: before.id } : { path, delete: true };
  });
  return inStore(job, async (git) => {
    const batch = git.batch();
    const edited = await batch.editTree(tree, edits);
    if (edited === start) return undefined;
    await git.store(batch);
    return edited;
  });
}
