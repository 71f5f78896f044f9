import { checkGitVersion, GitError } from "../git/run.ts";
import { reportFailure } from "./failure.ts";
import { createProgram } from "./program.ts";

/**
 * These commands check git's version first. Otherwise they would report an old git's errors as failures of the work.
 */
const LONG_RUNNING_COMMANDS = ["serve", "work", "demo"];

/** Checking git's version starts a process, so short commands do it only after git has failed. */
async function checkGitOnFailure(error: unknown): Promise<unknown> {
  if (!(error instanceof GitError)) return error;
  return checkGitVersion().then(
    () => error,
    (refusal: unknown) => refusal,
  );
}

export async function runCommand(): Promise<void> {
  // A reader such as `head` may close the pipe early. That is not a failure, and the command still finishes its work.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE") process.exitCode = 1;
    });
  }

  let wantsJson = false;
  const program = await createProgram(process.argv.slice(2));
  program.hook("preAction", async (root, command) => {
    wantsJson = command.optsWithGlobals().json === true;
    if (command.parent === root && LONG_RUNNING_COMMANDS.includes(command.name())) await checkGitVersion();
  });

  try {
    await program.parseAsync();
  } catch (error) {
    process.exitCode = reportFailure(await checkGitOnFailure(error), { json: wantsJson });
  }
}
