// Makes changes through the port alone, so it also runs in a Worker.

export const ADA = { name: "Ada", email: "ada@example.com" };
export const TIME = new Date("2026-12-01T09:00:00Z");
export const ABSENT = "1".repeat(40);

/** Files are content, `{ mode, content }`, or null to delete. */
export function treeWith(batch, tree, files) {
  const edits = Object.entries(files).map(([path, file]) => {
    if (file === null) return { path, delete: true };
    return { path, mode: file.mode ?? "100644", oid: file.oid ?? batch.blob(Buffer.from(file.content ?? file)) };
  });
  return batch.editTree(tree, edits);
}

export function commitTree(batch, tree, parent, message = "Change") {
  return batch.commit({ tree, parents: parent ? [parent] : [], author: ADA, committer: ADA, time: TIME, message });
}

export async function storeCommit(repo, parent, files, ref?) {
  const batch = repo.batch();
  const commit = commitTree(batch, await treeWith(batch, parent && (await batch.treeOf(parent)), files), parent);
  await repo.store(batch, ref ? [{ ref, to: commit }] : []);
  return commit;
}

/** Numbered lines, with some replaced: `lines(3, { 2: "x" })`. */
export function lines(count, replaced = {}, prefix = "line") {
  return Array.from({ length: count }, (_, index) => `${replaced[index + 1] ?? `${prefix} ${index + 1}`}\n`).join("");
}
