import type { Changeset, Conflict } from "../nouns/changeset.ts";

const FILES_KEPT = 20;
const SAMPLES_KEPT = 8;
/** Keeping tasks apart also hides whether a file would still conflict, so zz forgets it after this many submissions. */
const SUBMISSIONS_REMEMBERED = 100;

/** A file is presumed to be in every task once it has conflicted this often, and is in this share of the samples. */
const PRESUMED = { conflicts: 2, samples: 3, share: 0.75 };
/** How many conflicts in a row must only have added lines before zz suggests `merge=union`. */
const ADDITIONS_FOR_HINT = 3;

export interface HotFile {
  path: string;
  conflicts: number;
  /** How many of its latest conflicts in a row had both sides only adding lines. */
  additions: number;
  /** How many changes have been submitted since its last conflict. */
  age: number;
}

/** The files of one target that have conflicted lately, the latest first. */
export interface HotFiles {
  target: string;
  files: HotFile[];
  /** The latest changes whose tasks named no file, and which of the hot files each changed. */
  recent: { changeset: string; files: string[] }[];
}

function onlyAdds({ kind, hunks }: Conflict): boolean {
  return kind === "content" && hunks.length > 0 && hunks.every(({ base }) => base === "");
}

export function afterConflicts(hot: HotFiles, conflicts: readonly Conflict[]): HotFiles {
  const byPath = new Map(conflicts.slice(0, FILES_KEPT).map((conflict) => [conflict.path, conflict]));
  const again = [...byPath].map(([path, conflict]): HotFile => {
    const { conflicts = 0, additions = 0 } = hot.files.find((file) => file.path === path) ?? {};
    return { path, conflicts: conflicts + 1, additions: onlyAdds(conflict) ? additions + 1 : 0, age: 0 };
  });
  return { ...hot, files: [...again, ...hot.files.filter(({ path }) => !byPath.has(path))].slice(0, FILES_KEPT) };
}

export function afterSubmission(hot: HotFiles): HotFiles {
  const aged = hot.files.map((file) => ({ ...file, age: file.age + 1 }));
  return { ...hot, files: aged.filter(({ age }) => age < SUBMISSIONS_REMEMBERED) };
}

export function withSample(hot: HotFiles, { id, write_set }: Pick<Changeset, "id" | "write_set">): HotFiles {
  const files = hot.files.map(({ path }) => path).filter((path) => write_set.includes(path));
  const others = hot.recent.filter(({ changeset }) => changeset !== id);
  return { ...hot, recent: [...others, { changeset: id, files }].slice(-SAMPLES_KEPT) };
}

/** The files that keep conflicting, and that nearly every task changes without saying so. */
export function presumedFiles({ files, recent }: HotFiles): string[] {
  if (recent.length < PRESUMED.samples) return [];
  const shareOf = (path: string): number =>
    recent.filter((sample) => sample.files.includes(path)).length / recent.length;
  return files.flatMap(({ path, conflicts }) =>
    conflicts >= PRESUMED.conflicts && shareOf(path) >= PRESUMED.share ? path : [],
  );
}

/** The files whose conflicts git could settle by keeping both sides' lines. */
export function unionFiles({ files }: HotFiles): HotFile[] {
  return files.filter(({ additions }) => additions >= ADDITIONS_FOR_HINT);
}
