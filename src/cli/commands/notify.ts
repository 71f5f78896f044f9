import { Command } from "commander";
import type { Need } from "../../protocol/nouns/need.ts";
import { missing } from "../../protocol/refusal.ts";
import { bold, dim, headline, yellow } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { untilInterrupted } from "../interrupt.ts";
import { collect } from "../paging.ts";
import { relativeTime } from "../views/state.ts";

const EXEC_TIMEOUT_MS = 60_000;

async function reposToFollow(context: Context, watched: boolean): Promise<string[]> {
  if (context.options.repo !== undefined || (!watched && (await context.settings()).slug))
    return [await context.repo()];
  const repos = await collect((await context.client()).list("watch_list", {}));
  if (repos.length === 0)
    throw missing("nothing_watched", "You watch no repo.", "Watch one with `zz repo watch NAME`, or name one with -R.");
  return repos.map(({ slug }) => slug);
}

async function notify(
  context: Context,
  { exec, watched = false }: { exec?: string; watched?: boolean },
): Promise<void> {
  const { output, home } = context;
  const [{ followInbox }, { runCommand }] = await Promise.all([
    import("../follow-inbox.ts"),
    import("../../sandbox/run-command.ts"),
  ]);
  const client = await context.client();
  const repos = await reposToFollow(context, watched);
  const target = await context.target();
  const listener = [target.mode === "server" && target.url, (await client.call("whoami", {})).username, exec];

  await untilInterrupted(async (interrupted) => {
    const over = new AbortController();
    const signal = AbortSignal.any([interrupted, over.signal]);
    async function deliver(need: Need): Promise<boolean> {
      output.event(need, () => [
        [
          bold(need.kind),
          `  ${headline(need.title)}  `,
          need.at ? `${relativeTime(need.at)}  ` : "",
          dim(need.command ?? headline(need.detail)),
        ],
      ]);
      if (!exec) return true;
      const input = `${JSON.stringify(need)}\n`;
      const { exitCode, tail } = await runCommand({
        command: exec,
        cwd: process.cwd(),
        env: process.env,
        input,
        signal,
        timeoutMs: EXEC_TIMEOUT_MS,
      });
      if (tail.trim()) for (const line of tail.trimEnd().split(/\r?\n/)) output.note(line);
      if (exitCode !== 0 && !signal.aborted)
        output.note(
          yellow(
            `The command ${exitCode === null ? "was stopped" : `failed with exit code ${exitCode}`}, and will be run again.`,
          ),
        );
      return exitCode === 0;
    }
    const following = repos.map((repo) =>
      followInbox({
        client,
        repo,
        home,
        listener,
        signal,
        deliver,
        onReady: () => output.note(dim(`Watching ${repo}. Ctrl-C stops.`)),
        onRetry: ({ message }) => output.note(yellow(`${message} Trying again.`)),
      }),
    );
    await Promise.race(following).finally(() => {
      over.abort();
      return Promise.allSettled(following);
    });
  });
}

export function notifyCommand(): Command {
  return new Command("notify")
    .summary("Say, or run a command, whenever something newly needs you")
    .description(
      "Say, or run a command, whenever something newly needs you: a review, a question, a task, a red head, a budget " +
        "that is hit or a runner that pauses. It follows this checkout's repo, or outside one every repo that you watch.",
    )
    .option("--exec <command>", "a shell command, which gets each as JSON on standard input")
    .option("--watched", "follow every repo that you watch, even inside a checkout")
    .action(withContext(notify));
}
