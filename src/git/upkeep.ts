import { existsSync } from "node:fs";
import { readdir, rm, symlink, unlink } from "node:fs/promises";
import { join } from "node:path";
import { changesetRef } from "../protocol/names.ts";
import { readLine, syncFolder, unlessMissing } from "./files.ts";
import { OWNER } from "./liveness.ts";
import { clearAbandoned, UPKEEP_LOCK } from "./locks.ts";
import { readPackedRefs } from "./packed-refs.ts";
import { runGit } from "./run.ts";

export const MAX_PACKS = 48;
export const MAX_LOOSE_REFS = 500;
export const INCOMING_PREFIX = `zz-incoming-${OWNER}-`;
export const SCRATCH_PREFIX = `zz-merge-${OWNER}-`;

const RETRY_MS = 60 * 1_000;
const REPACK = ["repack", "--geometric=2", "-d", "-n", "--quiet", "--no-write-bitmap-index", "--threads=1"];
const PACK_REFS = ["pack-refs", "--all", "--no-prune"];
const COMMIT_GRAPH = ["commit-graph", "write", "--reachable", "--split", "--no-progress"];
const CHANGESET_REFS = changesetRef("");

/**
 * Moves Changesets' refs from a file each into `packed-refs`. Git's own pruning would take the branches too, which are
 * quickest to read loose, and would not wait until the new `packed-refs` is durable. These refs never move, so they
 * need no lock.
 */
async function packChangesetRefs(dir: string): Promise<void> {
  const names = (await unlessMissing(readdir(join(dir, CHANGESET_REFS)))) ?? [];
  if (names.length <= MAX_LOOSE_REFS) return;
  await runGit(PACK_REFS, { cwd: dir, gitDir: "." });
  const packed = await readPackedRefs(dir);
  await syncFolder(dir);
  for (const ref of names.map(changesetRef)) {
    if (readLine(join(dir, ref)) === packed(ref)) await unlessMissing(unlink(join(dir, ref)));
  }
  // A fetch or a push reads the commit of every ref, which the graph answers without unpacking it.
  await runGit(COMMIT_GRAPH, { cwd: dir, gitDir: "." });
}

/**
 * Every write adds a pack, and every git process opens them all. This rolls the small ones together, at a cost that
 * follows what was written, and packs refs once there are many. Unlike `git gc` it drops no object, so shards and
 * writes in flight are safe.
 */
export class Upkeep {
  readonly #dir: string;
  #running: Promise<void> | undefined;
  #notBeforeMs = 0;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Starts in the background if it is due. A failure costs only speed, so it is tried again later. */
  nudge(): void {
    if (this.#running || Date.now() < this.#notBeforeMs) return;
    this.#running = this.#run()
      .catch(() => {
        this.#notBeforeMs = Date.now() + RETRY_MS;
      })
      .finally(() => {
        this.#running = undefined;
      });
  }

  async idle(): Promise<void> {
    await this.#running;
  }

  async #run(): Promise<void> {
    const packFolder = join(this.#dir, "objects/pack");
    const packs = (await readdir(packFolder)).filter((name) => name.endsWith(".pack"));
    // A shard must keep its own copy of whatever it was sent.
    if (packs.length <= MAX_PACKS || existsSync(join(this.#dir, "objects/info/alternates"))) return;

    await clearAbandoned(this.#dir);
    await symlink(OWNER, join(this.#dir, UPKEEP_LOCK));
    try {
      await runGit(REPACK, { cwd: this.#dir, gitDir: "." });
      await packChangesetRefs(this.#dir);
    } finally {
      await rm(join(this.#dir, UPKEEP_LOCK), { force: true });
    }
  }
}
