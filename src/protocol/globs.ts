import { expand } from "brace-expansion";
import ignore from "ignore";
import { LRUCache } from "lru-cache";
import picomatch from "picomatch/posix.js";

// A pattern can often be read in two ways, and which is safe depends on its use. A guard that matches too little lets a
// change through unchecked, so guards are read widely. A grant that matches too much gives away rights, so grants are
// read narrowly. An exclusion (`!pattern`) is read the opposite way from its list.

/** Returns the paths that match. */
type Filter = (paths: readonly string[]) => string[];

/** How many patterns the braces of one may stand for. */
export const MOST_ALTERNATIVES = 256;

const GITIGNORE = { ignorecase: false, allowRelativePaths: true };
/** Dot files, and names with a line break in them, match like any other. */
const GLOB = { dot: true, flags: "s" };

const CACHED_CHARACTERS = 1024 * 1024;

/** Caches compiled patterns, since the queue tests the same few on every change. */
function memoized(compile: (pattern: string) => Filter): (pattern: string) => Filter {
  const compiled = new LRUCache<string, Filter>({
    max: 2_000,
    maxSize: CACHED_CHARACTERS,
    sizeCalculation: (_filter, pattern) => pattern.length + 1,
    memoMethod: (pattern) => compile(pattern),
  });
  return (pattern) => compiled.memo(pattern);
}

export function isExclusion(pattern: string): boolean {
  return pattern.startsWith("!") && pattern.length > 1;
}

/**
 * Expands a pattern's braces. It returns at most one more than `MOST_ALTERNATIVES`, so that a caller can detect too
 * many.
 */
export function alternativesOf(pattern: string): string[] {
  return pattern.includes("{") ? expand(pattern, { max: MOST_ALTERNATIVES + 1 }) : [pattern];
}

function anyOf(filters: readonly Filter[]): Filter {
  return (paths) => {
    const matched = new Set(filters.flatMap((filter) => filter(paths)));
    return paths.filter((path) => matched.has(path));
  };
}

export function without(paths: readonly string[], unwanted: readonly string[]): string[] {
  const gone = new Set(unwanted);
  return paths.filter((path) => !gone.has(path));
}

function gitignoreOf(lines: string[]): Filter {
  const rules = ignore(GITIGNORE).add(lines);
  return (paths) => {
    // An instance remembers every path that it has seen, so only the compiled rules are kept between calls.
    const matcher = ignore(GITIGNORE).add(rules);
    return paths.filter((path) => path !== "" && matcher.ignores(path));
  };
}

