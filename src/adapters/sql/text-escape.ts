// PostgreSQL's text can't hold NUL, and SQLite's driver cuts a string short at one. So both store text escaped. The
// escape keeps order and prefixes, so a query answers as it would on the text itself.
const [NUL, ESCAPE] = ["\u0000", "\u0001"];
const [ESCAPED_NUL, ESCAPED_ESCAPE] = ["\u0001\u0002", "\u0001\u0003"];

export function encodeText(text: string): string {
  if (!text.includes(ESCAPE) && !text.includes(NUL)) return text;
  return text.replaceAll(ESCAPE, ESCAPED_ESCAPE).replaceAll(NUL, ESCAPED_NUL);
}

export function decodeText(text: string): string {
  return text.includes(ESCAPE) ? text.replaceAll(ESCAPED_NUL, NUL).replaceAll(ESCAPED_ESCAPE, ESCAPE) : text;
}
