import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { RawName } from "../git-objects/tree.ts";
import type { Edits } from "./edits.ts";
import { indexLine, joined, textOf } from "./entries.ts";
import { pathsText, UnsubmittableWork } from "./unsubmittable.ts";
import { copyIndex, editIndex, filtersOf, type WorkTree } from "./work-tree.ts";

/** Matches git's errors for a full or unwritable disk. Any other failure to add a file is caused by that file. */
const DISK_TROUBLE =
  /No space left|Disk quota|Read-only file system|insufficient permission|unable to (?:write|create)/i;

/** A file under a filter must never be stored as it is: that could publish what the filter would have encrypted. */
async function checkFilters(work: WorkTree, written: RawName[]): Promise<void> {
  for (const [name, filter] of await filtersOf(work, written)) {
    const why = work.filters.whyRefused(textOf(filter));
    if (why) throw new UnsubmittableWork(`${pathsText([name])} can't be stored: ${why}.`);
  }
}

async function addFiles(work: WorkTree, index: string, written: RawName[]): Promise<void> {
  if (written.length === 0) return;
  const adding = ["update-index", "--add", "--replace", "-z", "--stdin"];
  const { code, stderr } = await work.git(adding, {
    index,
    input: joined(written),
    config: work.filters.required,
    allow: [128],
  });
  // Git skips a path that it won't accept and still exits with 0, so check its standard error too.
  const problem = stderr.match(code === 0 ? /^Ignoring path .*/m : /^(?:error: open|error: Invalid|fatal: ).*/m)?.[0];
  if (code === 0 && !problem) return;
  if (!problem || DISK_TROUBLE.test(stderr)) throw new Error(`git update-index failed: ${stderr.trim()}`);
  const isFilter = /clean filter '.*' failed/.test(problem);
  const why = isFilter ? " A filter runs in the sandbox, without the user's keys." : "";
  throw new UnsubmittableWork(
    `Git can't store one of the agent's files: ${problem.replace(/^\w+: /, "").slice(0, 300)}.${why}`,
  );
}

/** Applies the edits to the checked-out tree, and returns the new tree's id. */
export async function storeEdits(work: WorkTree, { written, removed, entries }: Edits): Promise<string> {
  await checkFilters(work, written);
  const index = join(work.scratch, "change-index");
  await rm(`${index}.lock`, { force: true });
  await copyIndex(work.index, index);
  await editIndex(
    work,
    index,
    removed.map((name) => indexLine(name)),
  );
  // Reloading the index clears its cached file times. Otherwise git would skip a file whose time and size are
  // unchanged, even though its attributes have changed.
  await work.git(["read-tree", (await work.git(["write-tree"], { index })).stdout.toString().trim()], { index });
  await addFiles(work, index, written);
  for (const [name, { mode, id }] of entries) {
    if (id) await editIndex(work, index, [indexLine(name, { mode, id })]);
    else {
      const chmod = `--chmod=${mode === "100755" ? "+" : "-"}x`;
      await work.git(["update-index", chmod, "-z", "--stdin"], {
        index,
        input: joined([name]),
        config: work.filters.required,
      });
    }
  }
  return (await work.git(["write-tree"], { index })).stdout.toString().trim();
}
