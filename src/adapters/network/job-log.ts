import { stripVTControlCharacters } from "node:util";

/**
 * Tidies the end of an Actions job's log. It drops the time that starts each line, and the clean-up steps after the last
 * error, which would otherwise be most of what an agent sees.
 */
export function tidyJobLog(log: string): string {
  const text = stripVTControlCharacters(log).replace(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/gm, "");
  const error = text.lastIndexOf("##[error]");
  const end = error < 0 ? -1 : text.indexOf("\n", error);
  return end < 0 ? text : text.slice(0, end);
}
