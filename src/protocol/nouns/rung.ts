import * as z from "zod";

export const REPO_RUNG = "_repo";
export const LADDER_REFS = "refs/notes/zz/ladder";

/**
 * For each kind of rung, what its git note is attached to: the object that it describes (`code`), a commit
 * (`changeset`), or the repo's root commit (`root`).
 */
export const NOTE_TARGET_OF_KIND = {
  repo: "code",
  directory: "code",
  file: "code",
  function: "code",
  lines: "code",
  changeset: "changeset",
  filechange: "changeset",
  linechange: "changeset",
  release: "root",
  package: "root",
  contributor: "root",
  dependencies: "root",
  ask: "root",
  answer: "root",
} as const;

export type RungKind = keyof typeof NOTE_TARGET_OF_KIND;
export const RungKind = z.enum(Object.keys(NOTE_TARGET_OF_KIND) as [RungKind, ...RungKind[]]);

export const Source = z.looseObject({
  kind: z.string(),
  ref: z.string(),
  title: z.string().optional(),
  author: z.string().optional(),
  at: z.string().optional(),
});
export type Source = z.infer<typeof Source>;

export const Writer = z.object({ kind: z.enum(["parser", "model", "agent"]), name: z.string().optional() });
export type Writer = z.infer<typeof Writer>;

export interface Rung {
  path: string;
  kind: RungKind;
  summary: string;
  sources: Source[];
  children: (Rung | { ref: string })[];
  /** Absent in a request; zz fills it in. */
  written_by?: Writer;
  /** The code has changed since a person or model wrote the summary. */
  stale?: boolean;
  /** Identifies the current version of the code: a git object's id, or a hash of a function's text. */
  fingerprint?: string;
  /** The `fingerprint` that a written summary was written for. */
  written_for?: string;
  /** The parser's own summary, where a written one has replaced it. */
  parsed_summary?: string;
  signature?: string;
  /** The first and last line, from 1. */
  lines?: [number, number];
  [field: string]: unknown;
}

export const RungPath = z
  .string()
  .min(1)
  .max(4_200)
  .regex(/^[^\0]*$/, "must not contain NUL");

export const Rung: z.ZodType<Rung, Pick<Rung, "path" | "kind"> & Partial<Rung>> = z.looseObject({
  path: RungPath,
  kind: RungKind,
  summary: z.string().default(""),
  sources: z.array(Source).default([]),
  get children() {
    return z.array(z.union([z.strictObject({ ref: RungPath }), Rung])).default([]);
  },
  written_by: Writer.optional(),
  stale: z.boolean().optional().describe("The code has changed since a person or model wrote the summary"),
  written_for: z.string().optional().describe("The fingerprint of the code that the summary was written for"),
}) as never;

export const PARSER: Writer = { kind: "parser" };

export function isEmbedded(child: Rung["children"][number]): child is Rung {
  return "path" in child;
}

export function isWritten(rung: Rung): boolean {
  return rung.written_by !== undefined && rung.written_by.kind !== "parser";
}

/** A rung and all those embedded in it. */
export function flatten(rung: Rung): Rung[] {
  return [rung, ...rung.children.filter(isEmbedded).flatMap(flatten)];
}
