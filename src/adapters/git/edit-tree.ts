import type { TreeEdit } from "../../engine/ports/git.ts";
import { checkOid } from "../../git-objects/ids.ts";
import type { GitObject } from "../../git-objects/objects.ts";
import {
  FOLDER_MODE,
  folderOid,
  isFolder,
  type RawName,
  rawName,
  type TreeEntry,
  type TreeSource,
} from "../../git-objects/tree.ts";
import { pathProblem } from "../../protocol/names.ts";
import { malformed, quote } from "../../protocol/refusal.ts";
import { makeObject } from "./encode.ts";

const MODES = ["100644", "100755", "120000", "160000", FOLDER_MODE];

/** The edits at one name, and below it. */
interface Plan {
  /** The path of an edit here or below, for use in error messages. */
  path: string;
  remove?: boolean;
  put?: TreeEntry;
  putsBelow?: string;
  below: Map<RawName, Plan>;
}

function planOf(edits: readonly TreeEdit[]): Plan {
  const root: Plan = { path: "", below: new Map() };
  for (const edit of edits) {
    const { path } = edit;
    const problem = pathProblem(path);
    if (problem) throw malformed("bad_path", `The path ${quote(path)} ${problem}.`, "Give a path such as src/a.ts.");
    let plan = root;
    for (const name of rawName(path).split("/")) {
      if (!("delete" in edit)) plan.putsBelow = path;
      const next = plan.below.get(name) ?? { path, below: new Map() };
      plan.below.set(name, next);
      plan = next;
    }
    plan.path = path;
    if ("delete" in edit) plan.remove = true;
    else if (MODES.includes(edit.mode)) plan.put = { mode: edit.mode, oid: checkOid(edit.oid) };
    else
      throw malformed("bad_mode", `${quote(path)} can't have the mode ${quote(edit.mode)}.`, "Use 100644 or 100755.");
  }
  return root;
}

/** The new trees that these edits make. */
export async function editedTrees(
  source: TreeSource,
  root: string | null,
  edits: readonly TreeEdit[],
): Promise<{ root: GitObject; below: GitObject[] }> {
  const below: GitObject[] = [];

  async function editFolder(oid: string | null, plan: Plan): Promise<GitObject> {
    const tree = await source.readTree(oid);
    const edited = [...plan.below].map(async ([name, next]) => [name, await editEntry(tree.get(name), next)] as const);
    return makeObject("tree", tree.rewrite(new Map(await Promise.all(edited))));
  }

  async function editEntry(existing: TreeEntry | null, plan: Plan): Promise<TreeEntry | null> {
    if (plan.remove && !existing) {
      const message = `${quote(plan.path)} can't be deleted, since it is not there.`;
      throw malformed("no_such_path", message, "Check the path against the base commit.");
    }
    let entry = plan.remove ? null : existing;
    if (entry && !isFolder(entry) && plan.putsBelow !== undefined) {
      const message = `${quote(plan.putsBelow)} can't be written, since one of its folders is a file.`;
      throw malformed("path_under_file", message, "Delete that file in the same change, or choose another path.");
    }
    if (plan.below.size > 0) {
      const folder = await editFolder(folderOid(entry), plan);
      entry = folder.bytes.length === 0 ? null : { mode: FOLDER_MODE, oid: folder.oid };
      if (entry) below.push(folder);
    }
    if (plan.put && isFolder(entry) && (!isFolder(plan.put) || plan.below.size > 0)) {
      const message = `${quote(plan.path)} can't be written, since it is a folder.`;
      throw malformed("path_is_folder", message, "Delete its files in the same change, or choose another path.");
    }
    return plan.put ?? entry;
  }

  return { root: await editFolder(root, planOf(edits)), below };
}
