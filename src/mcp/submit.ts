// Ways to submit that cost a model fewer tokens than whole files. Both become `files`.
import * as z from "zod";
import { CommitId, FilePath, Id } from "../protocol/names.ts";
import type { FileEdit } from "../protocol/operations/changesets.ts";
import { parse } from "../protocol/parse.ts";
import { conflict, malformed, quote } from "../protocol/refusal.ts";
import type { Fields, Scope } from "./scope.ts";

export const Replacements = z
  .array(z.strictObject({ path: FilePath, old: z.string().min(1), new: z.string() }))
  .min(1)
  .max(1_000)
  .describe("Each replaces text that occurs once in the file at base. Use files beside it to add or delete");

export const CheckoutPaths = z
  .array(
    z
      .string()
      .transform((path) => path.replace(/^\.\/(?=.)|\/$/g, ""))
      .pipe(z.union([z.literal("."), FilePath])),
  )
  .min(1)
  .describe(
    'The cheapest way, and it needs no base: files or folders of the local checkout to send as they are on disk, committed or not. ["."] is every change',
  );

const HINT = "Send checkout alone, or a base with edits and files.";

const FromCheckout = z.object({ checkout: CheckoutPaths, ask: Id.optional() });
const FromEdits = z.object({
  repo: z.string(),
  base: CommitId,
  edits: Replacements,
  files: z.array(z.unknown()).default([]),
});

function replaceOnce(content: string, edit: z.infer<typeof Replacements>[number]): string {
  const at = content.indexOf(edit.old);
  if (at >= 0 && !content.includes(edit.old, at + 1))
    return content.slice(0, at) + edit.new + content.slice(at + edit.old.length);
  throw conflict(
    "edit_does_not_apply",
    `${quote(edit.old)} occurs ${at < 0 ? "nowhere" : "more than once"} in ${quote(edit.path)}.`,
    "Nothing was submitted. Copy old exactly from file_read at base, with enough lines around it to be unique.",
  );
}

async function applyEdits({ client }: Scope, input: Fields): Promise<unknown[]> {
  const { repo, base, edits, files } = parse(FromEdits, input, "The input", HINT);
  async function read(path: string): Promise<string> {
    const { content, encoding, lfs } = await client.call("file_read", { repo, path, commit: base });
    if (lfs)
      throw malformed(
        "not_text",
        `${quote(path)} is an LFS file, and git has only its pointer.`,
        "Send it whole in files.",
      );
    if (encoding === "utf8") return content;
    throw malformed("not_text", `${quote(path)} is not UTF-8 text.`, "Send it whole in files, as base64.");
  }
  const contents = new Map<string, string>();
  for (const edit of edits)
    contents.set(edit.path, replaceOnce(contents.get(edit.path) ?? (await read(edit.path)), edit));
  return [...files, ...[...contents].map(([path, content]): FileEdit => ({ path, content }))];
}

/** Converts `edits` or `checkout` into the `files` that `changeset_submit` takes. */
export async function withWholeFiles(scope: Scope, input: Fields): Promise<Fields> {
  // Ignore `filtered`: text that a model wrote has not been through a git filter, whatever the model claims.
  const { checkout, edits, filtered: _claimed, ...rest } = input;
  if ([checkout, edits, rest.files, rest.shard, rest.head].every((form) => form === undefined))
    throw malformed(
      "invalid_input",
      "The input holds no change.",
      scope.readCheckout ? HINT : "Send a base with edits or files.",
    );
  if (checkout === undefined) return edits === undefined ? rest : { ...rest, files: await applyEdits(scope, input) };
  if (!scope.readCheckout || input.repo !== scope.repo) {
    throw malformed(
      "no_checkout",
      "This MCP server is not running in a checkout of that repo.",
      "Send edits or files instead, or start `zz mcp` in the checkout.",
    );
  }
  const rival = ["base", "edits", "files", "shard", "head"].find((field) => input[field] != null);
  if (rival) throw malformed("invalid_input", `checkout can't be given with ${rival}.`, HINT);
  const wanted = parse(FromCheckout, input, "The input", "Name paths from the top of the checkout, such as src/a.ts.");
  return { ...rest, ...(await scope.readCheckout(wanted.checkout, wanted.ask)) };
}
