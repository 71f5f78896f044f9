import { applyPatch, parsePatch, type StructuredPatch } from "diff";
import { parsePointer } from "../../../git-objects/lfs-pointers.ts";
import { utf8Text } from "../../../git-objects/text.ts";
import { isRegularFile } from "../../../git-objects/tree.ts";
import { changesetRef, pathProblem } from "../../../protocol/names.ts";
import type { CascadeRecord } from "../../../protocol/nouns/cascade.ts";
import { type Proposal, pathsOf } from "../../../protocol/nouns/changeset.ts";
import { malformed, Refusal } from "../../../protocol/refusal.ts";
import { titleOf } from "../../../protocol/text.ts";
import { type VettedTree, vetTree } from "../../core/changesets/vetting.ts";
import { headOf } from "../../core/repo/git.ts";
import { signatureOf, ZZ_SIGNATURE } from "../../core/repo/signature.ts";
import type { Batch, Git, TreeEdit } from "../../ports/git.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";

/** Matches the parts of a git patch that a plain unified diff can't express. */
const BEYOND_TEXT = /^(?:rename from|copy from|old mode|new file mode (?!100644)|Binary files|GIT binary patch)/m;

function pathIn(name: string | undefined): string | null {
  return name === undefined || name === "/dev/null" ? null : name.replace(/^[ab]\//, "");
}

/** Parses a patch into its files. Refuses text that is not a diff, and paths that lead outside the repo. */
export function readPatch(patch: string): StructuredPatch[] {
  const bad = (why: string): Refusal => malformed("bad_patch", `The patch ${why}.`, "Make one with: git diff");
  let files: StructuredPatch[];
  try {
    files = parsePatch(patch).filter(({ hunks }) => hunks.length > 0);
  } catch (error) {
    throw bad(`is not a unified diff: ${titleOf((error as Error).message)}`);
  }
  if (files.length === 0) throw bad("changes no lines of any file");
  for (const { oldFileName, newFileName } of files) {
    const problem = pathProblem(pathIn(newFileName) ?? pathIn(oldFileName) ?? "");
    if (problem) throw bad(`has a path that ${problem}`);
  }
  return files;
}

/** A patch to a larger file counts as one that doesn't apply, so an Agent makes the change. */
const LARGEST_PATCHED_BYTES = 32 * 1024 * 1024;

async function editOf(git: Git, batch: Batch, base: string, file: StructuredPatch): Promise<TreeEdit | undefined> {
  const [from, to] = [pathIn(file.oldFileName), pathIn(file.newFileName)];
  const path = (to ?? from) as string;
  const old = await git.entryAt(base, path);
  if (from === null ? old : !isRegularFile(old)) return undefined;
  if (old && ((await git.objectSize(old.oid)) ?? 0) > LARGEST_PATCHED_BYTES) return undefined;
  const bytes = old ? await git.readBlob(old.oid) : Buffer.alloc(0);
  // A patch applies to a file's content, so it can't apply to an LFS pointer.
  const before = parsePointer(bytes) ? undefined : utf8Text(bytes);
  const text = before !== undefined && applyPatch(before, file);
  if (text === false) return undefined;
  if (to === null) return text === "" ? { path, delete: true } : undefined;
  return { path, mode: old?.mode ?? "100644", oid: batch.blob(Buffer.from(text)) };
}

/**
 * Applies a patch to the head's tree in memory. Returns undefined unless it all applies and the result passes vetting.
 */
export async function tryPatch(
  engine: Engine,
  repo: RepoRow,
  patch: string,
): Promise<(VettedTree & { batch: Batch; base: string }) | undefined> {
  const [git, base, files] = [engine.git(repo), await headOf(engine, repo), readPatch(patch)];
  if (!base || BEYOND_TEXT.test(patch) || (patch.match(/^diff --git /gm)?.length ?? 0) > files.length) return undefined;
  const batch = git.batch();
  const edits = new Map<string, TreeEdit>();
  for (const file of files) {
    const edit = await editOf(git, batch, base, file);
    if (!edit || edits.has(edit.path)) return undefined;
    edits.set(edit.path, edit);
  }
  try {
    const before = await batch.treeOf(base);
    const tree = await batch.editTree(before, [...edits.values()]);
    const vetted = await vetTree({ git, batch, before, tree, limits: engine.limits, wasFiltered: () => false });
    return { batch, base, ...vetted };
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Stores the cascade's patch in a dependent as a commit, if it applies there. */
export async function draftOf(
  engine: Engine,
  repo: RepoRow,
  { patch, description, from }: CascadeRecord,
): Promise<Omit<Proposal, "task"> | undefined> {
  const applied = patch && (await tryPatch(engine, repo, patch));
  if (!applied) return undefined;
  const { batch, base, tree, storeLfsObjects } = applied;
  await storeLfsObjects();
  const message = `${titleOf(description)}\n`;
  const signed = { author: signatureOf(from), committer: ZZ_SIGNATURE, time: new Date(engine.clock()) };
  const head = batch.commit({ tree, parents: [base], message, ...signed });
  const files = await batch.changedPaths(await batch.treeOf(base), tree);
  const id = engine.newId("cs");
  await engine.git(repo).store(batch, [{ ref: changesetRef(id), to: head }]);
  return {
    id,
    base,
    head,
    message,
    files,
    write_set: pathsOf(files),
    read_set: [],
    topics: [],
    revises: null,
    shard: null,
  };
}
