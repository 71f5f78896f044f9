export function addToGroup<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Key, Item>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) addToGroup(groups, keyOf(item), item);
  return groups;
}

/** Splits items into runs that weigh about `most`. It takes each item only when it needs it. */
export function* slicesOf<T>(items: Iterable<T>, most: number, weightOf: (item: T) => number): Generator<T[]> {
  let slice: T[] = [];
  let weight = 0;
  for (const item of items) {
    const added = weightOf(item);
    if (slice.length > 0 && weight + added > most) {
      yield slice;
      [slice, weight] = [[], 0];
    }
    slice.push(item);
    weight += added;
  }
  if (slice.length > 0) yield slice;
}
