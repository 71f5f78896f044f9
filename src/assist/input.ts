import { bold, dim, type Text, table } from "../terminal/text.ts";

/** What the person holds a claim on. */
export type Holding = "task" | "review" | "nothing";

const COMMANDS = {
  claim: { takes: "ID", does: "Claim a task or a review", when: ["nothing"] },
  diff: { takes: "", does: "Show the change", when: ["task", "review", "nothing"] },
  submit: { takes: "[MESSAGE]", does: "Run the checks, and propose the change", when: ["task"] },
  approve: { takes: "", does: "Approve the change under review, or just submitted", when: ["review", "nothing"] },
  deny: { takes: "REASON", does: "Send that change back to a worker", when: ["review", "nothing"] },
  merge: { takes: "", does: "Land the approved changes, with their checks", when: ["nothing"] },
  release: { takes: "", does: "Give up the claim, and keep the draft", when: ["task", "review"] },
  help: { takes: "", does: "Show this", when: ["task", "review", "nothing"] },
  quit: { takes: "", does: "Release any claim, and leave; so does Ctrl-C", when: ["task", "review", "nothing"] },
} satisfies Record<string, { takes: string; does: string; when: Holding[] }>;

type CommandName = keyof typeof COMMANDS;

/** One line from the person: a command with its argument, or words for the model. */
export interface UserInput {
  name: CommandName | "say";
  text: string;
}

const NOT_NOW: Record<Holding, string> = {
  task: "You hold a task: /submit or /release it first.",
  review: "You hold a review: /approve, /deny or /release it first.",
  nothing: "You hold no claim. Pick a task or a review first.",
};

/** Parses a line of input, or says why it can't be used now. */
export function parseInput(line: string, holding: Holding): UserInput | { problem: string } {
  // A path such as /etc/hosts is not a command.
  const [, word, text = ""] = /^\/([a-z]*)(?:\s+(.*))?$/is.exec(line.trim()) ?? [];
  if (word === undefined) return holding === "nothing" ? { problem: NOT_NOW.nothing } : { name: "say", text: line };
  if (!Object.hasOwn(COMMANDS, word)) return { problem: `There is no command /${word}. See /help.` };
  const name = word as CommandName;
  const { takes, when } = COMMANDS[name];
  if (!(when as Holding[]).includes(holding)) return { problem: NOT_NOW[holding] };
  if (takes === "" && text !== "") return { problem: `/${name} takes nothing after it.` };
  if (text === "" && /^[A-Z]/.test(takes)) return { problem: `Write /${name} ${takes}.` };
  return { name, text };
}

export function helpLines(): Text[] {
  return table([
    ...Object.entries(COMMANDS).map(([name, { takes, does }]) => [[bold(`/${name}`), dim(` ${takes}`)], does]),
    [bold("TEXT"), "Steer the model, even while it works"],
    [bold("esc"), "Pause the model, and keep the claim; Enter goes on"],
    [bold("PgUp PgDn"), "Scroll"],
  ]);
}
