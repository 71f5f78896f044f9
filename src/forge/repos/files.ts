import { isUtf8 } from "node:buffer";
import type { Repository } from "../../git/repository.ts";
import { checkLimit } from "../../protocol/limits.ts";
import { branchRef } from "../../protocol/names.ts";
import type { Output, Parsed } from "../../protocol/operations/registry.ts";
import { malformed, missing, quote } from "../../protocol/refusal.ts";
import { shortCommit } from "../../protocol/words/plain.ts";
import type { RepoCall, SomeHandlers } from "../call.ts";
import { findChangeset } from "../lookup.ts";
import { withShard } from "../shards/handlers.ts";

/** Works on the objects of the shard that the call names, or else of its repo. */
export function withGit<T>(call: RepoCall, work: (git: Repository) => Promise<T>): Promise<T> {
  return call.shard ? withShard(call.core, call.shard, work) : work(call.git);
}

export function headIn(call: RepoCall, git: Repository): Promise<string | null> {
  return git.readRef(branchRef(call.repo.default_branch));
}

export async function commitNamed(
  call: RepoCall,
  git: Repository,
  { commit, changeset }: { commit?: string; changeset?: string },
): Promise<string> {
  if (commit && changeset)
    throw malformed("invalid_input", "Both commit and changeset were given.", "Give one of them.");
  if (changeset) return (await call.read((state) => findChangeset(state, changeset))).head;
  const found = await (commit ? git.resolveCommit(commit) : headIn(call, git));
  if (found) return found;
  throw missing(
    "commit_not_found",
    `${call.repo.slug} has no commit ${commit ?? "yet"}.`,
    "See its head with: zz repo show",
  );
}

async function readFile(call: RepoCall, git: Repository, input: Parsed<"file_read">): Promise<Output<"file_read">> {
  const { path } = input;
  const commit = await commitNamed(call, git, input);
  const entry = await git.entryAt(commit, path);
  if (!entry || entry.mode === "40000") {
    throw missing(
      "file_not_found",
      `There is no file ${quote(path)} at ${shortCommit(commit)}.`,
      "Give a file's path from the repo's root.",
    );
  }
  const file = { path, commit, mode: entry.mode, blob: entry.oid };
  if (entry.mode === "160000") return { ...file, content: entry.oid, encoding: "utf8" };
  const bytes = await git.readBlob(entry.oid);
  checkLimit(call.core.limits, "body_bytes", bytes.length, `The file ${quote(path)}`);
  const encoding = isUtf8(bytes) && !bytes.includes(0) ? "utf8" : "base64";
  return { ...file, content: bytes.toString(encoding), encoding };
}

export const fileHandlers = {
  file_read: (call, input) => withGit(call, (git) => readFile(call, git, input)),
} satisfies SomeHandlers;
