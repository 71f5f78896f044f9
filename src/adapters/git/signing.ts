import { gitText, OWN_SETTINGS } from "../../git/run.ts";
import type { NewCommit } from "../../git-objects/objects.ts";
import { conflict } from "../../protocol/refusal.ts";

/** Long enough for someone to touch a key, or to type its passphrase into their agent's window. */
const SIGNING_MS = 120_000;

/**
 * Signs a commit as `git commit` would for the user who runs zz, if `commit.gpgSign` is on. The committer is then that user,
 * since a host calls a signature verified only if the key is the committer's.
 */
export async function signIfAsked(
  dir: string,
  commit: NewCommit & { oid: string },
  signal: AbortSignal,
): Promise<string> {
  const asUser = { cwd: dir, gitDir: ".", asUser: true };
  if ((await gitText(["config", "--type=bool", "--default=false", "commit.gpgSign"], asUser)) !== "true")
    return commit.oid;
  const { tree, parents, author, message } = commit;
  const args = [...OWN_SETTINGS, "commit-tree", "-S", ...parents.flatMap((parent) => ["-p", parent]), tree];
  const env = { GIT_AUTHOR_NAME: author.name, GIT_AUTHOR_EMAIL: author.email };
  const late = AbortSignal.timeout(SIGNING_MS);
  const limit = AbortSignal.any([signal, late]);
  return gitText(args, { ...asUser, env, input: message, signal: limit }).catch((error: Error) => {
    signal.throwIfAborted();
    throw conflict(
      "signing_failed",
      `commit.gpgSign is on, and git could not sign a commit. ${late.aborted ? "It waited too long." : error.message}`,
      "See that `git commit -S` works with no prompt where zz runs, by the global settings alone.",
    );
  });
}
