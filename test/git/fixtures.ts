import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createRepository, Repository } from "../../src/adapters/git/repository.ts";
import { createShard } from "../../src/adapters/git/shard.ts";

export const ADA = { name: "Ada", email: "ada@example.com" };
export const TIME = new Date("2026-12-01T09:00:00Z");
export const ABSENT = "1".repeat(40);

export const STOCK_ENV = {
  PATH: process.env.PATH,
  LC_ALL: "C",
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: ADA.name,
  GIT_AUTHOR_EMAIL: ADA.email,
  GIT_COMMITTER_NAME: ADA.name,
  GIT_COMMITTER_EMAIL: ADA.email,
};

/** Stock git, run without any of zz's code. */
export function git(cwd, args, input?) {
  return execFileSync("git", args, { cwd, input, env: STOCK_ENV, stdio: "pipe" }).toString().trimEnd();
}

export function tempFolder() {
  const dir = mkdtempSync(join(tmpdir(), "zz-git-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export async function newRepository({ hook = "#!/bin/sh\nexit 1\n", defaultBranch = "main" } = {}) {
  const home = tempFolder();
  const dir = join(home, "repos/root.git");
  await createRepository(dir, { defaultBranch, hook });
  const repo = new Repository(dir);
  onTestFinished(() => repo.close());
  return { home, dir, repo };
}

export async function newShard(home, root, base, name = "one") {
  const dir = join(home, `shards/${name}.git`);
  await createShard({ dir, root, defaultBranch: "main", base, meta: "{}\n", hook: "#!/bin/sh\n", time: TIME });
  return dir;
}

/** Files are content, `{ mode, content }`, or null to delete. */
export function treeWith(batch, tree, files) {
  const edits = Object.entries(files).map(([path, file]) => {
    if (file === null) return { path, delete: true };
    return { path, mode: file.mode ?? "100644", oid: file.oid ?? batch.blob(Buffer.from(file.content ?? file)) };
  });
  return batch.editTree(tree, edits);
}

export function commitTree(batch, tree, parent, message = "Change") {
  return batch.commit({ tree, parents: parent ? [parent] : [], author: ADA, committer: ADA, time: TIME, message });
}

export async function storeCommit(repo, parent, files, ref?) {
  const batch = repo.batch();
  const commit = commitTree(batch, await treeWith(batch, parent && (await batch.treeOf(parent)), files), parent);
  await repo.store(batch, ref ? [{ ref, to: commit }] : []);
  return commit;
}

/** Numbered lines, with some replaced: `lines(3, { 2: "x" })`. */
export function lines(count, replaced = {}, prefix = "line") {
  return Array.from({ length: count }, (_, index) => `${replaced[index + 1] ?? `${prefix} ${index + 1}`}\n`).join("");
}

/** A tree of one entry that git would never build itself. */
export function rawTree(dir, mode, name, oid) {
  const bytes = Buffer.concat([Buffer.from(`${mode} ${name}\0`, "latin1"), Buffer.from(oid, "hex")]);
  return git(dir, ["hash-object", "-w", "-t", "tree", "--literally", "--stdin"], bytes);
}
