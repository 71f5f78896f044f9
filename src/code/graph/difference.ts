import type { Facts, Import, Unit } from "../facts.ts";

/** How one file changed. */
export interface Difference {
  /** The symbols written. None means the whole file. */
  names: string[];
  /** The new or changed units. Only what these use counts as read by the change. */
  units: Unit[];
  imports: Import[];
}

const importKey = (one: Import): string => JSON.stringify(one);

function lacking<T>(items: readonly T[], others: readonly T[], keyOf: (item: T) => string): T[] {
  const keys = new Set(others.map(keyOf));
  return items.filter((item) => !keys.has(keyOf(item)));
}

export function differenceOf(before: Facts | undefined, after: Facts): Difference {
  if (!before || before.broken || after.broken) return { names: [], units: after.units, imports: after.imports };
  const imports = lacking(after.imports, before.imports, importKey);
  const bound = new Set(imports.map((one) => one.as));
  const edited = new Set(lacking(after.units, before.units, ({ hash }) => hash));
  const gone = lacking(before.units, after.units, ({ hash }) => hash);
  // A new import changes the meaning of whatever already used its name.
  const isRebound = (unit: Unit): boolean => unit.mentions.some((mention) => bound.has(mention.split(".")[0]));
  const units = after.units.filter((unit) => edited.has(unit) || isRebound(unit));

  const keptOrder = (facts: Facts, changed: ReadonlySet<Unit>): string =>
    facts.units.flatMap((unit) => (changed.has(unit) ? [] : [unit.hash])).join();
  const touched = [...units, ...gone];
  const isWhole =
    touched.some(({ names }) => names.length === 0) ||
    lacking(before.imports, after.imports, importKey).length > 0 ||
    keptOrder(before, new Set(gone)) !== keptOrder(after, edited);
  const names = [...touched.flatMap((unit) => unit.names), ...imports.map((one) => one.as ?? `import ${one.module}`)];
  return { names: isWhole ? [] : names, units, imports };
}
