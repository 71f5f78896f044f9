import { isFolder, textOf } from "../../../git-objects/tree.ts";
import { branchRef, META_BRANCH } from "../../../protocol/names.ts";
import { malformed, type Refusal } from "../../../protocol/refusal.ts";
import type { Git } from "../../ports/git.ts";

export const META_REF = branchRef(META_BRANCH);
export const FORMAT_VERSION = 1;

const BYTE_ORDER_MARK = /^\ufeff/;

export const PATHS = {
  meta: "meta.json",
  roles: "roles.json",
  policy: "policy.yaml",
  tripwires: ".zz/tripwires.yaml",
  format: ".zz/format",
  mark: ".zz/checkpoint.json",
  lanes: ".zz/lanes",
  changesets: ".zz/changesets",
  lane: (id: string): string => `.zz/lanes/${id}.json`,
  sealed: (id: string, number: number): string => `.zz/lanes/${id}/${String(number).padStart(6, "0")}.jsonl`,
};

/** The files that an owner may edit by pushing. */
export const SETTINGS_PATHS: readonly string[] = [PATHS.meta, PATHS.roles, PATHS.policy, PATHS.tripwires];

/** Records how much of the history a checkpoint covers. */
export interface Mark {
  seq: number;
  /** The id of the entry at `seq`, which distinguishes this history from another of the same length. */
  entry: string;
  default_branch: string;
  /** The default branch was at or after this commit. */
  head: string | null;
  /** The same for each other target. */
  targets?: [name: string, head: string][];
}

export function badFile(path: string, problem: string): Refusal {
  return malformed(
    "bad_meta_file",
    `${path} on ${META_BRANCH}: ${problem}`,
    "Correct that file, and try again. Nothing was changed.",
  );
}

export function jsonText(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** `place` names the file, or the part of it, that the text is from. */
export function parseJson<T>(place: string, text: string): T {
  try {
    return JSON.parse(text.replace(BYTE_ORDER_MARK, ""));
  } catch (error) {
    throw badFile(place, `it is not JSON: ${(error as Error).message}.`);
  }
}

/** The files of one commit of zz-meta. With no commit, there are none. */
export class MetaFiles {
  readonly #git: Git;
  readonly commit: string | null;

  constructor(git: Git, commit: string | null) {
    this.#git = git;
    this.commit = commit;
  }

  async bytes(path: string): Promise<Buffer | undefined> {
    const entry = this.commit && (await this.#git.entryAt(this.commit, path));
    if (!entry) return undefined;
    if (!entry.mode.startsWith("100")) throw badFile(path, "it must be an ordinary file.");
    return this.#git.readBlob(entry.oid);
  }

  async text(path: string): Promise<string | undefined> {
    return (await this.bytes(path))?.toString().replace(BYTE_ORDER_MARK, "");
  }

  async json<T>(path: string): Promise<T | undefined> {
    const text = await this.text(path);
    return text === undefined ? undefined : parseJson<T>(path, text);
  }

  /** The names of the files in a folder, in order. */
  async list(folder: string): Promise<string[]> {
    const entry = this.commit && (await this.#git.entryAt(this.commit, folder));
    const tree = entry && isFolder(entry) ? await this.#git.readTree(entry.oid) : undefined;
    return [...(tree?.entries() ?? [])].filter(([, child]) => !isFolder(child)).map(([name]) => textOf(name));
  }

  mark(): Promise<Mark | undefined> {
    return this.json<Mark>(PATHS.mark);
  }
}

/** Returns the `seq` of the newest entry that a commit of zz-meta covers. */
export async function seqAt(git: Git, commit: string | null): Promise<number> {
  return (await new MetaFiles(git, commit).mark())?.seq ?? 0;
}
