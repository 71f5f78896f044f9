export type ConfigEntry = [key: string, value: string];

/** Splits the output of `git config -z`. A key with no value is true. */
export function parseConfigEntry(record: string): ConfigEntry {
  const newline = record.indexOf("\n");
  return newline < 0 ? [record, "true"] : [record.slice(0, newline), record.slice(newline + 1)];
}

/** The settings of keys such as `SECTION.NAME.FIELD`, by name and field. */
export function sectionsOf(entries: readonly ConfigEntry[], section: string): Map<string, Record<string, string>> {
  const named = new Map<string, Record<string, string>>();
  for (const [key, value] of entries) {
    const lastDot = key.lastIndexOf(".");
    if (!key.startsWith(`${section}.`) || lastDot === section.length) continue;
    const name = key.slice(section.length + 1, lastDot);
    named.set(name, { ...named.get(name), [key.slice(lastDot + 1)]: value });
  }
  return named;
}

/** The text of a git configuration file. Names and values may hold anything, since both are quoted. */
export function formatConfig(entries: readonly ConfigEntry[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const lines = entries.map(([key, value]) => {
    const [firstDot, lastDot] = [key.indexOf("."), key.lastIndexOf(".")];
    const name = firstDot === lastDot ? "" : ` ${quoted(key.slice(firstDot + 1, lastDot))}`;
    return `[${key.slice(0, firstDot)}${name}]\n\t${key.slice(lastDot + 1)} = ${quoted(value)}\n`;
  });
  return lines.join("");
}
