import { REPO_RUNG } from "../../src/protocol/nouns/rung.ts";

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function rungPathOf(path: string): string {
  return path === REPO_RUNG ? `./${path}` : path || REPO_RUNG;
}

export function sizeText(bytes: number | null): string {
  if (bytes === null) return "";
  if (bytes < 1e3) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** The path in the repo that a file's relative address leads to. A leading slash means the repo's root. */
export function pathFrom(file: string, href: string): string {
  const relative = href.replace(/[?#].*/s, "");
  if (!relative) return file;
  const parts = relative.startsWith("/") ? [] : file.split("/").slice(0, -1);
  for (const part of relative.split("/")) {
    if (part === "..") parts.pop();
    else if (part && part !== ".") parts.push(decoded(part));
  }
  return parts.join("/");
}
