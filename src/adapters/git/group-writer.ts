import type { Git, NewRef } from "../../engine/ports/git.ts";
import type { GitObject } from "../../git-objects/objects.ts";
import { conflict, Refusal } from "../../protocol/refusal.ts";
import { writePack } from "./pack.ts";

const MAX_GROUP_WRITES = 1_000;

type Destination = Pick<Git, "moveRefs" | "readRef"> & { dir: string };

interface Write {
  objects: readonly GitObject[];
  refs: readonly NewRef[];
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * Runs `step` for the whole group, and returns the writes that succeeded. On failure, it retries each half, until the
 * failing writes are isolated and rejected.
 */
async function runIsolatingFailures(group: Write[], step: (group: Write[]) => Promise<void>): Promise<Write[]> {
  try {
    await step(group);
    return group;
  } catch (error) {
    // An outage is no one write's fault, and each further try could take as long to fail.
    if (group.length <= 1 || (error instanceof Refusal && error.kind === "unavailable")) {
      for (const write of group) write.reject(error);
      return [];
    }
    const middle = group.length >> 1;
    return [
      ...(await runIsolatingFailures(group.slice(0, middle), step)),
      ...(await runIsolatingFailures(group.slice(middle), step)),
    ];
  }
}

/** Gathers the writes that arrive while git is busy, so that they share one pack and one ref update. */
export class GroupWriter {
  readonly #repo: Destination;
  readonly #waiting: Write[] = [];
  #draining: Promise<void> | undefined;

  constructor(repo: Destination) {
    this.#repo = repo;
  }

  write(objects: readonly GitObject[], refs: readonly NewRef[]): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ objects, refs, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  /** Writes each group's pack while the previous group's refs are being created. */
  async #drain(): Promise<void> {
    let creatingRefs: Promise<void> = Promise.resolve();
    do {
      await new Promise(setImmediate);
      const group = this.#waiting.splice(0, MAX_GROUP_WRITES);
      const packed = await runIsolatingFailures(group, (writes) => this.#pack(writes));
      await creatingRefs;
      creatingRefs = runIsolatingFailures(packed, (writes) => this.#createRefs(writes)).then((created) => {
        for (const write of created) write.resolve();
      });
      if (this.#waiting.length === 0) await creatingRefs;
    } while (this.#waiting.length > 0);
    this.#draining = undefined;
  }

  #pack(writes: Write[]): Promise<void> {
    const distinct = new Map(writes.flatMap(({ objects }) => objects.map((object) => [object.oid, object] as const)));
    return writePack(this.#repo.dir, [...distinct.values()]);
  }

  async #createRefs(writes: Write[]): Promise<void> {
    const moves = writes.flatMap(({ refs }) => refs.map(({ ref, to }) => ({ ref, from: null, to })));
    if (await this.#repo.moveRefs(moves)) return;
    // Repeating a write is harmless, so that a caller can retry after a crash.
    for (const { ref, to } of moves) {
      if ((await this.#repo.readRef(ref)) === to) continue;
      throw conflict("ref_exists", `${ref} can't be made, since its name is taken.`, "Try again with another name.");
    }
  }
}
