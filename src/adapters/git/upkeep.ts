import { existsSync } from "node:fs";
import { readdir, rm, symlink, unlink } from "node:fs/promises";
import { join } from "node:path";
import { readLine, syncFolder, unlessMissing } from "../../git/files.ts";
import { OWNER } from "../../git/liveness.ts";
import { runGit } from "../../git/run.ts";
import { changesetRef } from "../../protocol/names.ts";
import { clearAbandoned, UPKEEP_LOCK } from "./locks.ts";
import { readPackedRefs } from "./packed-refs.ts";

export const MAX_PACKS = 48;
export const MAX_LOOSE_REFS = 500;
export const INCOMING_PREFIX = `zz-incoming-${OWNER}-`;
export const SCRATCH_PREFIX = `zz-merge-${OWNER}-`;

const RETRY_MS = 60 * 1_000;
/** Another process or thread has the lock, and will soon be done. */
const LOCKED_RETRY_MS = 250;
const REPACK = ["repack", "--geometric=2", "-d", "-n", "--quiet", "--no-write-bitmap-index", "--threads=1"];
const PACK_REFS = ["pack-refs", "--all", "--no-prune"];
export const COMMIT_GRAPH = ["commit-graph", "write", "--reachable", "--split", "--no-progress"];
const CHANGESET_REFS = changesetRef("");

/**
 * Moves Changesets' loose refs into `packed-refs`. zz deletes the loose files itself, because git would also pack the
 * branches, which are faster to read loose, and would not wait for `packed-refs` to be durable. These refs never move,
 * so no lock is needed.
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
  // A fetch or a push reads the commit of every ref. The commit graph lets git do that without unpacking them.
  await runGit(COMMIT_GRAPH, { cwd: dir, gitDir: "." });
}

/**
 * Merges small packs, and packs refs once there are many. Every write adds a pack, and every git process opens them
 * all. The cost is proportional to what was written. Unlike `git gc`, it drops no object, so shards and writes in
 * progress are safe.
 */
export class Upkeep {
  readonly #dir: string;
  #running: Promise<void> | undefined;
  #notBeforeMs = 0;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Starts upkeep in the background if it is needed. A failure only costs speed, so it is retried later. */
  startIfNeeded(): void {
    if (this.#running || Date.now() < this.#notBeforeMs) return;
    this.#running = this.#run()
      .catch((error: NodeJS.ErrnoException) => {
        this.#notBeforeMs = Date.now() + (error.code === "EEXIST" ? LOCKED_RETRY_MS : RETRY_MS);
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
