/** The form in which text is compared with a query, so that letter case and accents make no difference. */
export function searchable(text: string): string {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

/** The words of a query. A text matches if it contains each of them, in any order. */
export function queryWords(query = ""): string[] {
  return [...new Set(searchable(query).match(/[^\s"“”]+/g))];
}
