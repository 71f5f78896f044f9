import { isFolder } from "../../../git-objects/tree.ts";
import type { Git } from "../../ports/git.ts";

/** A file's text at a commit. It is undefined if there is no such file, and empty if the file is binary or too large. */
export async function textAt(git: Git, commit: string, path: string, mostBytes: number): Promise<string | undefined> {
  const entry = await git.entryAt(commit, path);
  if (!entry || isFolder(entry)) return undefined;
  if (entry.mode === "160000" || ((await git.objectSize(entry.oid)) ?? Infinity) > mostBytes) return "";
  const bytes = await git.readBlob(entry.oid);
  return bytes.includes(0) ? "" : bytes.toString();
}
