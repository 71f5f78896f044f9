import { lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

/**
 * How a path appears in the sandbox. A `hidden` path appears as an empty folder, which is discarded when the command
 * ends.
 */
export interface Mount {
  path: string;
  as: "hidden" | "readable" | "writable";
  /** Another file or folder to show at the path. Only Linux can do this. */
  from?: string;
}

export interface Paths {
  readable: readonly string[];
  writable: readonly string[];
}

export function mountsAs(as: Mount["as"], paths: readonly string[]): Mount[] {
  return paths.map((path) => ({ path, as }));
}

export function mountsOf({ readable, writable }: Paths): Mount[] {
  return [...mountsAs("readable", readable), ...mountsAs("writable", writable)];
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(join(folder, "/"));
}

export function realPathOf(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch {
    return undefined;
  }
}

/** Each link on the way to a path that exists, with where it points. */
function linksTo(path: string): [link: string, target: string][] {
  if (path === dirname(path)) return [];
  const links = linksTo(dirname(path));
  const link = join(realpathSync(dirname(path)), path.slice(dirname(path).length));
  if (!lstatSync(link).isSymbolicLink()) return links;
  const target = resolve(dirname(link), readlinkSync(link));
  return [...links, [link, target], ...(realPathOf(target) ? linksTo(target) : [])];
}

/**
 * Sorts the mounts from shallowest to deepest, so that a deeper one overrides. Of two at the same path, the later wins.
 * Symlinks are resolved, so that a link can't bypass a hidden path. Paths that don't exist are dropped.
 */
export function resolveMounts(wanted: readonly Mount[]): Mount[] {
  const byPath = new Map<string, Mount>();
  for (const mount of wanted) {
    const path = realPathOf(mount.path) ?? (mount.from && mount.path);
    if (path) byPath.set(path, { ...mount, path });
  }
  return [...byPath.values()].sort((a, b) => a.path.length - b.path.length);
}

function argumentsFor({ path, as, from = path }: Mount): string[] {
  if (as !== "hidden") return [as === "readable" ? "--ro-bind" : "--bind", from, path];
  return statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
}

/** Bubblewrap's arguments for a file system of only these paths, and the links that lead to them. */
export function mountArguments(wanted: readonly Mount[]): string[] {
  const mounts = resolveMounts(wanted);
  const links = new Map(wanted.flatMap(({ path }) => (realPathOf(path) ? linksTo(resolve(path)) : [])));
  const isMissing = (link: string): boolean =>
    (mounts.findLast(({ path }) => isWithin(path, link))?.as ?? "hidden") === "hidden";
  return [
    ...mounts.flatMap(argumentsFor),
    ...[...links].flatMap(([link, target]) => (isMissing(link) ? ["--symlink", target, link] : [])),
  ];
}
