import type { RawName } from "../git-objects/tree.ts";
import { quote } from "../protocol/refusal.ts";
import { some } from "../protocol/text.ts";
import { textOf } from "./entries.ts";

const MAX_PATHS_NAMED = 5;

/**
 * Thrown when part of the agent's work can't be submitted, so none of it is. The message tells the next run the path
 * and the cause.
 */
export class UnsubmittableWork extends Error {}

export function pathsText(names: readonly RawName[]): string {
  return some(names.map(textOf).map(quote), MAX_PATHS_NAMED);
}
