import type { Value } from "../../engine/schema/table.ts";
import type { Parameter } from "../sql/database.ts";
import { encodeText } from "../sql/text-escape.ts";

/** In a Durable Object, and in D1. */
export const MOST_PARAMETERS = 100;

const LIST_OR_PARAMETER = /IN \(\?(?:, \?)+\)|\?/g;

/** Half of a surrogate pair becomes U+FFFD, as in the other databases. Cloudflare would make three of it. */
function stored(text: string): string {
  return encodeText(text).replace(/\p{Cs}/gu, "\ufffd");
}

/** Escapes a statement's texts. If it has too many parameters, each list after `IN` becomes one, as JSON. */
export function prepared(statement: string, given: readonly Parameter[]): [statement: string, values: Value[]] {
  const values = given.map((value) => (typeof value === "string" ? stored(value) : (value as Value)));
  if (values.length <= MOST_PARAMETERS) return [statement, values];
  const fewer: Value[] = [];
  const shorter = statement.replace(LIST_OR_PARAMETER, (found) => {
    const own = values.splice(0, found.split("?").length - 1);
    fewer.push(found === "?" ? (own[0] as Value) : JSON.stringify(own));
    return found === "?" ? found : "IN (SELECT value FROM json_each(?))";
  });
  return [shorter, fewer];
}
