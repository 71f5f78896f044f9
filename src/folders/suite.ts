import type { CheckConditions, CheckFailure, Suite } from "../protocol/nouns/checks.ts";
import type { CommandCheck } from "../protocol/nouns/policy.ts";
import { isCommand, variablesOf } from "../protocol/nouns/policy.ts";
import { some } from "../protocol/text.ts";
import { unreachableHostText } from "../sandbox/hosts.ts";
import { type CommandResult, runCommand, TAIL_CHARS } from "../sandbox/run-command.ts";
import { restoreCaches } from "./caches.ts";
import type { WorkFolder } from "./folder.ts";
import type { Machine } from "./machine.ts";
import { openSession, releasedVariables } from "./session.ts";

const CHECK_TIMEOUT_SECONDS = 600;
const SETUP_TIMEOUT_SECONDS = 1_800;
/** The longest list that `CheckConditions` accepts. */
const MAX_NAMES = 1_000;
const MAX_REASON_LENGTH = 200;

export interface SuiteOptions {
  /** The commit that the folder's is compared with. Commands get it as ZZ_BASE. */
  base: string | null;
  /**
   * The checked-out commit, if it is on the default branch or may land unchanged. If it is given, the downloads of
   * `setup` are cached.
   */
  commit?: string;
  /** With no sandbox, whether the commands get the user's whole environment. */
  isTrusted: boolean;
  signal: AbortSignal;
  onStart?: (check: string) => void;
  onOutput?: (text: string) => void;
  /** Called with each message that zz itself adds. These are also appended to a failure's output. */
  onNote?: (text: string) => void;
}

interface SuiteResult {
  failure: CheckFailure | null;
  conditions: CheckConditions;
}

function endingOf({ stopped, exitCode, signal }: CommandResult, seconds: number): string {
  if (stopped === "timeout") return `timed out after ${seconds} s`;
  return exitCode === null ? `was ended by ${signal}` : `exited with code ${exitCode}`;
}

function whyLacking({ env }: Machine, variable: string): string {
  const release = `zz sandbox save --env ${variable}`;
  return env[variable] === undefined
    ? `which is not set where this runner was started. Export it there and, if you have not yet, run: ${release}`
    : `which this runner does not release. To do so, run: ${release}`;
}

/** Runs `setup` and then each check, and stops at the first failure. Throws if it is aborted. */
export async function runSuite(
  folder: WorkFolder,
  { setup, checks }: Pick<Suite, "setup" | "checks">,
  options: SuiteOptions,
): Promise<SuiteResult> {
  const { machine, contents, secrets } = folder;
  const { base, isTrusted, signal, onOutput } = options;
  const notes: string[] = [];
  function note(given: string): void {
    const text = secrets.mask(given);
    notes.push(text);
    options.onNote?.(text);
  }
  // Don't cache downloads if an earlier run left a kept folder. Its files could affect `setup`, and so poison the
  // cache.
  const commit = folder.hasKeptFolders ? undefined : options.commit;
  const cacheUse = {
    root: machine.root,
    home: folder.home,
    isLanded: folder.isLanded,
    setup,
    commit,
    entries: contents.entries,
  };
  const keepDownloads = machine.sandbox && (await restoreCaches(cacheUse));
  const session = await openSession(folder, { isTrusted, onRefused: note });
  const [variables, withheld] = [new Set<string>(), new Set<string>()];

  async function run(check: CommandCheck): Promise<CheckFailure | null> {
    const { name, timeout_seconds: seconds = CHECK_TIMEOUT_SECONDS } = check;
    options.onStart?.(name);
    const { given, asked } = variablesOf(check);
    const released = releasedVariables(machine, (key) => asked.includes(key));
    const env = { ...session.env, ...released, CI: "true", ZZ_BASE: base ?? "", ...given };
    const lacking = asked.filter((variable) => !Object.hasOwn(env, variable));
    for (const variable of [...Object.keys(released), ...asked])
      (lacking.includes(variable) ? withheld : variables).add(variable);
    for (const variable of lacking) note(`${name} asks for ${variable}, ${whyLacking(machine, variable)}`);

    const command = { command: check.run, cwd: folder.code, env, wrapper: session.wrapper };
    secrets.addVariables(given);
    let tail = "";
    const output = secrets.maskOutput((text) => {
      tail = (tail + text).slice(-TAIL_CHARS);
      onOutput?.(text);
    });
    const result = await runCommand({ ...command, signal, onOutput: output.write, timeoutMs: seconds * 1_000 });
    output.end();
    signal.throwIfAborted();
    if (result.exitCode === 0 && !result.stopped) return null;
    const unreachable = machine.sandbox && unreachableHostText(tail, machine.sandbox.reachable);
    if (unreachable) note(unreachable);
    const ending = [...contents.gaps, ...notes].map((text) => `[${text}]\n`).join("");
    const gap = ending && tail && !tail.endsWith("\n") ? "\n" : "";
    const reason = endingOf(result, seconds) + (lacking.length > 0 ? `, and was not given ${some(lacking)}` : "");
    return { check: name, reason: reason.slice(0, MAX_REASON_LENGTH), output: tail + gap + ending };
  }

  let failure: CheckFailure | null = null;
  try {
    if (setup) failure = await run({ name: "setup", run: setup, timeout_seconds: SETUP_TIMEOUT_SECONDS });
    if (!failure) await keepDownloads?.();
    for (const check of checks.filter(isCommand)) failure ??= await run(check);
  } finally {
    await session.close();
  }
  const { hosts, readable, writable } = machine.allowances;
  const conditions = {
    commit_base: base,
    platform: `${process.platform} ${process.arch}`,
    confined: machine.sandbox !== undefined,
    variables: [...variables].slice(0, MAX_NAMES),
    withheld: [...withheld].slice(0, MAX_NAMES),
    hosts: hosts.slice(0, MAX_NAMES),
    paths: readable.length + writable.length,
    copied: [],
    ignored: [],
  };
  return { failure, conditions };
}
