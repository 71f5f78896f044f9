import { Command, Option } from "commander";
import { REMOTE } from "../../checkout/checkout.ts";
import { changesetRef } from "../../protocol/names.ts";
import { dim, shellWord } from "../../terminal/text.ts";
import { parseTime } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { mergeGrantText } from "../views/changeset.ts";

async function mergeGrant(
  context: Context,
  changeset: string,
  options: { to?: string; expires?: string; revoke?: boolean },
): Promise<void> {
  const { client, repo } = await context.inRepo();
  if (options.revoke) {
    const revoked = await client.call("merge_grant_revoke", { repo, changeset });
    return context.output.result(revoked, () => [`Revoked the merge grant for ${revoked.id}.`]);
  }
  const { to: agent, expires: expires_at } = options;
  const granted = await client.call("merge_grant_issue", { repo, changeset, agent, expires_at });
  context.output.result(granted, () => [
    `Issued a merge grant for ${granted.id} ${mergeGrantText(granted)}.`,
    dim("Its holder runs, in a checkout that `zz sync` has brought up to date:"),
    dim(`  git fetch ${REMOTE} ${changesetRef(granted.id)}`),
    dim(`  git merge --squash FETCH_HEAD && git commit && git push ${REMOTE} ${shellWord(`HEAD:${granted.target}`)}`),
  ]);
}

export function repoMergeGrantCommand(): Command {
  return new Command("merge-grant")
    .summary("Let one Agent push one Changeset to its target, once")
    .description(
      "Let one Agent push one Changeset to its target, once. The grant counts as your approval, if you could " +
        "give one, and the merge queue leaves the Changeset alone while it is open.",
    )
    .argument("<changeset>", "the Changeset's id, or that of its task or review")
    .option("--to <agent>", "who may push it (default: its author)")
    .option("--expires <time>", "an RFC 3339 time, or a delay such as 2h (default: never)", parseTime)
    .addOption(new Option("--revoke", "take the grant back").conflicts(["to", "expires"]))
    .action(withContext(mergeGrant));
}
