import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createRepository, Repository } from "../../src/adapters/git/repository.ts";
import { createShard } from "../../src/adapters/git/shard.ts";
import { ADA, TIME } from "./changes.ts";

export * from "./changes.ts";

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

/** A tree of one entry that git would never build itself. */
export function rawTree(dir, mode, name, oid) {
  const bytes = Buffer.concat([Buffer.from(`${mode} ${name}\0`, "latin1"), Buffer.from(oid, "hex")]);
  return git(dir, ["hash-object", "-w", "-t", "tree", "--literally", "--stdin"], bytes);
}
