import { relative } from "node:path";
import { headOf } from "../../engine/core/repo/git.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { hostedFolder, isIntact, objectPath, objectsIn } from "../../git/lfs/folder.ts";
import { lfsGapOf } from "../../protocol/nouns/lfs.ts";
import { quote } from "../../protocol/refusal.ts";
import { lfsGapText, SEND_MISSING_HINT } from "../../protocol/words/lfs.ts";
import { diskOf, repositoryOf } from "../disk/disk.ts";
import type { Problem } from "./problem.ts";

/** Looks for the LFS objects that the head needs. A full check also looks for older versions, and reads every object. */
export async function checkLargeFiles(engine: Engine, repo: RepoRow, full: boolean): Promise<Problem[]> {
  const git = repositoryOf({ engine, repo });
  const [folder, head] = [hostedFolder(git.dir), await headOf(engine, repo)];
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
  for (const object of await objectsIn(folder)) {
    if (await isIntact(folder, object)) continue;
    const path = relative(diskOf(engine).home.path, objectPath(folder, object.oid));
    problems.push({
      code: "lfs_object_damaged",
      message: `The content of ${quote(path)} does not have the hash that names it.`,
      hint: `Put it back from a backup, or move it aside and send it again. ${SEND_MISSING_HINT}`,
    });
  }
  return problems;
}
