// Runs one zz command after another, each as if it had a process of its own. See warm-cli.ts.
import { Readable } from "node:stream";

const MAIN = new URL("../dist/src/cli/main.js", import.meta.url);
const STREAMS = [process.stdout, process.stderr];
/** Node's exit code for a module that is left awaiting a promise which nothing can settle. */
const UNFINISHED = 13;

let runs = 0;

function replaceEnvironment(env) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
}

async function run({ argv, cwd, env, mark }) {
  replaceEnvironment(env);
  process.chdir(cwd);
  process.argv = argv;
  Object.defineProperty(process, "stdin", { value: Readable.from([]), configurable: true });
  const exitListeners = process.listenerCount("exit");
  let isFinished = false;

  // A process ends when its event loop is empty, so that is when the command ends here.
  process.channel.unref();
  process.once("beforeExit", () => {
    if (!isFinished) process.exitCode ||= UNFINISHED;
    // A command that left work for the process's exit gets a real exit.
    if (process.listenerCount("exit") > exitListeners) return;
    for (const stream of STREAMS) stream.removeAllListeners("error").write(`${mark}${process.exitCode ?? 0}\n`);
    process.exitCode = undefined;
    process.chdir("/");
    process.channel.ref();
  });
  // The query makes Node evaluate this one module again. All that it imports stays loaded.
  await import(`${MAIN}?run=${++runs}`);
  isFinished = true;
}

process.on("message", run);
