import type { ReadObject } from "../../adapters/git/erase/graph.ts";
import { commitsThatAdded } from "../../adapters/git/erase/origins.ts";
import { type Edits, rewriteObjects } from "../../adapters/git/erase/rewrite.ts";
import type { Repository } from "../../adapters/git/repository.ts";
import { MIRROR_REFS } from "../../engine/core/repo/mirror-refs.ts";
import { META_REF, seqAt } from "../../engine/features/checkpoints/layout.ts";
import type { Batch, RefMove } from "../../engine/ports/git.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { targetsOf } from "../../engine/schema/repo-row.ts";
import { Tree, textOf } from "../../git-objects/tree.ts";
import { LADDER_REFS } from "../../protocol/nouns/rung.ts";
import type { Remnant } from "../../protocol/operations/purge.ts";
import { conflict } from "../../protocol/refusal.ts";
import { PURGED, textIsStructure } from "../../protocol/rules/purge.ts";
import { targetAt } from "../../protocol/rules/targets.ts";
import { type GitFolder, type Inventory, objectsOf } from "./inventory.ts";
import { editStrings } from "./structure.ts";
import type { PurgedText } from "./text.ts";

/**
 * Finds other versions of a file that has landed with the text. Rewriting them would end all work on it, and hide
 * nothing.
 */
async function versionsOfPermanent(inventory: Inventory): Promise<Set<string>> {
  const { matches, permanent, permanentNames, containers } = inventory;
  const versions = new Set<string>();
  if (permanentNames.size === 0) return versions;
  await inventory.inEachFolder(async (folder, read) => {
    for (const oid of objectsOf(folder)) {
      const object = containers.has(oid) && !permanent.has(oid) ? await read(oid) : null;
      if (object?.type !== "tree") continue;
      for (const [name, entry] of Tree.from(object.bytes).entries())
        if (matches.has(entry.oid) && permanentNames.has(textOf(name))) versions.add(entry.oid);
    }
  });
  return versions;
}

/** Returns the removable objects that contain the text, and `affected`, which adds every object that reaches one. */
export async function objectsWithText(inventory: Inventory): Promise<{ matches: string[]; affected: Set<string> }> {
  const { permanent, containers } = inventory;
  if ([...inventory.matches].some((oid) => permanent.has(oid) && containers.has(oid)))
    throw textIsStructure("the name of a file that has landed");
  const spared = await versionsOfPermanent(inventory);
  const matches = [...inventory.matches].filter(
    (oid) => !permanent.has(oid) && !spared.has(oid) && inventory.stored.has(oid),
  );
  return { matches, affected: await inventory.leadingTo(matches) };
}

/** Erases the text from a file. A note is edited as JSON, so that it stays valid if the text overlaps an escape. */
function erasedFile(text: PurgedText, bytes: Buffer): Buffer {
  try {
    const note = bytes[0] === "{".charCodeAt(0) && JSON.parse(bytes.toString());
    const line = (value: unknown): Buffer => Buffer.from(`${JSON.stringify(value)}\n`);
    if (note && line(note).equals(bytes))
      return text.eraseBytes(line(editStrings(note, { value: (each) => text.erase(each) })));
  } catch {
    // The file is not a note.
  }
  return text.eraseBytes(bytes);
}

/** The rewritten objects of one git folder, and the ref moves that they need. */
export interface Rewrite {
  renames: Map<string, string>;
  moves: RefMove[];
}

interface Source {
  text: PurgedText;
  inventory: Inventory;
  affected: Set<string>;
}

/** `named` lists commits that the database refers to, with or without a ref. zz-meta is rewritten by the checkpoint. */
export async function rewriteFolder(
  { text, inventory, affected }: Source,
  { refs, shard }: GitFolder,
  { read, batch, named }: { read: ReadObject; batch: Batch; named: string[] },
): Promise<Rewrite> {
  const moves: RefMove[] = [];
  const tips = new Map<string, string>();
  for (const [ref, oid] of refs) {
    // A rung's ref is named after its path, and only zz can delete it. So delete it here if its name has the text.
    if (ref.startsWith(`${LADDER_REFS}/`) && affected.has(oid) && text.isInSlug(ref.slice(LADDER_REFS.length)))
      moves.push({ ref, from: oid, to: null });
    else if (text.isPartOf(ref)) {
      const message = `That text is in the name of a ref at ${oid}${shard ? ` in ${shard.slug}` : ""}.`;
      throw conflict("text_is_structure", message, "Delete that branch or tag, and purge again.");
    } else if (affected.has(oid) && (shard || ref !== META_REF)) tips.set(ref, oid);
  }
  const edits: Edits = {
    isAffected: (oid) => affected.has(oid),
    file: ({ oid, bytes }) => (inventory.pointers.has(oid) ? Buffer.from(`${PURGED}\n`) : erasedFile(text, bytes)),
    words: (bytes) => text.eraseBytes(bytes),
    replacementIdentity: `${PURGED} <${PURGED}>`,
  };
  const renames = await rewriteObjects(read, batch, [...tips.values(), ...named], edits);
  for (const { type, bytes } of batch.pending.values())
    if (type !== "tree" && text.isIn(bytes)) throw textIsStructure(`what holds a git ${type} together`);
  for (const [ref, from] of tips) moves.push({ ref, from, to: renames.get(from) ?? null });
  return { renames, moves };
}

/** Returns the `seq` of the oldest checkpoint that contains the text, or Infinity if there is none. */
export async function firstCheckpointIn(
  git: Repository,
  { root, commits }: Inventory,
  affected: Set<string>,
): Promise<number> {
  const below = (oid: string): string | undefined => commits.get(oid)?.parents[0];
  let oldest: string | undefined;
  for (let oid = root.refs.get(META_REF); oid && affected.has(oid); oid = below(oid)) oldest = oid;
  // Read the mark, not the trailer, since a commit that an owner pushed has only the mark of the checkpoint below it.
  return oldest ? seqAt(git, oldest) : Infinity;
}

/** The commits of a target, or of a mirrored remote, that brought the text in. */
export async function permanentCommits(inventory: Inventory, repo: RepoRow): Promise<Remnant[]> {
  const { root, commits, permanent } = inventory;
  const kept = [...inventory.matches].filter((oid) => permanent.has(oid));
  if (kept.length === 0) return [];
  const targets = [...root.refs.keys()].filter((ref) => targetAt(targetsOf(repo), ref) !== undefined);
  const refs = [...targets, ...[...root.refs.keys()].filter((ref) => ref.startsWith(MIRROR_REFS))];
  const remnants = new Map<string, Remnant>();
  const seen = new Set<string>();
  for (const ref of refs) {
    const [tip, kind] = [root.refs.get(ref), targets.includes(ref) ? ("landed" as const) : ("upstream" as const)];
    if (!tip) continue;
    const blobs = kept.filter((oid) => !commits.has(oid));
    for (const [name, paths] of await commitsThatAdded(root.dir, tip, blobs))
      if (!remnants.has(name)) remnants.set(name, { kind, name, paths });
    const below = [tip];
    for (const name of below) {
      if (seen.has(name)) continue;
      seen.add(name);
      below.push(...(commits.get(name)?.parents ?? []));
      if (inventory.matches.has(name) && !remnants.has(name)) remnants.set(name, { kind, name, paths: [] });
    }
  }
  return [...remnants.values()];
}
