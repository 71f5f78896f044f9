import { claudeReader } from "./events/claude.ts";
import { codexReader } from "./events/codex.ts";
import { geminiReader } from "./events/gemini.ts";
import { openCodeReader } from "./events/opencode.ts";
import { piReader } from "./events/pi.ts";
import type { Reader } from "./events/reader.ts";

/** A model without a shell can't expand the variable that the brief names, so the prompt spells it out. */
const PROMPT = '"Do what the brief that comes with this message asks. ZZ_RESULT is the file $ZZ_RESULT"';
const RESULT_FOLDER = '"$(dirname "$ZZ_RESULT")"';

/** Arguments, as the shell reads them, and variables to set. */
interface Settings {
  flags?: string;
  env?: Record<string, string>;
}

export interface Preset {
  /** For every run. They give the tool its brief, let it write `$ZZ_RESULT`, and have it print events as JSON. */
  always: Settings;
  /**
   * In zz's sandbox the tool asks for no permission, and starts no sandbox of its own, which may not work inside zz's.
   * It also sends no telemetry, since the log would name each of those hosts as refused.
   */
  confined?: Settings;
  /** Outside the sandbox it keeps the most cautious mode in which it can still edit files. */
  unconfined?: Settings;
  /** For a review, it loads as little from the folder as it can be told to. */
  reviewing?: Settings;
  openReader(): Reader;
  saysCost?: boolean;
  /** The agent may silently wait hours for its provider, so zz must time it out. */
  waitsWithoutLimit?: boolean;
}

const claude: Preset = {
  always: { flags: `--print ${PROMPT} --output-format stream-json --verbose --add-dir ${RESULT_FOLDER}` },
  confined: {
    flags: `--permission-mode bypassPermissions --settings '{"sandbox":{"enabled":false}}'`,
    // Claude Code refuses that mode to root, unless it is told that it is in a sandbox.
    env: { IS_SANDBOX: "1", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
  },
  unconfined: { flags: "--permission-mode acceptEdits" },
  reviewing: { flags: "--setting-sources user" },
  openReader: claudeReader,
  saysCost: true,
};

const codex: Preset = {
  // Left to itself, Codex waits for a lost network until the run's time is up.
  always: { flags: `exec ${PROMPT} --json -c features.unbounded_connection_retries=false` },
  confined: {
    flags: "--dangerously-bypass-approvals-and-sandbox -c analytics.enabled=false -c features.plugins=false",
  },
  unconfined: { flags: `--sandbox workspace-write --add-dir ${RESULT_FOLDER}` },
  reviewing: { flags: `-c "projects={\\"$PWD\\"={trust_level=\\"untrusted\\"}}" -c project_doc_max_bytes=0` },
  openReader: codexReader,
};

const gemini: Preset = {
  // Gemini CLI reads the folder's settings before --skip-trust takes effect, so it loads none, in a review or otherwise.
  always: {
    flags: `--prompt ${PROMPT} --output-format stream-json --skip-trust --include-directories ${RESULT_FOLDER}`,
  },
  confined: { flags: "--approval-mode yolo", env: { GEMINI_SANDBOX: "false" } },
  unconfined: { flags: "--approval-mode auto_edit" },
  reviewing: { env: { GEMINI_CLI_TRUST_WORKSPACE: "" } },
  openReader: geminiReader,
};

/** OpenCode 2 would hand the run to a shared server, out of reach of zz's environment and signals. 1 has no such flag. */
const STANDALONE = "$(opencode run --help 2>&1 </dev/null | grep -q -e --standalone && echo --standalone)";

const opencode: Preset = {
  always: {
    flags: `run ${PROMPT} ${STANDALONE} --format json --auto --file "$ZZ_BRIEF" </dev/null`,
    env: { OPENCODE_PRINT_LOGS: "1", OPENCODE_LOG_LEVEL: "ERROR" },
  },
  confined: { env: { OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_DISABLE_MODELS_FETCH: "1" } },
  reviewing: { env: { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OPENCODE_DISABLE_EXTERNAL_SKILLS: "1" } },
  openReader: openCodeReader,
  saysCost: true,
  waitsWithoutLimit: true,
};

const pi: Preset = {
  always: { flags: `--print --mode json ${PROMPT}` },
  reviewing: { flags: "--no-approve --no-context-files" },
  openReader: piReader,
  saysCost: true,
};

/** By the name of each tool's program. */
export const PRESETS: ReadonlyMap<string, Preset> = new Map(Object.entries({ claude, codex, gemini, opencode, pi }));

/** The shell command for one run of a preset, and the variables to add for it. */
export function invocationOf(
  program: string,
  preset: Preset,
  { isConfined, reviewing }: { isConfined: boolean; reviewing?: boolean },
): { command: string; env: Record<string, string> } {
  const chosen = [preset.always, isConfined ? preset.confined : preset.unconfined, reviewing ? preset.reviewing : {}];
  return {
    command: [program, ...chosen.flatMap((settings) => settings?.flags ?? [])].join(" "),
    env: Object.assign({}, ...chosen.map((settings) => settings?.env)),
  };
}
