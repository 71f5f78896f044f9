import { headOf } from "../../engine/core/repo/git.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { lfsGapOf } from "../../protocol/nouns/lfs.ts";
import { lfsGapText, SEND_MISSING_HINT } from "../../protocol/words/lfs.ts";
import type { Problem } from "./problem.ts";

/** Looks for the LFS objects that the head needs. A full check also looks for older versions. */
export async function checkLargeFiles(engine: Engine, repo: RepoRow, full: boolean): Promise<Problem[]> {
  const git = engine.git(repo);
  const head = await headOf(engine, repo);
  const problems: Problem[] = [];
  const atHead = head
    ? await git.largeFiles.lacking(await git.largeFiles.filesIn({ tips: [head], treesOnly: true }))
    : [];
  const needed = lfsGapOf(head ? await git.largeFiles.neededAt(head, atHead) : [], "");
  if (needed) {
    const message = `zz lacks ${lfsGapText(needed)}, without which ${repo.default_branch} can't be checked out.`;
    problems.push({ code: "lfs_object_missing", message, hint: SEND_MISSING_HINT });
  }
  if (!full) return problems;

  const current = new Set(atHead.map(({ blob }) => blob));
  const older = lfsGapOf(
    await git.largeFiles.lacking((await git.largeFiles.allFiles()).filter(({ blob }) => !current.has(blob))),
    "",
  );
  if (older) {
    const message = `zz lacks ${lfsGapText(older)}, in older commits or on other branches.`;
    problems.push({ code: "lfs_history_missing", message, hint: SEND_MISSING_HINT });
  }
  return problems;
}
