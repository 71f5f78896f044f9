import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { malformed, quote } from "../protocol/refusal.ts";
import { isBacklogMdTask, readBacklogMd, settingsIn, type TextFile } from "./backlog-md.ts";
import { type Backlog, backlogOf, type ReadOptions, textOf } from "./read.ts";

/** In Backlog.md, the last status in the configuration means finished, whatever it is called. */
async function lastStatus(folder: string): Promise<string[]> {
  const config = [join(folder, "config.yml"), join(folder, "../config.yml")].find(existsSync);
  const { statuses } = config ? settingsIn(textOf(await readFile(config), config)) : {};
  return Array.isArray(statuses) && statuses.length > 1 ? [String(statuses.at(-1))] : [];
}

/** Reads Backlog.md's folder, one of the folders in it, or the project that holds it. */
export async function readBacklogFolder(given: string, options: ReadOptions): Promise<Backlog> {
  const folder = [join(given, "backlog"), join(given, ".backlog")].find(existsSync) ?? given;
  const files: TextFile[] = [];
  const isProject = existsSync(join(folder, ".git"));
  for (const path of isProject
    ? []
    : (await readdir(folder, { recursive: true })).filter((name) => /\.md$/i.test(name))) {
    const name = join(folder, path);
    files.push({ name, text: textOf(await readFile(name), name) });
  }
  if (!files.some(({ text }) => isBacklogMdTask(text)))
    throw malformed(
      "unknown_format",
      `${quote(given)} is a folder, and has no task of Backlog.md.`,
      "Name one file, such as its tasks.md or tasks.json.",
    );
  files.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const rows = readBacklogMd(files, [...(options.done ?? []), ...(await lastStatus(folder))]);
  return backlogOf("backlog-md", rows, folder, options, { unused: new Set(), warnings: new Set() });
}
