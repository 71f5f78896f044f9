import { parsePointer } from "../../../git-objects/lfs-pointers.ts";
import { utf8Text } from "../../../git-objects/text.ts";
import { checkLimit } from "../../../protocol/limits.ts";
import { branchRef } from "../../../protocol/names.ts";
import type { Output, Parsed } from "../../../protocol/operations/registry.ts";
import { malformed, missing, quote } from "../../../protocol/refusal.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import { checkMayReadShard } from "../../core/changesets/shard-secrets.ts";
import { withShard } from "../../core/repo/git.ts";
import { findChangeset } from "../../core/repo/lookup.ts";
import type { Git } from "../../ports/git.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";

/** Works on the objects of the shard that the call names, or else of its repo. */
export function withGit<T>(call: RepoCall, work: (git: Git) => Promise<T>): Promise<T> {
  const { engine, shard } = call;
  if (!shard) return work(call.git);
  return withShard(engine, shard, (git) => checkMayReadShard(call, git, shard).then(() => work(git)));
}

export function headIn(call: RepoCall, git: Git): Promise<string | null> {
  return git.readRef(branchRef(call.repo.default_branch));
}

export async function commitNamed(
  call: RepoCall,
  git: Git,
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

async function readFile(call: RepoCall, git: Git, input: Parsed<"file_read">): Promise<Output<"file_read">> {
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
  checkLimit(call.engine.limits, "body_bytes", (await git.objectSize(entry.oid)) ?? 0, `The file ${quote(path)}`);
  const bytes = await git.readBlob(entry.oid);
  const encoding = !bytes.includes(0) && utf8Text(bytes) !== undefined ? "utf8" : "base64";
  const lfs = parsePointer(bytes);
  return { ...file, content: bytes.toString(encoding), encoding, ...(lfs && { lfs }) };
}

export const fileHandlers = {
  file_read: (call, input) => withGit(call, (git) => readFile(call, git, input)),
} satisfies SomeHandlers;
