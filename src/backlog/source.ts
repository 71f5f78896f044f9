import { hash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, relative, resolve, sep } from "node:path";
import type { Format } from "./formats.ts";
import type { Row } from "./item.ts";

/** Names the backlog that a set of keys belongs to. `protocol/rules/backlog.ts` says how sources are compared. */
export interface Origin {
  source: string;
  /** Set if an equal key and title in another backlog is a coincidence, and not the same task. */
  separate?: true;
}

interface Backlog {
  format: Format;
  /** The path of its file or folder, or `-` for standard input. */
  name: string;
  rows: readonly Row[];
  /** True for a numbered plan of spec-kit or Kiro. */
  isPlan: boolean;
  checkoutRoot?: string;
}

function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : resolve(path);
}

/** Backlog.md's folder is one source, whichever of its files or subfolders is imported. */
function backlogMdFolder(path: string): string {
  const withoutFile = path.replace(/\/[^/]*\.md$/i, "");
  return withoutFile.replace(/(?:\/archive)?\/(?:tasks|drafts|completed|archive)$/, "");
}

/** An export of several repos has whole URLs as its keys, so it needs no source of its own. */
function originOfIssues(rows: readonly Row[]): Origin {
  const lists = new Set(rows.flatMap(({ labels = [] }) => labels.map((url) => url.replace(/\/\d+$/, ""))));
  const [only] = lists;
  return only && lists.size === 1 ? { source: only, separate: true } : { source: only ? "github" : "-" };
}

export function originOf({ format, name, rows, isPlan, checkoutRoot }: Backlog): Origin {
  // Beads' ids start with the name of their project.
  if (format === "beads") return { source: format };
  if (format === "github") return originOfIssues(rows);
  if (name === "-") return { source: name };

  const path = format === "backlog-md" ? backlogMdFolder(realPath(name)) : realPath(name);
  // A path from the checkout's root is the same in every clone.
  const fromRoot = checkoutRoot === undefined ? ".." : relative(realPath(checkoutRoot), path);
  if (fromRoot.split(sep)[0] !== "..") return { source: `./${fromRoot}`, separate: true };

  // Everyone who can read the repo sees the source, so it holds a digest of the user's folders and not their names.
  const folder = dirname(path);
  const source = `file://${hash("sha1", folder).slice(0, 12)}/${basename(folder)}/${basename(path)}`;
  // These tools number every project's tasks from 1, and many projects start with the same tasks.
  return isPlan || format === "task-master" || format === "backlog-md" ? { source, separate: true } : { source };
}
