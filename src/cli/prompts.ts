import type * as Clack from "@clack/prompts";

const QUIET_MS = 100;
const CTRL_C = "\x03";

/**
 * Discards input until none has come for a moment. Waiting for a pause also discards the repeats of a key that is held
 * down.
 */
function dropTypedAhead(): Promise<void> {
  const { stdin } = process;
  return new Promise((resolve) => {
    // If the process was stalled, input may be pending when the timer fires. `setImmediate` lets that be read first.
    const quiet = setTimeout(() => setImmediate(finish), QUIET_MS);
    function finish(): void {
      clearTimeout(quiet);
      stdin.off("data", drop).pause().setRawMode(false);
      resolve();
    }
    function drop(keys: Buffer): void {
      quiet.refresh();
      if (!keys.includes(CTRL_C)) return;
      finish();
      process.kill(process.pid, "SIGINT");
    }
    stdin.setRawMode(true).on("data", drop).resume();
  });
}

/**
 * Loads the prompt library and discards pending input, so that keys typed earlier, such as in a pager, can't answer a
 * prompt.
 */
export async function preparePrompts(): Promise<typeof Clack> {
  const prompts = await import("@clack/prompts");
  // Otherwise the letters of a sentence would move through a list of choices.
  for (const letter of "hjkl") prompts.settings.aliases.delete(letter);
  await dropTypedAhead();
  return prompts;
}

/** Requires a whole line of "y" or "yes", so that a y in some other word is not taken for consent. */
export async function askYesOrNo({ text }: typeof Clack, question: string): Promise<boolean> {
  const answer = await text({ message: `${question} (y/N)` });
  return typeof answer === "string" && /^y(es)?$/i.test(answer.trim());
}
