import type { FileFacts, SourceFile } from "../../../code/describe.ts";
import type { TreeEntry } from "../../../git-objects/tree.ts";
import { isFolder, textOf } from "../../../git-objects/tree.ts";
import { groupBy } from "../../../protocol/groups.ts";
import { isWritten, PARSER, type Rung, type Source } from "../../../protocol/nouns/rung.ts";
import { carryOver, mergeSources } from "../../../protocol/rules/rungs.ts";
import { counted, some } from "../../../protocol/text.ts";
import type { CodeReader } from "../../ports/code.ts";
import type { Git } from "../../ports/git.ts";
import type { Touch } from "../../ports/git-log.ts";
import type { Notes } from "./notes.ts";
import { codePath, filePath } from "./places.ts";

export const SOURCES_KEPT = 5;
const NAMES_IN_SUMMARY = 12;

/** One move of the default branch, and the notes that are being updated for it. */
export interface Step {
  git: Git;
  notes: Notes;
  from: string | null;
  to: string;
  touches: Map<string, Touch[]>;
  /** Maps new paths to old paths. */
  renames: Map<string, string>;
}

export interface ReadFile {
  oid: string;
  file: SourceFile;
  facts: FileFacts;
}

async function isStillThere({ git, to }: Step, rung: Rung, oid: string): Promise<boolean> {
  return (await git.entryAt(to, filePath(rung.path)))?.oid === oid;
}

/** Returns this path's rung before the step or, if the same content moved here, the rung that someone wrote for it. */
async function earlierRung(step: Step, path: string, oid: string): Promise<Rung | undefined> {
  const { git, notes, from, renames } = step;
  const oldPath = renames.get(path) ?? path;
  const old = from && (await git.entryAt(from, oldPath));
  if (old) return (await notes.rungsOn(old.oid)).find((rung) => rung.path === codePath(oldPath));
  const sameContent = await notes.rungsOn(oid);
  const own = sameContent.find((rung) => rung.path === codePath(path));
  if (own) return own;
  for (const other of sameContent.filter(isWritten)) if (!(await isStillThere(step, other, oid))) return other;
  return undefined;
}

/**
 * Copies written summaries onto the parser's new rungs, and stores each rung in its object's note. The note keeps the
 * rungs of other paths that still have the same content.
 */
async function attachRungs(step: Step, parsed: Rung[]): Promise<Rung[]> {
  const rungs = await Promise.all(
    parsed.map(async (fresh) => {
      const earlier = await earlierRung(step, filePath(fresh.path), fresh.fingerprint as string);
      const sources = mergeSources(fresh.sources, earlier?.sources ?? []);
      const commits = sources.filter(({ kind }) => kind === "commit").slice(0, SOURCES_KEPT);
      return {
        ...carryOver(fresh, earlier),
        sources: [...commits, ...sources.filter(({ kind }) => kind !== "commit")],
      };
    }),
  );
  const byObject = groupBy(rungs, ({ fingerprint }) => fingerprint as string);
  await Promise.all(
    [...byObject].map(async ([oid, own]) => {
      const paths = new Set(own.map(({ path }) => path));
      const sameContent = (await step.notes.rungsOn(oid)).filter(({ path }) => !paths.has(path));
      const stillThere = await Promise.all(sameContent.map((other) => isStillThere(step, other, oid)));
      step.notes.set(oid, [...sameContent.filter((_, index) => stillThere[index]), ...own]);
    }),
  );
  return rungs;
}

function parsedRung(rung: Pick<Rung, "path" | "kind" | "summary" | "fingerprint"> & Partial<Rung>): Rung {
  return { sources: [], children: [], ...rung, written_by: PARSER, stale: false };
}

function sourceOf({ commit, ...touch }: Touch): Source {
  return { kind: "commit", ref: commit, ...touch };
}

async function load(code: CodeReader, git: Git, path: string, { mode, oid }: TreeEntry): Promise<SourceFile> {
  const file = { path, mode, size: mode === "160000" ? 0 : ((await git.objectSize(oid)) ?? 0) };
  return { ...file, bytes: code.isWorthReading(file) ? await git.readBlob(oid) : null };
}

export async function readFiles(
  code: CodeReader,
  git: Git,
  entries: { path: string; entry: TreeEntry }[],
): Promise<ReadFile[]> {
  const files = await Promise.all(entries.map(({ path, entry }) => load(code, git, path, entry)));
  const described = await code.describeFiles(files);
  return entries.map(({ entry: { oid } }, at) => ({
    oid,
    file: files[at] as SourceFile,
    facts: described[at] as FileFacts,
  }));
}

export function writeFileRungs(step: Step, files: ReadFile[]): Promise<Rung[]> {
  const parsed = files.map(({ oid, file: { path: file }, facts: { summary, language, parts } }) => {
    const path = codePath(file);
    const children = parts.map(({ name, digest, ...part }) =>
      parsedRung({ path: `${path}#${name}`, ...part, fingerprint: digest }),
    );
    return parsedRung({
      path,
      kind: "file",
      summary,
      language,
      fingerprint: oid,
      children,
      sources: (step.touches.get(file) ?? []).map(sourceOf),
    });
  });
  return attachRungs(step, parsed);
}

async function folderRung(step: Step, path: string, oid: string, description: string): Promise<Rung> {
  const entries = [...(await step.git.readTree(oid)).entries()].map(([name, entry]) => ({ name: textOf(name), entry }));
  const below = (name: string): string => codePath(path ? `${path}/${name}` : name);
  const folders = entries.filter(({ entry }) => isFolder(entry));
  const names = [
    ...folders.map(({ name }) => `${name}/`),
    ...entries.filter(({ entry }) => !isFolder(entry)).map(({ name }) => name),
  ];
  const readme = entries.find(({ name, entry }) => /^readme(\.md|\.markdown)$/i.test(name) && !isFolder(entry));
  const readmeSummary =
    readme && (await step.notes.rungsOn(readme.entry.oid)).find((rung) => rung.path === below(readme.name))?.summary;
  const holds = `Holds ${counted(entries.length - folders.length, "file")} and ${counted(folders.length, "folder")}: ${some(names, NAMES_IN_SUMMARY)}.`;
  return parsedRung({
    path: codePath(path),
    kind: path ? "directory" : "repo",
    summary: [(!path && description) || readmeSummary, holds].filter(Boolean).join("\n"),
    fingerprint: oid,
    children: entries.map(({ name }) => ({ ref: below(name) })),
  });
}

/** Writes the rungs of those of these folders that still exist. The root's path is empty. */
export async function writeFolderRungs(step: Step, paths: string[], description: string): Promise<Rung[]> {
  const parsed = await Promise.all(
    paths.map(async (path) => {
      const entry = await step.git.entryAt(step.to, path);
      return entry && isFolder(entry) ? [await folderRung(step, path, entry.oid, description)] : [];
    }),
  );
  return attachRungs(step, parsed.flat());
}
