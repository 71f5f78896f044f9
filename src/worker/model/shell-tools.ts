import { readdir } from "node:fs/promises";
import { type ToolSet, tool } from "ai";
import * as z from "zod";
import { type CommandOptions, runCommand } from "../../sandbox/run-command.ts";
import type { Run } from "../agent/runner.ts";
import { MAX_TOOL_CHARACTERS } from "./clip.ts";
import { confine } from "./confine.ts";
import { KEY_VARIABLES } from "./providers.ts";

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 1_800;
const HALF = MAX_TOOL_CHARACTERS / 2 - 200;
/** Variables that the model's commands don't get. ZZ_RESULT is one, since only the runner may write the result. */
const WITHHELD = [...KEY_VARIABLES, "ZZ_RESULT"];

// Git runs in the sandbox like any other command, because the model can edit its config. Arguments are passed in
// variables, so they need no quoting.
const GIT = "git -c core.quotePath=false";
const FIND = `${GIT} ls-files --cached --others --exclude-standard --deduplicate -- ":(glob)$GLOB"`;
const GREP = `${GIT} --literal-pathspecs grep --untracked --no-color -InE -e "$PATTERN" -- "$WITHIN"`;

type Place = Pick<Run, "folder" | "env" | "wrapper">;
type Command = Pick<CommandOptions, "command" | "signal"> & { variables?: Record<string, string>; seconds?: number };

/** Holds only the start and end of the output, however much there is. */
async function shell(place: Place, given: Command): Promise<{ output: string; ending: string; code: number | null }> {
  const { command, signal, variables, seconds = DEFAULT_SECONDS } = given;
  const env = Object.fromEntries(Object.entries(place.env).filter(([name]) => !WITHHELD.includes(name)));
  let start = "";
  let length = 0;
  const ended = await runCommand({
    command,
    cwd: place.folder,
    env: { ...env, ...variables },
    wrapper: place.wrapper,
    timeoutMs: seconds * 1_000,
    signal,
    onOutput(text) {
      start += text.slice(0, HALF - start.length);
      length += text.length;
    },
  });
  const rest = length - start.length;
  const gap = rest > HALF ? `\n[${rest - HALF} characters left out]\n` : "";
  const output = start + gap + ended.tail.slice(ended.tail.length - Math.min(rest, HALF));
  let ending = ended.exitCode === null ? `Ended by ${ended.signal}` : `Exit code ${ended.exitCode}`;
  if (ended.stopped) ending = ended.stopped === "timeout" ? `Timed out after ${seconds} s` : "Interrupted";
  // The round trip through UTF-8 replaces half of a surrogate pair, which providers refuse.
  return { output: Buffer.from(output).toString(), ending, code: ended.exitCode };
}

async function runSearch(place: Place, command: Command): Promise<string> {
  const { output, ending, code } = await shell(place, command);
  if (code === 0 || code === 1) return output || "Nothing matches.";
  throw new Error(output || ending);
}

export function shellTools(place: Place): ToolSet {
  return {
    list_files: tool({
      description: "List what is in a folder or, with glob, the files that match anywhere.",
      inputSchema: z.object({
        path: z.string().nullish().describe("By default, the root"),
        glob: z.string().nullish().describe("From the root, such as src/**/*.ts"),
      }),
      async execute({ path, glob }, { abortSignal: signal }) {
        if (glob) return runSearch(place, { command: FIND, variables: { GLOB: glob }, signal });
        const entries = await readdir(await confine(place.folder, path ?? ""), { withFileTypes: true });
        const names = entries
          .filter(({ name }) => name !== ".git")
          .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));
        return names.sort().join("\n");
      },
    }),
    search: tool({
      description: "Find lines in the files that git does not ignore. Gives PATH:LINE:TEXT.",
      inputSchema: z.object({
        pattern: z.string().min(1).describe("A POSIX extended regular expression"),
        path: z.string().nullish().describe("A file or folder to keep to"),
      }),
      async execute({ pattern, path }, { abortSignal: signal }) {
        const variables = { PATTERN: pattern, WITHIN: await confine(place.folder, path ?? "") };
        return runSearch(place, { command: GREP, variables, signal });
      },
    }),
    run_command: tool({
      description:
        "Run a line of /bin/sh at the root of the working folder, with no input. Nothing that it starts outlives it.",
      inputSchema: z.object({
        command: z.string().min(1),
        timeout_seconds: z.number().positive().max(MAX_SECONDS).nullish().describe(`By default, ${DEFAULT_SECONDS}`),
      }),
      async execute({ command, timeout_seconds }, { abortSignal: signal }) {
        const { output, ending } = await shell(place, { command, seconds: timeout_seconds ?? undefined, signal });
        return `${output.trimEnd()}\n[${ending}]`.trimStart();
      },
    }),
  };
}
