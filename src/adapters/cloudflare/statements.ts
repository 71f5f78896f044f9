import type { Value } from "../../engine/schema/table.ts";
import type { Parameter } from "../sql/database.ts";
import { encodeText } from "../sql/text-escape.ts";

/** In a Durable Object, and in D1. */
export const MOST_PARAMETERS = 100;

const LIST_OR_PARAMETER = /IN \(\?(?:, \?)+\)|\?/g;

/** Escapes a statement's texts. If it has too many parameters, each list after `IN` becomes one, as JSON. */
export function prepared(statement: string, given: readonly Parameter[]): [statement: string, values: Value[]] {
  const values = given.map((value) => (typeof value === "string" ? encodeText(value) : (value as Value)));
  if (values.length <= MOST_PARAMETERS) return [statement, values];
  const fewer: Value[] = [];
  const shorter = statement.replace(LIST_OR_PARAMETER, (found) => {
    const own = values.splice(0, found.split("?").length - 1);
    fewer.push(found === "?" ? (own[0] as Value) : JSON.stringify(own));
    return found === "?" ? found : "IN (SELECT value FROM json_each(?))";
  });
  return [shorter, fewer];
}
