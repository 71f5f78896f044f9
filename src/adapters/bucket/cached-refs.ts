import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type RawName, rawName, textOf } from "../../git-objects/tree.ts";
import { MAX_LOOSE_REFS } from "../git/upkeep.ts";

/**
 * A cached folder's refs, in memory for zz and on disk for git. Nothing else writes them, and losing them costs nothing,
 * so they need neither git's locks nor a flush.
 */
export class CachedRefs {
  readonly #dir: string;
  readonly #refs = new Map<RawName, string>();
  readonly #loose = new Set<RawName>();

  constructor(dir: string) {
    this.#dir = dir;
  }

  get size(): number {
    return this.#refs.size;
  }

  read(ref: string): string | null {
    return this.#refs.get(rawName(ref)) ?? null;
  }

  /** In git's order. */
  list(prefix: string): Map<string, string> {
    const start = rawName(prefix);
    const names = [...this.#refs.keys()].filter((ref) => ref.startsWith(start));
    return new Map(names.sort().map((ref) => [textOf(ref), this.#refs.get(ref) as string]));
  }

  /** A null id deletes its ref. With `isWhole`, so does being left out. */
  apply(changes: readonly [RawName, string | null][], isWhole: boolean, dir = this.#dir): void {
    if (isWhole) this.#refs.clear();
    for (const [ref, oid] of changes) {
      if (oid) this.#refs.set(ref, oid);
      else this.#refs.delete(ref);
    }
    const isSmall = !isWhole && this.#loose.size + changes.length <= MAX_LOOSE_REFS;
    if (!isSmall || !changes.every(([ref, oid]) => oid && this.#writeLoose(ref, oid))) this.#pack(dir);
  }

  /** Returns false if the file system can't hold it: its name is too long, say, or an empty folder is in the way. */
  #writeLoose(ref: RawName, oid: string): boolean {
    // Some file systems treat other spellings of such a name as the same.
    if (!/^[a-z\d/_.-]+$/.test(ref)) return false;
    try {
      if (!this.#loose.has(ref)) mkdirSync(dirname(join(this.#dir, ref)), { recursive: true });
      replace(this.#dir, ref, `${oid}\n`);
    } catch {
      return false;
    }
    this.#loose.add(ref);
    return true;
  }

  /** Git reads a loose ref first, so it misses none if those go last. */
  #pack(dir: string): void {
    const lines = [...this.#refs.keys()].sort().map((ref) => `${this.#refs.get(ref)} ${ref}\n`);
    replace(dir, "packed-refs", `# pack-refs with: sorted \n${lines.join("")}`);
    for (const ref of this.#loose) rmSync(join(dir, ref), { force: true });
    this.#loose.clear();
  }
}

export function replace(dir: string, path: string, content: RawName): void {
  const draft = join(dir, "zz-draft");
  writeFileSync(draft, content, "latin1");
  renameSync(draft, join(dir, path));
}
