const TITLE_LENGTH = 100;

export function firstLine(text: string): string {
  return text.split(/\r?\n/, 1)[0] ?? "";
}

/** The first line of a text, short enough for a list. */
export function titleOf(text: string): string {
  const line = firstLine(text.trimStart());
  return line.length > TITLE_LENGTH
    ? `${[...line.slice(0, 2 * TITLE_LENGTH)].slice(0, TITLE_LENGTH - 1).join("")}…`
    : line;
}

/** Truncates a text to `most` UTF-16 units, without splitting a surrogate pair. */
export function startOf(text: string, most: number): string {
  return text.length > most ? text.slice(0, most).replace(/\p{Cs}$/u, "") : text;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Joins the first few items, as in "a, b, c and 2 more". */
export function some(items: readonly string[], most = 3): string {
  const rest = items.length - most;
  return items.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export function timeOf(ms: number): string {
  return new Date(ms).toISOString();
}

/** Wraps text in a Markdown code fence that is longer than any run of backticks in it. */
export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

export function withoutCredentials(text: string): string {
  return text.replace(/(\w:\/\/)[^/\s]*@/g, "$1");
}
