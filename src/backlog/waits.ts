import { addToGroup, groupBy } from "../protocol/groups.ts";
import { quote } from "../protocol/refusal.ts";
import { badLine, type Item, keyOfText, type Row } from "./item.ts";

/** `ask_import` accepts no more for one task. */
const MOST_FORMER_KEYS = 200;

export type OpenItem = Item & Pick<Row, "formerly">;

/** Refuses two tasks under one key. One that is there twice, word for word, is skipped the second time. */
export function withoutRepeats(rows: Row[], name: string): Row[] {
  const firsts = new Map<string, Row>();
  const content = ({ key, description, after, priority, not_before }: Row): string =>
    JSON.stringify([key === keyOfText(description) || description, after, priority, not_before]);
  return rows.map((row) => {
    if (row.skip) return row;
    const first = firsts.get(row.key) ?? row;
    firsts.set(row.key, first);
    if (first === row) return row;
    if (row.key.startsWith("text-") || content(first) === content(row))
      return { ...row, skip: `it repeats line ${first.line}` };
    throw badLine(
      { name, line: row.line },
      `the key ${quote(row.key)} is already that of line ${first.line}.`,
      "Give each task a key of its own.",
    );
  });
}

type Waits = Map<string, Set<string>>;

/** Adds a wait that the backlog only implies, unless that would make a loop with those that it states. */
function addUnlessLoop(waits: Waits, waiter: string, awaited: string): void {
  const reached = new Set([awaited]);
  for (const key of reached) for (const next of waits.get(key) ?? []) reached.add(next);
  if (!reached.has(waiter)) waits.get(waiter)?.add(awaited);
}

/** A part waits for what its parent does, and the parent for its parts, so that no two workers get the same work. */
function addParts(waits: Waits, parents: Map<string, string>): void {
  const stated = new Map([...parents.values()].map((key) => [key, [...(waits.get(key) ?? [])]]));
  for (const [part, parent] of parents) addUnlessLoop(waits, parent, part);
  for (const [part, parent] of parents) {
    const above = new Set([parent]);
    for (const key of above) if (parents.has(key)) above.add(parents.get(key) as string);
    const isBelow = (key: string): boolean => above.has(parents.get(key) ?? "");
    for (const key of [...above].flatMap((each) => stated.get(each) ?? []))
      if (!isBelow(key)) addUnlessLoop(waits, part, key);
  }
}

/** Makes each item wait for the previous one. Adjacent items that are marked as parallel count as one step. */
function addOrder(waits: Waits, open: readonly Row[]): void {
  let [earlier, current]: [Row[], Row[]] = [[], []];
  for (const row of open) {
    if (!(row.parallel && current[0]?.parallel)) [earlier, current] = [current, []];
    current.push(row);
    for (const { key } of earlier) addUnlessLoop(waits, row.key, key);
  }
}

/** Returns the open items, with their waits resolved to keys. Waits for finished items are dropped. */
export function openItems(rows: readonly Row[], { inOrder = false } = {}): OpenItem[] {
  const open = rows.filter(({ skip }) => !skip);
  const waits: Waits = new Map(open.map(({ key }) => [key, new Set()]));
  const [byKey, byLabel] = [groupBy(rows, ({ key }) => key), new Map<string, Row[]>()];
  for (const row of rows) for (const label of row.labels ?? []) addToGroup(byLabel, label, row);
  /** A name that no row has may be a key from an earlier import. */
  const keysOf = (name: string): string[] =>
    (byKey.get(name) ?? byLabel.get(name))?.flatMap(({ key, done }) => (done && !waits.has(key) ? [] : key)) ?? [name];

  const parents = new Map<string, string>();
  for (const row of rows.filter(({ done }) => !done)) {
    const isOwnLabel = (name: string): boolean => name !== row.key && !!row.labels?.includes(name);
    for (const key of row.after.filter((name) => !isOwnLabel(name)).flatMap(keysOf))
      if (!row.skip) waits.get(row.key)?.add(key);
    for (const key of row.blocks?.flatMap(keysOf) ?? []) waits.get(key)?.add(row.key);
    const [parent] = row.parent && !row.skip ? keysOf(row.parent) : [];
    if (parent && waits.has(parent)) parents.set(row.key, parent);
  }
  addParts(waits, parents);
  if (inOrder) addOrder(waits, open);

  return open.map(({ key, description, priority, not_before, paths, decompose, formerly }) => ({
    key,
    description,
    priority,
    not_before,
    paths,
    decompose,
    formerly: formerly?.slice(0, MOST_FORMER_KEYS),
    after: [...(waits.get(key) ?? [])],
  }));
}
