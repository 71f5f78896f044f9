import { rm } from "node:fs/promises";
import { editsBetween, filesWrittenBetween, treeOf } from "../../checkout/change.ts";
import type { Checkout } from "../../checkout/checkout.ts";
import { checkOutDraft, workingTree } from "../../checkout/draft.ts";
import { signatureOf } from "../../engine/core/repo/signature.ts";
import { textOf } from "../../git-objects/tree.ts";
import { changesetRef } from "../../protocol/names.ts";
import { isLive } from "../../protocol/nouns/changeset.ts";
import { conflict, forbidden } from "../../protocol/refusal.ts";
import { notOpen } from "../../protocol/rules/review.ts";
import { shellWord } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { withExtraLine, wrongUsage } from "../failure.ts";
import { accessTo } from "../repo/git-access.ts";
import { rightsOf } from "../rights.ts";
import { privateFolder, runUserProgram, userEditor } from "../user-programs.ts";
import type { ScopedChangeset } from "../views/changeset.ts";

const ENDS_IN_TRAILERS = /\n\n(?:[\w-]+: .*\n)*[\w-]+: .*$/;

/** The fix lands under the reviewer's name, so the message names whoever wrote the rest. */
function messageWithCoAuthor({ message, author }: ScopedChangeset, reviewer: string | undefined): string {
  const { name, email } = signatureOf(author);
  const trailer = `Co-authored-by: ${name} <${email}>`;
  const text = message.trimEnd();
  if (author === reviewer || text.split("\n").includes(trailer)) return message;
  return `${text}${ENDS_IN_TRAILERS.test(text) ? "\n" : "\n\n"}${trailer}`;
}

/** Checks the caller's rights first, so that nobody edits files only to have the result refused. */
async function checkMayFix(context: Context, changeset: ScopedChangeset): Promise<void> {
  if (!isLive(changeset)) throw notOpen(changeset);
  if (!(await (await rightsOf(context)).isAmong("maintainers", changeset.lane, changeset.write_set))) {
    throw forbidden(
      "out_of_scope",
      `Only a maintainer of the Lane ${changeset.lane} may edit ${changeset.id}.`,
      "Propose a change of your own with: zz repo submit",
    );
  }
  if (!userEditor() && !context.output.interactive)
    throw wrongUsage("--edit needs an editor or a terminal.", "Set EDITOR to a command that takes the draft's folder.");
}

/** Returns false if the editor failed. A shell's exit code is ignored, as it only reflects the last command typed. */
async function letUserEdit(context: Context, id: string, folder: string): Promise<boolean> {
  const editor = userEditor();
  if (editor) return (await runUserProgram(editor, { args: [folder], cwd: folder })) === 0;
  context.output.note(`This is a shell in a copy of ${id}. Make your fix, then leave with: exit`);
  await runUserProgram(shellWord(process.env.SHELL || "sh"), { cwd: folder });
  return true;
}

async function submitFix(context: Context, changeset: ScopedChangeset, draft: Checkout, tree: string): Promise<string> {
  const { client, repo } = await context.inRepo();
  const { id, base, head } = changeset;
  const files = await editsBetween(draft, await treeOf(draft, base ?? undefined), tree);
  if (files.length === 0)
    throw conflict("nothing_to_submit", `Your fix undoes all of ${id}.`, `To deny it: zz review ${id} --deny REASON`);
  const message = messageWithCoAuthor(changeset, (await rightsOf(context)).agent);
  // Git's filters don't run in the draft. Files that the reviewer did not edit are already in their stored form, and
  // the rest are not.
  const edited = new Set((await filesWrittenBetween(draft, await treeOf(draft, head), tree)).map(textOf));
  const filtered = files.map(({ path }) => path).filter((path) => !edited.has(path));
  return (await client.call("changeset_submit", { repo, revises: id, base, message, files, filtered })).id;
}

/**
 * Lets the user edit a Changeset's files, and submits the result as a revision. Returns undefined if nothing was
 * changed.
 */
export async function fix(context: Context, changeset: ScopedChangeset): Promise<ScopedChangeset | undefined> {
  await checkMayFix(context, changeset);
  const { client, repo } = await context.inRepo();
  const { id, head } = changeset;
  const access = await accessTo(context, await client.call("repo_get", { repo }), "read");
  const folder = await privateFolder(id);
  let holdsWork = false;
  try {
    const draft = await context.output.progress(`Opening ${id}`, () =>
      checkOutDraft(folder, access, changesetRef(id), head),
    );
    holdsWork = true;
    const finished = await letUserEdit(context, id, folder);
    const tree = await workingTree(draft);
    holdsWork = tree !== (await treeOf(draft, head));
    if (!finished)
      throw conflict("editor_failed", "The editor failed, so nothing was submitted.", "Check $VISUAL and $EDITOR.");
    if (!holdsWork) return undefined;
    const revision = await submitFix(context, changeset, draft, tree);
    holdsWork = false;
    return await client.call("changeset_get", { repo, changeset: revision, analyse: false });
  } catch (error) {
    throw holdsWork ? withExtraLine(error, `Your fix is kept in ${folder}`) : error;
  } finally {
    if (!holdsWork) await rm(folder, { recursive: true, force: true });
  }
}
