import { runGit } from "../git/run.ts";
import type { RawName } from "../git-objects/tree.ts";

export const SUBMODULE_MODE = "160000";

/** What a tree or an index has at one path. */
export interface Entry {
  mode: string;
  id: string;
}

/** Entries by path. Paths are decoded as Latin-1, which preserves every byte of a name that is not UTF-8. */
export type Entries = ReadonlyMap<RawName, Entry>;

/** Splits the output of a git command that was given `-z`. */
export function records(output: Buffer): RawName[] {
  return output.toString("latin1").split("\0").filter(Boolean);
}

export function joined(items: readonly string[]): Buffer {
  return Buffer.from(items.map((item) => `${item}\0`).join(""), "latin1");
}

export function textOf(name: RawName): string {
  return Buffer.from(name, "latin1").toString();
}

export function pathOnDisk(folder: string, name: RawName): Buffer {
  return Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, "latin1")]);
}

/** Splits a record such as `MODE ID STAGE<tab>PATH` into its fields and its path. */
export function splitRecord(record: string): [fields: string[], name: RawName] {
  const tab = record.indexOf("\t");
  return [record.slice(0, tab).split(" "), record.slice(tab + 1)];
}

/** A line for `git update-index --index-info`. With no entry, it removes the path. */
export function indexLine(name: RawName, { mode, id }: Entry = { mode: "0", id: "0".repeat(40) }): string {
  return `${mode} ${id}\t${name}`;
}

export function isSameEntry(one: Entry | undefined, other: Entry | undefined): boolean {
  return one?.mode === other?.mode && one?.id === other?.id;
}

export async function entriesOf(gitDir: string, tree: string): Promise<Entries> {
  const listing = records((await runGit(["ls-tree", "-r", "-z", tree], { gitDir })).stdout).map(splitRecord);
  return new Map(listing.map(([[mode = "", , id = ""], name]) => [name, { mode, id }]));
}

/** Each path that differs between two trees, with what the second has there. */
export async function changedEntries(
  gitDir: string,
  from: string,
  to: string,
): Promise<Map<RawName, Entry | undefined>> {
  const fields = records((await runGit(["diff-tree", "-r", "-z", "--no-renames", from, to], { gitDir })).stdout);
  const changes = new Map<RawName, Entry | undefined>();
  for (let at = 0; at < fields.length; at += 2) {
    const [, mode = "", , id = "", status] = (fields[at] as string).split(" ");
    changes.set(fields[at + 1] as RawName, status === "D" ? undefined : { mode, id });
  }
  return changes;
}
