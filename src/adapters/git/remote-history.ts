import { gitText } from "../../git/run.ts";
import { checkOid } from "../../git-objects/ids.ts";
import type { Repository } from "./repository.ts";

async function lines({ dir }: Repository, args: string[], allow?: number[]): Promise<string[]> {
  return (await gitText(args, { cwd: dir, gitDir: ".", allow })).split("\n").filter(Boolean);
}

function range(tip: string, without: readonly string[]): string[] {
  return ["--ignore-missing", checkOid(tip), "--not", ...without.map(checkOid), "--"];
}

/** The best common ancestors of a commit and a hypothetical merge of the others, newest first. */
export function mergeBases(git: Repository, commit: string, others: readonly string[]): Promise<string[]> {
  return lines(git, ["merge-base", "--all", ...[commit, ...others].map(checkOid)], [1]);
}

/** The newest `limit` first-parent commits of `tip` that no commit in `without` reaches, oldest first. */
export function lineOf(git: Repository, tip: string, without: readonly string[], limit: number): Promise<string[]> {
  return lines(git, ["rev-list", "--first-parent", "--reverse", `--max-count=${limit}`, ...range(tip, without)]);
}

export async function countCommits(git: Repository, tip: string, without: readonly string[]): Promise<number> {
  return Number(await lines(git, ["rev-list", "--count", ...range(tip, without)]));
}
