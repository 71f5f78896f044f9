import { join, relative } from "node:path";
import type { Readable, Writable } from "node:stream";
import { acceptPlacedObjects } from "../../adapters/git/lfs-local-push.ts";
import { answerProcReceive } from "../../adapters/git/proc-receive.ts";
import type { Decide } from "../../engine/ports/git.ts";
import { agentWriteRefusal } from "../../protocol/agent-mark.ts";
import { limitsFrom } from "../../protocol/limits.ts";
import { missing, unauthenticated } from "../../protocol/refusal.ts";
import { openForge } from "../forge.ts";
import { isInsideAgentRun, realPath } from "./agent-run.ts";

export interface LocalPush {
  home: string;
  gitDir: string;
  /** Who is pushing. */
  email: string | undefined;
  input: Readable;
  output: Writable;
}

/** Answers git's proc-receive hook for a push to a path, by the same rules as a push over HTTP. */
export function answerLocalPush({ home, gitDir, email, input, output }: LocalPush): Promise<void> {
  return answerProcReceive(input, output, async (updates, options) => {
    if (isInsideAgentRun(home)) throw agentWriteRefusal();
    if (!email)
      throw unauthenticated(
        "no_identity",
        "zz can't tell who is pushing.",
        "Run: git config --global user.email ada@example.com",
      );
    const forge = await openForge({ home, daemon: false });
    try {
      const slug = await forge.slugAt(relative(realPath(join(home, "repos")), realPath(gitDir)));
      if (!slug)
        throw missing(
          "repo_not_found",
          `The database in ${home} has no repo at ${gitDir}.`,
          "See the ones that it has with: zz repo list",
        );
      const { decide } = await forge.openGit({ slug, actor: await forge.localActor(email), push: true });
      await acceptPlacedObjects(
        gitDir,
        updates.flatMap(({ to }) => to ?? []),
        limitsFrom(process.env),
      );
      const refused = await (decide as Decide)(updates, options);
      await forge.finish();
      return refused;
    } finally {
      await forge.close();
    }
  });
}
