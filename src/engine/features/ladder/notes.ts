import { isFolder } from "../../../git-objects/tree.ts";
import { Rung } from "../../../protocol/nouns/rung.ts";
import { ZZ_SIGNATURE } from "../../core/repo/signature.ts";
import type { Batch, Git, RefMove, TreeEdit } from "../../ports/git.ts";

/**
 * Parses a note, which holds one rung. Files with the same content share a note, so the others' rungs are under `also`.
 */
function rungsIn(bytes: Buffer): Rung[] {
  try {
    const { also = [], ...first } = JSON.parse(bytes.toString());
    return [first, ...also].map((rung) => Rung.parse(rung));
  } catch {
    // A maintainer can push a note with any content.
    return [];
  }
}

/** One notes ref as it stood when opened, with changes that are not yet committed. */
export class Notes {
  readonly #git: Git;
  readonly #ref: string;
  readonly #tip: string | null;
  readonly #tree: string | null;
  readonly #changed = new Map<string, Rung[]>();

  private constructor(git: Git, ref: string, tip: string | null, tree: string | null) {
    this.#git = git;
    this.#ref = ref;
    this.#tip = tip;
    this.#tree = tree;
  }

  static async open(git: Git, ref: string): Promise<Notes> {
    const tip = await git.readRef(ref);
    return new Notes(git, ref, tip, tip && (await git.readCommit(tip)).tree);
  }

  /** Finds an object's note. Git changes the fan-out of a notes tree as it grows, so the note may be at any depth. */
  async #find(oid: string): Promise<{ path: string; blob: string } | undefined> {
    let folder = this.#tree;
    for (let path = "", rest = oid; folder; path += `${rest.slice(0, 2)}/`, rest = rest.slice(2)) {
      const tree = await this.#git.readTree(folder);
      const note = tree.get(rest);
      if (note && !isFolder(note)) return { path: path + rest, blob: note.oid };
      const below = tree.get(rest.slice(0, 2));
      folder = below && isFolder(below) ? below.oid : null;
    }
    return undefined;
  }

  /** Whether the object has a note, even one that is not a rung. */
  async has(oid: string): Promise<boolean> {
    return this.#changed.has(oid) || (await this.#find(oid)) !== undefined;
  }

  async rungsOn(oid: string): Promise<Rung[]> {
    const changed = this.#changed.get(oid);
    if (changed) return changed;
    const found = await this.#find(oid);
    return found ? rungsIn(await this.#git.readBlob(found.blob)) : [];
  }

  set(oid: string, rungs: Rung[]): void {
    this.#changed.set(oid, rungs);
  }

  /** Returns false if the ref has moved since it was opened. The caller must then open it again and redo the work. */
  async commit(message: string, nowMs: number): Promise<boolean> {
    return (await Notes.commitAll(this.#git, [this], message, nowMs)) !== null;
  }

  /** Commits many refs as one pack and one ref transaction. Returns how many changed, or null if any had moved. */
  static async commitAll(git: Git, all: readonly Notes[], message: string, nowMs: number): Promise<number | null> {
    const batch = git.batch();
    const moves = (await Promise.all(all.map((notes) => notes.#stage(batch, message, nowMs)))).flat();
    if (moves.length === 0) return 0;
    try {
      await git.store(batch);
    } catch (error) {
      // A purge may have moved a ref, and removed the commit that this was building on.
      for (const { ref, from } of moves) if ((await git.readRef(ref)) !== from) return null;
      throw error;
    }
    return (await git.moveRefs(moves)) ? moves.length : null;
  }

  async #stage(batch: Batch, message: string, nowMs: number): Promise<RefMove[]> {
    if (this.#changed.size === 0) return [];
    const edits = await Promise.all(
      [...this.#changed].map(async ([oid, [first, ...also]]): Promise<TreeEdit[]> => {
        const path = `${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid.slice(4)}`;
        const note = {
          path,
          mode: "100644",
          oid: batch.blob(`${JSON.stringify(also.length > 0 ? { ...first, also } : first)}\n`),
        };
        const old = await this.#find(oid);
        return old && old.path !== path ? [{ path: old.path, delete: true }, note] : [note];
      }),
    );
    const tree = await batch.editTree(this.#tree, edits.flat());
    if (tree === this.#tree) return [];
    const signed = { author: ZZ_SIGNATURE, committer: ZZ_SIGNATURE, time: new Date(nowMs) };
    const commit = batch.commit({ tree, parents: this.#tip ? [this.#tip] : [], message: `${message}\n`, ...signed });
    return [{ ref: this.#ref, from: this.#tip, to: commit }];
  }
}
