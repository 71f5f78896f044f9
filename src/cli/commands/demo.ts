import { Command } from "commander";
import { shortNameOf } from "../../protocol/names.ts";
import type { Task } from "../../protocol/nouns/task.ts";
import {
  bold,
  counted,
  cyan,
  dim,
  green,
  red,
  shellWord,
  shortCommit,
  type Text,
  table,
  yellow,
} from "../../terminal/text.ts";
import type { DemoEvent } from "../../worker/demo.ts";
import { connect } from "../connection.ts";
import { type Context, withContext } from "../context.ts";
import { interruptible } from "../interrupt.ts";

/** Who owns the sample repo when git has no `user.email`. */
const FALLBACK_EMAIL = "demo@example.com";
const NAME_COLUMNS = 17;

function line(who: string, text: Text): Text[] {
  return [["  ", cyan(who.padEnd(NAME_COLUMNS)), text]];
}

function createNarrator(): (event: DemoEvent) => Text[] {
  const titles = new Map<string, string>();
  return (event) => {
    switch (event.type) {
      case "posted":
        return [
          ["Made the sample repo ", bold(event.repo), `, and posted ${counted(event.tasks.length, "task")}:`],
          ...event.tasks.map(({ description, waits }) => [
            `  ${description}`,
            waits ? dim(" (after the greetings)") : "",
          ]),
        ];
      case "round":
        return ["", bold(`Round ${event.number}`)];
      case "landed":
        return line("merge queue", [
          green("lands"),
          ` "${event.task.description}" as `,
          shortCommit(event.task.commit ?? ""),
        ]);
      case "conflicted":
        return line("merge queue", [
          yellow("finds a conflict"),
          ` in "${event.task.description}", and posts it as work`,
        ]);
      case "ready":
      case "idle":
      case "delayed":
      case "retrying":
      case "done":
      case "checking":
      case "queue":
      case "fixing":
      case "draft_kept":
      case "decomposed":
      case "asked":
        return [];
      case "warning":
      case "paused":
        return line("zz", yellow(event.reason));
    }
    const who = shortNameOf(event.agent);
    if (event.type === "started") titles.set(event.ask, `"${event.task}"`);
    const title = titles.get(event.ask) ?? event.ask;
    switch (event.type) {
      case "started":
        if (event.kind === "changeset_review") return [];
        return line(who, event.kind === "work" ? `claims ${title}` : `claims the conflict in ${title}`);
      case "submitted":
        return line(who, ["submits it for review ", dim(event.changeset)]);
      case "approved":
        return line(who, [green("approves"), ` ${title}`]);
      case "denied":
        return line(who, [yellow("denies"), ` ${title}: ${event.reason}`]);
      case "released":
        return line(who, `releases ${title}`);
      case "summarised":
        return line(who, `summarises ${title}`);
      default:
        return line(who, [red("fails"), ` on ${title}: ${event.reason}`]);
    }
  };
}

function closingLines(repo: string, tasks: Task[], place: string, usesFallbackEmail: boolean): Text[] {
  const where = `-R ${shellWord(repo)}${place}`;
  const denied = tasks.find(({ attempts }) => attempts > 0) ?? tasks[0];
  const identity = `GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=user.email GIT_CONFIG_VALUE_0=${FALLBACK_EMAIL}`;
  return [
    "",
    `All ${counted(tasks.length, "task")} landed, each as one commit. Look around:`,
    ...(usesFallbackEmail ? [[`  export ${identity}`, dim("  # git has no user.email, so be the demo's")]] : []),
    ...table([
      [`  zz status ${where}`, dim("# where things stand")],
      [`  zz ask log ${denied?.id} ${where}`, dim("# what a worker printed")],
      [`  zz repo clone ${shellWord(repo)}${place}`, dim("# the code and its history")],
    ]),
    "",
    "With real agents, in your own checkout: zz init, zz repo ask TEXT, zz work --agent codex",
  ];
}

async function run(context: Context): Promise<void> {
  const { output, home } = context;
  const [{ runDemo }, { openMachine }] = await Promise.all([
    import("../../worker/demo.ts"),
    import("../../folders/machine.ts"),
  ]);
  const [target, settings] = await Promise.all([context.target(), context.settings()]);
  const email = settings.email ?? FALLBACK_EMAIL;
  const { client, close } = await connect({ target, home, settings: async () => ({ ...settings, email }) });
  // The scripts are zz's own, so they need no sandbox, and the demo runs where none works.
  const machine = await openMachine({ home, env: process.env, wanted: false });
  const narrate = createNarrator();
  output.print([
    "The workers in this demo are scripts, not models. The rest is real: claims, shards, review and the merge queue.",
    "",
  ]);
  try {
    const result = await interruptible((signal) =>
      runDemo({
        client,
        token: target.mode === "server" ? target.token : undefined,
        machine,
        signal,
        onEvent: (event) => output.print(narrate(event)),
      }),
    );
    const usesFallbackEmail = target.mode === "local" && settings.email === undefined;
    output.result(result, () =>
      closingLines(result.repo, result.tasks, context.options.local ? " --local" : "", usesFallbackEmail),
    );
  } finally {
    await close();
  }
}

export function demoCommand(): Command {
  return new Command("demo")
    .description("Watch scripted workers take tasks through review, a conflict and a denial, on a sample repo")
    .action(withContext(run));
}
