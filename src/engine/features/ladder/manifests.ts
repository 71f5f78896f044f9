import type { Manifest } from "../../../code/manifests.ts";
import { changedFiles } from "../../../git-objects/changed-paths.ts";
import { textOf } from "../../../git-objects/tree.ts";
import type { CodeReader } from "../../ports/code.ts";
import type { Git } from "../../ports/git.ts";

const LARGEST_MANIFEST_BYTES = 1024 * 1024;

const THIRD_PARTY_PATH = /(?:^|\/)(?:node_modules|vendor|third_party|testdata|fixtures|__fixtures__)\//;

/** The manifests of a commit's own packages, nearest the root first. */
export async function manifestsAt(
  code: CodeReader,
  git: Git,
  head: string,
): Promise<{ file: string; manifest: Manifest }[]> {
  const files = (await changedFiles(git, null, (await git.readCommit(head)).tree))
    .flatMap(({ path, after }) => (after?.mode.startsWith("100") ? [{ file: textOf(path), oid: after.oid }] : []))
    .filter(({ file }) => code.isManifest(file) && !THIRD_PARTY_PATH.test(file))
    .sort((a, b) => a.file.split("/").length - b.file.split("/").length);
  const found = [];
  for (const { file, oid } of files) {
    if (((await git.objectSize(oid)) ?? 0) > LARGEST_MANIFEST_BYTES) continue;
    const manifest = code.readManifest(file, await git.readBlob(oid));
    if (manifest) found.push({ file, manifest });
  }
  return found;
}
