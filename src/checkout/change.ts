import { isUtf8 } from "node:buffer";
import { copyFile, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { GitError } from "../git/run.ts";
import { settingsEnvironment } from "../git/settings.ts";
import { type RawName, SUBMODULE_MODE, textOf } from "../git-objects/tree.ts";
import type { FileEdit } from "../protocol/operations/changesets.ts";
import { conflict, quote } from "../protocol/refusal.ts";
import type { Checkout } from "./checkout.ts";
import { configuredFilters } from "./filters.ts";

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

function explainFilter(error: unknown): never {
  if (!(error instanceof GitError && error.stderr.includes("filter"))) throw error;
  throw conflict(
    "filter_failed",
    `A filter of this checkout's failed, so nothing was submitted: ${error.stderr.trim().split("\n").at(-1)}`,
    "See that `git add` works for that file, then submit again.",
  );
}

/**
 * Returns the tree that `git commit` would record after adding the paths `fromDisk`. It works on a copy of the index,
 * because git modifies the index to compute this.
 */
export async function stagedTree(checkout: Checkout, fromDisk: readonly string[] = []): Promise<string> {
  const index = resolve(checkout.root, await checkout.text(["rev-parse", "--git-path", "index"]));
  const folder = await mkdtemp(join(tmpdir(), "zz-index-"));
  try {
    const env = { GIT_INDEX_FILE: join(folder, "index") };
    await copyFile(index, env.GIT_INDEX_FILE).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    if ((await checkout.text(["ls-files", "--unmerged"], { env })) !== "") {
      throw conflict(
        "unmerged_files",
        "This checkout has files with unresolved conflicts.",
        "Resolve those that `git status` lists and `git add` them, then submit again.",
      );
    }
    if (fromDisk.length > 0) {
      // `git add` would refuse a path whose deletion is already committed.
      const changed = ["ls-files", "-z", "--modified", "--others", "--exclude-standard", "--"];
      const { stdout } = await checkout.run([...changed, ...fromDisk.map((path) => `:(literal)${path}`)], { env });
      // Unless a filter is required, git stores a file raw when the filter fails.
      const required = [...(await configuredFilters(checkout))].flatMap(([name, { cleans }]) =>
        cleans ? [[`filter.${name}.required`, "true"] as const] : [],
      );
      const update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
      await checkout
        .run(update, { env: { ...env, ...settingsEnvironment(required) }, input: stdout })
        .catch(explainFilter);
    }
    return await checkout.text(["write-tree"], { env });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function treeOf(checkout: Checkout, commit: string | undefined): Promise<string> {
  return commit ? checkout.text(["rev-parse", `${commit}^{tree}`]) : EMPTY_TREE;
}

/** The messages of the non-merge commits in `base..head`, oldest first. */
export async function messagesBetween(checkout: Checkout, base: string | undefined, head: string): Promise<string[]> {
  const format = ["-z", "--reverse", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%B"];
  const log = await checkout.text(["log", ...format, base ? `${base}..${head}` : head, "--"]);
  return log
    .split("\0")
    .map((message) => message.trim())
    .filter((message) => message !== "");
}

/** A commit that no ref points to. */
export function commitTree(checkout: Checkout, tree: string, parents: string[], message: string): Promise<string> {
  return checkout.text(["commit-tree", "--no-gpg-sign", tree, ...parents.flatMap((id) => ["-p", id])], {
    input: message,
  });
}

async function readBlobs(checkout: Checkout, ids: readonly string[]): Promise<Map<string, Buffer>> {
  const { stdout } = await checkout.run(["cat-file", "--batch"], { input: ids.map((id) => `${id}\n`).join("") });
  const blobs = new Map<string, Buffer>();
  let offset = 0;
  for (const id of ids) {
    const start = stdout.indexOf("\n", offset) + 1;
    const size = Number(stdout.toString("latin1", offset, start).split(" ")[2]);
    if (Number.isNaN(size)) throw conflict("missing_object", `This checkout lacks the blob ${id}.`, "Run `git fsck`.");
    blobs.set(id, stdout.subarray(start, start + size));
    offset = start + size + 1;
  }
  return blobs;
}

function pathFrom(bytes: string): string {
  const name = Buffer.from(bytes, "latin1");
  if (isUtf8(name)) return name.toString();
  throw conflict(
    "path_not_utf8",
    `The name of ${quote(name.toString())} is not UTF-8, so it can't be sent as a file.`,
    "Rename it, or submit it for a task, which goes through git: `zz repo submit ASK`.",
  );
}

interface Change {
  mode: FileEdit["mode"];
  id: string;
  status: string;
  path: RawName;
}

async function changesBetween(checkout: Checkout, before: string, after: string): Promise<Change[]> {
  const options = ["-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none"];
  const raw = (await checkout.run(["diff-tree", ...options, before, after])).stdout.toString("latin1");
  return [...raw.matchAll(/:\d+ (\d+) \w+ (\w+) (\w)\0([^\0]+)\0/g)].map(
    ([, mode, id = "", status = "", path = ""]) => ({ mode: mode as FileEdit["mode"], id, status, path }),
  );
}

/** The regular files that were added or changed between two trees. */
export async function filesWrittenBetween(checkout: Checkout, before: string, after: string): Promise<RawName[]> {
  return (await changesBetween(checkout, before, after))
    .filter(({ mode }) => mode?.startsWith("100"))
    .map(({ path }) => path);
}

export async function submodulesMovedBetween(
  checkout: Checkout,
  before: string,
  after: string,
): Promise<{ path: string; commit: string }[]> {
  return (await changesBetween(checkout, before, after))
    .filter(({ mode }) => mode === SUBMODULE_MODE)
    .map(({ path, id }) => ({ path: textOf(path), commit: id }));
}

/** The edits that turn one tree into another, as whole files with their exact bytes and modes. */
export async function editsBetween(checkout: Checkout, before: string, after: string): Promise<FileEdit[]> {
  const changes = (await changesBetween(checkout, before, after)).map((change) => ({
    ...change,
    path: pathFrom(change.path),
  }));
  const wanted = changes.filter(({ status, mode }) => status !== "D" && mode !== SUBMODULE_MODE).map(({ id }) => id);
  const blobs = await readBlobs(checkout, wanted);
  return changes.map(({ mode, id, status, path }) => {
    if (status === "D") return { path, delete: true };
    if (mode === SUBMODULE_MODE) return { path, mode, content: id };
    return { path, mode, content: blobs.get(id)?.toString("base64"), encoding: "base64" };
  });
}
