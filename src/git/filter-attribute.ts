import type { RawName } from "../git-objects/tree.ts";

export const ASK_FOR_FILTERS: readonly string[] = ["check-attr", "--stdin", "-z", "filter"];

/** What `git check-attr` says where the attribute names no filter. */
const NO_FILTER = ["unspecified", "unset", "set", ""];

/** The input for `ASK_FOR_FILTERS`. */
export function pathsToAsk(paths: readonly RawName[]): Buffer {
  return Buffer.from(paths.map((path) => `./${path}\0`).join(""), "latin1");
}

/** Reads git's answer to `ASK_FOR_FILTERS`. Paths with no filter are left out. */
export function filtersAnswered(paths: readonly RawName[], answer: Buffer): Map<RawName, string> {
  const fields = answer.toString().split("\0");
  const filters = paths.map((path, index) => [path, fields[index * 3 + 2] ?? ""] as const);
  return new Map(filters.filter(([, filter]) => !NO_FILTER.includes(filter)));
}
