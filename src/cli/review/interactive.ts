import { Refusal } from "../../protocol/refusal.ts";
import { knownFailures } from "../../protocol/rules/known-failures.ts";
import { dim, red } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { askYesOrNo, preparePrompts } from "../prompts.ts";
import type { ScopedChangeset } from "../views/changeset.ts";
import { fix } from "./fixing.ts";
import { changesetLines, decide, fixedLine, type Verdict } from "./reviewing.ts";

type Choice = Verdict | "edit" | "full" | "skip" | "quit";

async function choose(changeset: ScopedChangeset, place: string, partial: boolean): Promise<Choice> {
  const [failure] = knownFailures(changeset);
  for (;;) {
    const prompts = await preparePrompts();
    const { isCancel, select, text } = prompts;
    const choice = await select({
      message: `${changeset.id} (${place})${failure ? ", which is known to fail a check" : ""}`,
      // The default is Skip, so that a stray or repeated Enter can't land a change.
      initialValue: "skip",
      options: [
        { value: "approve", label: "Approve", hint: failure ? "in spite of the failure" : "lands it" },
        { value: "revise", label: "Revise", hint: "a worker goes on from this draft, with your note" },
        { value: "edit", label: "Edit", hint: "fix it yourself, then decide" },
        { value: "send-back", label: "Send back", hint: "a worker starts again with your reason" },
        { value: "deny", label: "Deny", hint: "nobody tries again until you say so" },
        ...(partial ? [{ value: "full", label: "Show the whole change" }] : []),
        { value: "skip", label: "Skip" },
        { value: "quit", label: "Quit" },
      ],
    });
    if (isCancel(choice)) return "quit";
    if (choice === "edit" || choice === "full" || choice === "skip" || choice === "quit") return choice;
    if (choice === "approve") {
      // People also press the arrows and Enter in a pager, so approving takes a typed confirmation.
      if (await askYesOrNo(prompts, `Approve ${changeset.id}?`)) return { action: "grant" };
      continue;
    }
    const reason = await text({
      message: choice === "deny" ? "Why?" : "What should change?",
      validate: (value) => (value?.trim() ? undefined : "Give a reason, or press Esc to go back."),
    });
    if (isCancel(reason)) continue;
    if (choice === "revise") return { action: "revise", text: reason, comments: [] };
    return { action: "deny", reason, followUp: choice === "send-back" };
  }
}

/** Reviews one Changeset, and any revisions that the user makes of it. Returns false if the user quits. */
async function reviewOneInteractively(
  context: Context,
  first: ScopedChangeset,
  place: string,
  startFull: boolean,
): Promise<boolean> {
  const { output } = context;
  let changeset = first;
  let full = startFull;
  await output.page(await changesetLines(context, changeset, full));
  while (changeset.state === "in_review") {
    const choice = await choose(changeset, place, !full && changeset.last_seen !== null);
    if (choice === "quit") return false;
    if (choice === "skip") break;
    if (typeof choice !== "string") {
      output.print(["", (await decide(context, changeset, choice)).line]);
      break;
    }
    if (choice === "edit") {
      const fixed = await fix(context, changeset);
      output.print(["", fixedLine(changeset, fixed), ""]);
      if (!fixed) continue;
      changeset = { ...fixed, last_seen: changeset.id };
    }
    full = choice === "full";
    await output.page(await changesetLines(context, changeset, full));
  }
  output.print([""]);
  return true;
}

export async function reviewInteractively(
  context: Context,
  changesets: readonly ScopedChangeset[],
  full: boolean,
): Promise<void> {
  for (const [index, changeset] of changesets.entries()) {
    try {
      if (!(await reviewOneInteractively(context, changeset, `${index + 1} of ${changesets.length}`, full))) return;
    } catch (error) {
      // Someone else may have answered this review in the meantime, so go on to the next one.
      if (!(error instanceof Refusal) || error.kind === "unavailable") throw error;
      context.output.print(["", [red("Refused: "), error.message], dim(error.hint), ""]);
    }
  }
}
