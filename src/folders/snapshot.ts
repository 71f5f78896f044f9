import { type RawName, rawName } from "../git-objects/tree.ts";
import { readStaged } from "./agent-repo.ts";
import type { CheckedOut } from "./checkout.ts";
import { type Comparison, type Edits, findEdits } from "./edits.ts";
import type { Baseline } from "./scan.ts";
import { storeEdits } from "./store-edits.ts";

/** The agent's work, committed or not. */
export interface Snapshot extends Pick<Edits, "leftOut" | "ignored"> {
  /** What was checked out, with the agent's edits and nothing else. */
  tree: string;
  /** What the folder was compared with, to find the edits. */
  start: Comparison;
}

/** Stores the agent's work. `copied` are the user's own files, which never land. Throws `UnsubmittableWork`. */
export async function takeSnapshot(
  checkedOut: CheckedOut,
  { baseline, copied }: { baseline: Baseline; copied: readonly string[] },
): Promise<Snapshot> {
  const start = { checkedOut, baseline, staged: await readStaged(checkedOut.work) };
  const edits = await findEdits(start);
  const copies = copied.map(rawName);
  const isCopy = (name: RawName): boolean => copies.some((copy) => name === copy || name.startsWith(`${copy}/`));
  const tree = await storeEdits(checkedOut.work, { ...edits, written: edits.written.filter((name) => !isCopy(name)) });
  return { tree, start, ignored: edits.ignored, leftOut: [...edits.leftOut, ...edits.written.filter(isCopy)] };
}
