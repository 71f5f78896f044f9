import { inScope, without } from "../globs.ts";
import type { AskRecord } from "../nouns/ask.ts";

/** The `paths` of a task, from its first Ask. */
export function pathsOfTask({ payload }: Pick<AskRecord, "payload">): string[] {
  return Array.isArray(payload.paths) ? payload.paths.map(String) : [];
}

/** Those of the paths that are outside a Lane's scope or a task's `paths`. With no patterns, there is no bound. */
export function outsideOf(patterns: readonly string[], paths: readonly string[]): string[] {
  return patterns.length === 0 ? [] : without(paths, inScope(patterns, paths));
}
