import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { PolicyChange } from "../src/protocol/nouns/policy.ts";
import type { Rung } from "../src/protocol/nouns/rung.ts";
import type { Tripwire } from "../src/protocol/nouns/tripwire.ts";
import { inParallel, rateOf } from "./scenario.ts";
import { type Server, withServer } from "./server.ts";
import { git, mainTree, PERSON, repoWith } from "./stock-git.ts";
import type { Change, Files, Workload } from "./workload.ts";

export const CLIENTS = 32;

/** A repo on the server, and the commit that changes start from. */
export interface Hosted {
  repo: string;
  base: string;
}

export function gitUrl({ url, token }: Server, repo: string): string {
  return `${url.replace("//", `//git:${token}@`)}/${repo}.git`;
}

export async function host(server: Server, name: string, files: Files, policy?: PolicyChange): Promise<Hosted> {
  const repo = `${PERSON.email}/${name}`;
  await server.client.call("repo_create", { name });
  const seed = repoWith(server.dir, files);
  git(seed, ["push", gitUrl(server, repo), "main"]);
  if (policy) await server.client.call("policy_set", { repo, policy });
  return { repo, base: git(seed, ["rev-parse", "main"]) };
}

/** A read times out during the Ladder's first pass, so this retries until that pass is done. */
export function readRung(server: Server, repo: string, path: string): Promise<Rung> {
  return server.client.call("ladder_read", { repo, path }).catch((error: Error) => {
    if (error.message.includes("ladder_building")) return readRung(server, repo, path);
    throw error;
  });
}

/** Takes each change from a new task to an approval, with an Agent for each client. Returns the Changesets' ids. */
export async function propose(
  { client }: Server,
  { repo, base }: Hosted,
  changes: Change[],
  clients = CLIENTS,
): Promise<string[]> {
  const ids: string[] = [];
  const shared = changes.values();
  await inParallel([...Array(clients).keys()], clients, async (number) => {
    const worker = client.as(`worker-${number}`);
    for (const change of shared) {
      const message = `Edit ${change.path}`;
      const { id: ask } = await client.call("ask_post", { repo, kind: "work", payload: { description: message } });
      await worker.call("ask_claim", { repo, ask });
      const { id, review_ask } = await worker.call("changeset_submit", { repo, ask, base, message, files: [change] });
      await client.call("ask_answer", { repo, ask: review_ask, action: "grant" });
      ids.push(id);
    }
  });
  return ids;
}

/** Asserts that these Changesets, and nothing else, landed on the base: each once, with a Decision, making `files`. */
export async function verify(server: Server, { repo, base }: Hosted, ids: string[], files: Files): Promise<void> {
  const folder = mkdtempSync(join(server.dir, "landed-"));
  git(folder, ["clone", "--quiet", "--bare", "--single-branch", gitUrl(server, repo), "."]);
  const format = "--format=%H %(trailers:key=Zz-Changeset,valueonly,separator=%x20)";
  const landed = git(folder, ["log", format, `${base}..main`]).split("\n");
  assert.deepEqual(landed.map((line) => line.slice(41)).sort(), ids.toSorted());
  assert.equal(mainTree(folder), mainTree(repoWith(server.dir, files)));
  await inParallel(landed, CLIENTS, async (line) => {
    const { commit, changeset } = await server.client.call("decision_get", { repo, commit: line.slice(0, 40) });
    assert.equal(`${commit} ${changeset}`, line);
  });
}

export const HOLD_BACK: PolicyChange = { auto_merge: { on_approval: false } };

/** Lets the changes that `HOLD_BACK` held land, and waits until the queue is empty. */
export async function release({ client }: Server, { repo }: Hosted): Promise<void> {
  await client.call("policy_set", { repo, policy: { auto_merge: { on_approval: true } } });
  await client.call("queue_drain", { repo });
}

/** Changes a second for a server that has just started, and finds the whole workload approved. */
export async function drainRate(
  dir: string,
  name: string,
  { files, changes, after }: Workload,
  tripwires: Tripwire[] = [],
): Promise<number> {
  const { hosted, ids } = await withServer(dir, [], async (server) => {
    const hosted = await host(server, name, files, HOLD_BACK);
    // Wait for the Ladder's first pass. On a large repo it would outlast this drain, and slow the next one measured.
    await readRung(server, hosted.repo, "_repo");
    await server.client.call("tripwire_set", { repo: hosted.repo, tripwires });
    return { hosted, ids: await propose(server, hosted, changes) };
  });
  return withServer(dir, [], async (server) => {
    assert.equal((await server.client.call("repo_get", { repo: hosted.repo })).head, hosted.base);
    const rate = await rateOf(ids.length, () => release(server, hosted));
    await verify(server, hosted, ids, after(ids.length));
    return rate;
  });
}

/** Changes a second from the first task's posting to the last one's landing. */
export async function cycleRate(
  server: Server,
  hosted: Hosted,
  { changes, after }: Workload,
  clients = CLIENTS,
): Promise<number> {
  let ids: string[] = [];
  const rate = await rateOf(changes.length, async () => {
    ids = await propose(server, hosted, changes, clients);
    await server.client.call("queue_drain", { repo: hosted.repo });
  });
  await verify(server, hosted, ids, after(changes.length));
  return rate;
}
