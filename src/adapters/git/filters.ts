import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Batch } from "../../engine/ports/git.ts";
import { ASK_FOR_FILTERS, filtersAnswered, pathsToAsk } from "../../git/filter-attribute.ts";
import { runGit } from "../../git/run.ts";
import type { RawName } from "../../git-objects/tree.ts";
import { attributeFilesAbove, writeAttributeFiles } from "./attributes.ts";

interface FilterQuestion {
  gitDir: string;
  batch: Batch;
  tree: string;
  paths: readonly RawName[];
  /** The path prefix for a temporary folder. */
  scratchPrefix: string;
}

/** The filter that a tree's own `.gitattributes` files give each path. Paths with none are left out. No filter runs. */
export async function filtersOf({
  gitDir,
  batch,
  tree,
  paths,
  scratchPrefix,
}: FilterQuestion): Promise<Map<RawName, string>> {
  const files = await attributeFilesAbove(batch, tree, paths);
  const texts = await Promise.all(files.map(({ oid }) => batch.readBlob(oid)));
  // Most repos have no filters, so avoid starting git for them.
  if (!texts.some((text) => text.includes("filter="))) return new Map();
  const scratch = await mkdtemp(scratchPrefix);
  try {
    const cwd = join(scratch, "work");
    await writeAttributeFiles(cwd, files, batch);
    const env = { GIT_WORK_TREE: cwd, GIT_INDEX_FILE: join(scratch, "no-index") };
    const { stdout } = await runGit([...ASK_FOR_FILTERS], { cwd, gitDir, env, input: pathsToAsk(paths) });
    return filtersAnswered(paths, stdout);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
