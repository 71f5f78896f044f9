import { conflict } from "../protocol/refusal.ts";
import { firstLine } from "../protocol/text.ts";
import { shortCommit } from "../protocol/words/plain.ts";
import { type Checkout, currentBranch } from "./checkout.ts";
/** One commit that is to be a change of its own. */
export interface Piece {
  commit: string;
  tree: string;
  message: string;
}

/** The commits of `base..HEAD`, oldest first. Refuses a merge, whose change can't be told apart from its other side's. */
export async function piecesAbove(checkout: Checkout, base: string | undefined): Promise<Piece[]> {
  const format = ["-z", "--reverse", "--no-show-signature", "--encoding=UTF-8", "--format=%H %T %P%n%B"];
  const log = await checkout.text(["log", ...format, base ? `${base}..HEAD` : "HEAD", "--"]);
  return log.split("\0").flatMap((record): Piece | [] => {
    const [commit, tree = "", ...parents] = firstLine(record).trim().split(" ");
    if (!commit) return [];
    if (parents.length <= 1) return { commit, tree, message: record.slice(record.indexOf("\n") + 1).trim() };
    throw conflict(
      "merge_in_stack",
      `${shortCommit(commit)} is a merge, and a stack is a plain line of commits.`,
      "Rebase your commits onto the target, or submit them as one change, without --stack.",
    );
  });
}

/** Git keeps a branch's settings with it when it is renamed, and drops them when it is deleted. */
async function settingOf(checkout: Checkout): Promise<string> {
  const branch = await currentBranch(checkout);
  return branch ? `branch.${branch}.zzStack` : "zz.stack";
}

/** The Changesets that the current branch's commits were last submitted as. */
export async function rememberedStack(checkout: Checkout): Promise<string[]> {
  return (await checkout.text(["config", "--local", await settingOf(checkout)], { allow: [1] })).match(/\S+/g) ?? [];
}

export async function rememberStack(checkout: Checkout, ids: readonly string[]): Promise<void> {
  await checkout.text(["config", "--local", "--replace-all", await settingOf(checkout), ids.join(" ")]);
}
