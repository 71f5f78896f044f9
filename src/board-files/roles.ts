import { posix } from "node:path";
import * as z from "zod";
import { Letter, type Seat } from "../protocol/nouns/board.ts";
import { malformed } from "../protocol/refusal.ts";
import { roleGaps } from "../protocol/role-document.ts";
import { parseYaml } from "../protocol/yaml-text.ts";
import { plainSpaces, type Tree } from "./tree.ts";

export type SeatName = Pick<Seat, "letter" | "concern">;

const suffixOf = (letter: string): string => `.${letter.toLowerCase()}.role.md`;

export function rolePath(folder: string, { concern, letter }: SeatName): string {
  return posix.join(folder, concern.replace(/^\.+|[/\\:*?"<>|]/g, "-") + suffixOf(letter));
}

/** A seat that has changed its concern keeps the file that it had. */
export function findRole(tree: Tree, folder: string, seat: SeatName): string {
  const usual = rolePath(folder, seat);
  const earlier = tree.has(usual) ? undefined : tree.list(folder).find((name) => name.endsWith(suffixOf(seat.letter)));
  return earlier ? posix.join(folder, earlier) : usual;
}

/** Parses the front matter of a Markdown file. Errors use the line numbers of the whole file. */
export function frontMatter<T extends z.ZodType>(schema: T, path: string, text: string, hint: string): z.output<T> {
  const [, before, yaml] = /^(\s*)---[ \t]*(\n(?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/.exec(text) ?? [];
  if (yaml !== undefined) return parseYaml(schema, path, plainSpaces(before + yaml), hint, "the front matter");
  throw malformed("invalid_input", `${path}, line 1: it must start with front matter between two lines of ---.`, hint);
}

/** Refuses a role document that is malformed or unfinished. */
export function checkRole(path: string, text: string, letter: string): void {
  const schema = z.strictObject({
    name: z.string().trim().min(1, "must not be empty"),
    type: z.string().toUpperCase().pipe(z.literal("ROLE")),
    letter: Letter.refine((given) => given === letter, `must be ${letter}, the seat's letter`),
    concern: z.string().trim().min(1, "must not be empty"),
    summary: z.string(),
  });
  frontMatter(schema, path, text, "The front matter has name, type: ROLE, letter, concern and summary.");
  const gaps = roleGaps(text);
  const [first] = gaps;
  if (!first) return;
  const line = first.line ?? text.trimEnd().split("\n").length;
  const causes = gaps.map(({ section, line }) => `${section} is ${line === undefined ? "missing" : "empty"}`);
  throw malformed(
    "role_incomplete",
    `${path}, line ${line}: the section ${causes.join(", ")}.`,
    `Write under each heading, then run \`zz board seat role --seat ${letter}\`.`,
  );
}
