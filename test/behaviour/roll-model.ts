// What a repo should hold after some changes, worked out with no git and none of zz's code. A file keeps its id through
// renames. Its slots are lines that are far enough apart for git to merge, and every value that is written is new.

const SLOTS = 3;

export const idOfPath = (path: string) => path.split("-")[0];

/** The files that these edits leave, by id. An edit of a file that is not there does nothing. */
export function fold(edits) {
  const files = new Map();
  for (const { kind, id, ...edit } of edits) {
    const file = files.get(id);
    if (kind === "create" && !file) files.set(id, { name: `${id}-0`, slots: Array(SLOTS).fill("start") });
    if (kind === "delete") files.delete(id);
    if (kind === "rename" && file) file.name = edit.name;
    if (kind === "set" && file) file.slots[edit.slot] = edit.value;
  }
  return files;
}

/** The same as `{path: text}`. */
export function render(edits): Record<string, string> {
  const padding = (id, slot) => [1, 2, 3, 4].map((line) => `${id.repeat(12)} ${slot} ${line}\n`).join("");
  return Object.fromEntries(
    [...fold(edits)].map(([id, { name, slots }]) => [
      name,
      slots.map((value, slot) => `${value}\n${padding(id, slot)}`).join(""),
    ]),
  );
}

/** What must be written to get from one state to the other, with null to delete. */
export function difference(before, after) {
  const paths = Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
  return Object.fromEntries(paths.map((path) => [path, after[path] ?? null]));
}

/** One or two edits that make sense after `past`. `fresh` gives a word that has not been used. */
export function randomEdits(random, past, fresh: () => string) {
  const edits = [];
  const ids = [...fold(past).keys()];
  for (let count = 1 + random.below(2); count > 0; count--) {
    const [id] = ids.splice(random.below(ids.length), 1);
    const kind = id ? random.pick(["set", "set", "set", "set", "rename", "delete", "create"]) : "create";
    if (kind === "create") edits.push({ kind, id: fresh() });
    if (kind === "delete") edits.push({ kind, id });
    if (kind === "rename") edits.push({ kind, id, name: `${id}-${fresh()}` });
    for (let sets = kind === "set" ? 1 + random.below(2) : 0; sets > 0; sets--)
      edits.push({ kind, id, slot: (random.below(2) + sets) % SLOTS, value: fresh() });
  }
  return edits;
}
