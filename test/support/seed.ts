import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "./cli.ts";

// Making a checkout and pushing it with stock git starts a dozen processes, and most tests begin with the same few
// files. So each set of files is committed once, and its checkout and pack are kept in memory.

type Files = Record<string, string | Buffer>;

interface Seed {
  commit: string;
  pack: Buffer;
  /** Every path in the checkout, parents first. A folder has no content. */
  entries: { path: string; content?: Buffer }[];
}

const seeds = new Map<string, Seed>();

function commitSeed(sandbox: Sandbox, files: Files): Seed {
  const cwd = sandbox.path("seed");
  sandbox.write(files, cwd);
  const script = `git init --quiet --template= && mkdir .git/hooks .git/info && git add --all &&
    git commit --quiet --message Start && echo HEAD | git pack-objects --revs --stdout --quiet`;
  const pack = execFileSync("sh", ["-c", script], { cwd, env: sandbox.env, maxBuffer: Infinity });
  const entries = readdirSync(cwd, { recursive: true, encoding: "utf8" })
    .sort()
    .map((path) => ({ path, content: statSync(join(cwd, path)).isFile() ? readFileSync(join(cwd, path)) : undefined }));
  return { commit: readFileSync(join(cwd, ".git/refs/heads/main"), "utf8").trim(), pack, entries };
}

function writeCheckout(folder: string, { entries }: Seed): void {
  mkdirSync(folder);
  for (const { path, content } of entries) {
    if (content) writeFileSync(join(folder, path), content);
    else mkdirSync(join(folder, path));
  }
}

/** Sends the one request with which `git push` creates a branch. */
async function push({ commit, pack }: Seed, url: string, token: string, branch: string): Promise<void> {
  const command = Buffer.from(`${"0".repeat(commit.length)} ${commit} refs/heads/${branch}\0 report-status\n`);
  const length = (command.length + 4).toString(16).padStart(4, "0");
  const response = await fetch(`${url}/git-receive-pack`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/x-git-receive-pack-request" },
    body: Buffer.concat([Buffer.from(length), command, Buffer.from("0000"), pack]),
  });
  const report = await response.text();
  if (!report.includes(`ok refs/heads/${branch}\n`)) throw new Error(`The seed's push failed: ${report}`);
}

/** Makes the checkout `seed` with one commit of `files`, pushes that to the repo at `url`, and returns its path. */
export async function seedRepo(sandbox: Sandbox, files: Files, to: { url: string; token: string; branch: string }) {
  const key = JSON.stringify(files);
  const known = seeds.get(key);
  if (known) writeCheckout(sandbox.path("seed"), known);
  const seed = known ?? commitSeed(sandbox, files);
  seeds.set(key, seed);
  await push(seed, to.url, to.token, to.branch);
  return sandbox.path("seed");
}
