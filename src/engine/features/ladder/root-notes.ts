import type { Rung } from "../../../protocol/nouns/rung.ts";
import { carryOver, mergeSources } from "../../../protocol/rules/rungs.ts";
import type { Git } from "../../ports/git.ts";
import type { Written } from "./commit-rungs.ts";
import { Notes } from "./notes.ts";
import { rootCommitOf, rootRefOf } from "./places.ts";

/** Returns the parser's new rung, with everything that others wrote or added to the earlier one. */
export function refreshed(fresh: Rung, earlier: Rung | undefined): Rung {
  if (!earlier) return fresh;
  const rung = carryOver(fresh, earlier);
  const ownKinds = new Set(fresh.sources.map(({ kind }) => kind));
  const refs = new Set(rung.children.map(({ ref }) => ref));
  return {
    ...rung,
    sources: mergeSources(
      fresh.sources,
      earlier.sources.filter(({ kind }) => !ownKinds.has(kind)),
    ),
    children: [...rung.children, ...earlier.children.filter(({ ref }) => ref && !refs.has(ref))],
  };
}

export interface RootWrite extends Pick<Rung, "kind" | "path"> {
  make(earlier: Rung | undefined): Rung;
}

export function rootWriteOf(fresh: Rung): RootWrite {
  return { kind: fresh.kind, path: fresh.path, make: (earlier) => refreshed(fresh, earlier) };
}

/** Writes rungs on the root commit, as one pack and one ref transaction. No two may have the same kind and path. */
export async function writeRootRungs(git: Git, head: string, writes: RootWrite[], nowMs: number): Promise<Written> {
  const root = await rootCommitOf(git, head);
  for (;;) {
    const rungs: Rung[] = [];
    const allNotes = await Promise.all(
      writes.map(async ({ kind, path, make }) => {
        const notes = await Notes.open(git, rootRefOf(kind, path));
        const [earlier, ...others] = await notes.rungsOn(root);
        // zz's own notes always have `written_by`. Any other note was pushed by a maintainer, and is left alone.
        if (!earlier?.written_by && (await notes.has(root))) return notes;
        const rung = make(earlier);
        rungs.push(rung);
        notes.set(root, [rung, ...others]);
        return notes;
      }),
    );
    const added = await Notes.commitAll(git, allNotes, "Describe the history", nowMs);
    if (added !== null) return { rungs, added };
  }
}
