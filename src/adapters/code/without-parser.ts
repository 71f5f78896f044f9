import { isWorthReading } from "../../code/describe/unparsed.ts";
import { dialectOf } from "../../code/imports/dialects.ts";
import { isManifest, readManifest } from "../../code/manifests.ts";
import type { CodeReader } from "../../engine/ports/code.ts";
import { cluesTo, fileClue } from "./clues.ts";

/** The parts of a code reader that need no parser, and so run anywhere. */
export const WITHOUT_PARSER = {
  isWorthReading,
  isManifest,
  readManifest,
  hasNode: (path) => Boolean(dialectOf(path)),
  fileClue,
  cluesTo,
} satisfies Partial<CodeReader>;