/** Matches as one line of .gitignore would, after braces are expanded. A leading `#` is literal, not a comment. */
export const asGitignore = memoized((pattern) =>
  gitignoreOf(alternativesOf(pattern).map((line) => line.replace(/^[#!]/, "\\$&"))),
);

function globsOf(...globs: string[]): Filter {
  const matches = picomatch(globs, GLOB);
  return (paths) => paths.filter((path) => matches(path));
}

const asGlob = memoized(globsOf);

/** Whether a pattern such as `release/*` names a branch. As on other hosts, `*` stops at a slash and `**` does not. */
export function matchesBranch(pattern: string, branch: string): boolean {
  return pattern === branch || asGlob(pattern)([branch]).length > 0;
}

/** The pattern without the `/` or `./` before it and the `/` after it. */
function nameIn(pattern: string): string {
  return pattern.replace(/^(?:\.?\/)+|\/+$/g, "");
}

/** Many CI services read `src/**.js` as every such file below `src`. */
function globOf(name: string, atAnyDepth: boolean): string {
  return (atAnyDepth ? "**/" : "") + name.replace(/(?<=^|\/)\*\*(?=[^/*])/g, "**/*");
}

function isBareName(pattern: string): boolean {
  return !/^\.?\//.test(pattern) && !nameIn(pattern).includes("/");
}

/** The file or folder that is called exactly this. Folders such as `app/[id]` have names that look like globs. */
function asName(name: string): Filter {
  const folder = `${name.replace(/\/\*\*$/, "")}/`;
  return (paths) => (name === "" || name === "." ? [...paths] : paths.filter((path) => `${path}/`.startsWith(folder)));
}

/** Matches whatever a pattern could mean: as a line of .gitignore, as a shell's glob, or as a literal name. */
const widely = memoized((pattern) => {
  const name = nameIn(pattern);
  if (name === "") return asName(name);
  const glob = globOf(name, isBareName(pattern));
  const escaped = glob.replace(/[[\]()]/g, "\\$&");
  const globs = new Set([pattern, glob, `${glob}/**`, escaped, `${escaped}/**`]);
  return anyOf([asGitignore(pattern), globsOf(...globs), asName(name)]);
});

/**
 * Matches what an exclusion removes from a guard. A bare name matches only at the root, and `docs/*` does not match the
 * subfolders of `docs`.
 */
const asGuardExclusion = memoized((pattern) => {
  const name = nameIn(pattern);
  if (name === "") return asName(name);
  const glob = globOf(name, isBareName(pattern) && name.includes("*"));
  return anyOf([name.endsWith("*") ? globsOf(glob) : globsOf(glob, `${glob}/**`), asName(name)]);
});

/**
 * Matches from the root only, and treats brackets literally. If the last segment has a wildcard, it matches files but
 * not folders.
 */
const narrowly = memoized((pattern) =>
  anyOf(
    alternativesOf(pattern).map((alternative) => {
      const line = `/${alternative.replace(/^\.?\//, "")}`.replace(/\\.|\[/gs, (text) => (text === "[" ? "\\[" : text));
      return gitignoreOf(/[*?][^/]*$/.test(line) ? [line, "!*/"] : [line]);
    }),
  ),
);

/** What the patterns match, less what any exclusion does. With only exclusions, that is every other path. */
function lessExclusions(
  patterns: readonly string[],
  paths: readonly string[],
  including: (pattern: string) => Filter,
  excluding: (pattern: string) => Filter,
): string[] {
  const wanted = patterns.filter((pattern) => !isExclusion(pattern));
  const included = wanted.length > 0 || patterns.length === 0 ? anyOf(wanted.map(including))(paths) : paths;
  const exclusions = patterns.filter(isExclusion).map((pattern) => excluding(pattern.slice(1)));
  return without(included, anyOf(exclusions)(included));
}

/** The paths that a check's `paths` match. The last pattern that matches a path decides. */
export function checked(patterns: readonly string[], paths: readonly string[]): string[] {
  const matched = new Set(patterns.length > 0 && patterns.every(isExclusion) ? paths : []);
  for (const pattern of patterns) {
    if (isExclusion(pattern)) for (const path of asGuardExclusion(pattern.slice(1))(paths)) matched.delete(path);
    else for (const path of widely(pattern)(paths)) matched.add(path);
  }
  return paths.filter((path) => matched.has(path));
}

/**
 * Returns the paths that an escalation rule, a tripwire or a seat guards. Stored guards may have been written as plain
 * globs, and must never match less than they did. So this also includes whatever the list matches as plain globs.
 */
export function guarded(patterns: readonly string[], paths: readonly string[]): string[] {
  return anyOf([(all) => checked(patterns, all), (all) => lessExclusions(patterns, all, asGlob, asGlob)])(paths);
}

/** The paths that a Lane, a task or an Insight is about. An exclusion always wins. */
export function inScope(patterns: readonly string[], paths: readonly string[]): string[] {
  return lessExclusions(patterns, paths, widely, widely);
}

/** The paths on which a grant gives its Role. An exclusion always wins, and exclusions alone give nothing. */
export function granted(patterns: readonly string[], paths: readonly string[]): string[] {
  return patterns.every(isExclusion) ? [] : lessExclusions(patterns, paths, narrowly, widely);
}

/** How the patterns of each kind of setting are read. */
export const READINGS = { guard: guarded, check: checked, scope: inScope, grant: granted };
export type Reading = keyof typeof READINGS;

/** What a pattern starts with, up to its first wildcard. */
function fixedStartOf(pattern: string): string {
  return pattern.replace(/^(?:\.?\/)+/, "").replace(/[*?[{(\\].*/s, "");
}

/**
 * Returns false if a scope and a grant clearly name different folders. It looks at no files, so true only means
 * "maybe".
 */
export function mayOverlap(scope: readonly string[], grant: readonly string[]): boolean {
  const startsOf = (patterns: readonly string[]): string[] =>
    patterns.filter((pattern) => !isExclusion(pattern)).map(fixedStartOf);
  const [wanted, given] = [startsOf(scope), startsOf(grant)];
  // A name with no slash could be a file anywhere.
  if (wanted.length === 0 || scope.some((pattern) => !isExclusion(pattern) && !pattern.includes("/"))) return true;
  return wanted.some((one) => given.some((other) => one.startsWith(other) || other.startsWith(one)));
}

/** Whether one pattern of a grant plainly covers another: it is the same, or a folder that the other is in. */
function contains(outer: string, inner: string): boolean {
  const folder = `${nameIn(outer).replace(/\/\*\*$/, "")}/`;
  const isPlain = fixedStartOf(folder) === folder;
  return outer === inner || nameIn(outer) === "**" || (isPlain && inner.replace(/^\.?\//, "").startsWith(folder));
}

/**
 * Narrows a grant's patterns to what `bounds` clearly covers too. Returns an empty list if they have nothing in common.
 */
export function narrowTo(patterns: readonly string[], bounds: readonly string[]): string[] {
  const inclusionsOf = (list: readonly string[]): string[] => list.filter((pattern) => !isExclusion(pattern));
  const inside = (list: string[], others: string[]): string[] =>
    list.filter((inner) => others.some((outer) => contains(outer, inner)));
  const kept = inside(inclusionsOf(patterns), inclusionsOf(bounds));
  const lost = without(inclusionsOf(patterns), kept);
  const shared = inside(inclusionsOf(bounds), lost);
  if (kept.length + shared.length === 0) return [];
  return [...new Set([...without(patterns, lost), ...shared, ...bounds.filter(isExclusion)])];
}
