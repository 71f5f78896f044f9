import { BOARD_WIDTH } from "../protocol/nouns/board.ts";
import { PROJECTION_CHARACTERS } from "../protocol/words/board.ts";
import { withLock } from "./lock.ts";
import { skillPath } from "./rules.ts";
import { SKILL_NAME, skillText } from "./skill.ts";
import { ABSENT, absentText, readSlots, SLOTS_FILE, WAIT_COMMAND } from "./slots.ts";
import type { Tree } from "./tree.ts";

const PROVIDERS = ["claude", "agents", "codex", "gemini", "cursor"];
/** The agents that read a file of their own, in place of AGENTS.md. */
const INSTRUCTIONS = new Map([
  ["claude", "CLAUDE.md"],
  ["gemini", "GEMINI.md"],
]);

/** When this hook exits with 2, each of these agents keeps working, and reads the reason from standard error. */
const HOOK = { type: "command", command: "zz board may-stop" };

export const STOP_HOOKS = [
  { agent: "Claude Code", file: ".claude/settings.json", event: "Stop" },
  { agent: "Codex", file: ".codex/hooks.json", event: "Stop" },
  { agent: "Gemini CLI", file: ".gemini/settings.json", event: "AfterAgent" },
].map(({ agent, file, event }) => ({ agent, file, settings: { hooks: { [event]: [{ hooks: [HOOK] }] } } }));

function slotsText(tree: Tree, lane: string, given: string | undefined): string {
  const exists = (path: string): boolean => !tree.problem(path) && tree.has(path);
  const provider = given ?? PROVIDERS.find((name) => exists(`.${name}`)) ?? "agents";
  const usable = (path: string): string => (tree.problem(path) ? ABSENT : path);
  const own = (name: string): string => usable(`.${provider}/${name}`);
  const instructions = [INSTRUCTIONS.get(provider) ?? "AGENTS.md", "AGENTS.md"] as const;
  return `# The files that zz may touch for the board. Set a slot to ${ABSENT} to turn its feature off.

# The Lane whose board these files show.
lane: ${JSON.stringify(lane)}
# Rules go in .PROVIDER/rules, and their checks in .PROVIDER/skills.
provider: ${tree.problem(`.${provider}`) ? ABSENT : provider}
surface:
  # The whole board. zz overwrites all of this file.
  board: ${exists(`.${provider}/board.md`) ? ABSENT : own("board.md")}
  # What goes around the board: a file with {{board}} on a line of its own.
  board_template: ${ABSENT}
  # The folder of role documents.
  roles: ${own("roles")}
  # A list of the active seats.
  agent_index: ${own("seats.md")}
project:
  # The file that has the projection: the board in one line.
  governance_policy: ${usable(instructions.find(exists) ?? instructions[0])}
execution:
  # What a seat is told to run when it should wait.
  wait_command: ${WAIT_COMMAND}
# A captured rule gets one line in one of these documents.
axes:
  conduct: ${own("axes/conduct.md")}
  code: ${own("axes/code.md")}
caps:
  # The board's columns, and the projection's characters.
  width: ${BOARD_WIDTH}
  projection: ${PROJECTION_CHARACTERS}
`;
}

export interface Setup {
  written: string[];
  /** The files that were there already. */
  kept: string[];
  skipped: string[];
}

/** Writes the slots file and the skill, each unless it exists. */
export function setUp(tree: Tree, lane: string, provider: string | undefined): Promise<Setup> {
  return withLock(tree, () => {
    const setup: Setup = { written: [], kept: [], skipped: [] };
    const create = (path: string, text: string): void => {
      if (tree.has(path)) setup.kept.push(path);
      else if (tree.write(path, text)) setup.written.push(path);
    };
    create(SLOTS_FILE, slotsText(tree, lane, provider));
    const slots = readSlots(tree);
    if (slots?.provider === undefined) setup.skipped.push(absentText("provider", "no skill is written"));
    else create(skillPath(slots.provider, SKILL_NAME), skillText(slots));
    if (provider !== undefined && provider !== slots?.provider)
      setup.skipped.push(`--provider is not used, since ${SLOTS_FILE} says ${slots?.provider ?? ABSENT}.`);
    return setup;
  });
}
