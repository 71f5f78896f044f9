import { Argument, Command, Option } from "commander";
import { editsBetween, stagedTree, treeOf } from "../../checkout/change.ts";
import { filteredAmong } from "../../checkout/filters.ts";
import { rawName } from "../../git-objects/tree.ts";
import type { ReadCheckout } from "../../mcp/scope.ts";
import { TOOL_SETS, toolsOf } from "../../mcp/tool-sets.ts";
import { limitsFrom } from "../../protocol/limits.ts";
import { conflict, quote } from "../../protocol/refusal.ts";
import { dim } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { untilInterrupted } from "../interrupt.ts";
import type { McpConnection } from "../mcp-setup.ts";
import { readStart } from "../repo/change-start.ts";
import { sendObjectsOfEdits } from "../repo/large-files.ts";
import { checkoutSlug } from "../target.ts";

const CLIENTS = ["claude", "codex", "cursor", "gemini", "vscode"] as const;
export type McpClientName = (typeof CLIENTS)[number];

interface McpOptions {
  tools?: string;
  checkout?: string;
  http?: boolean;
}

function checkoutReader(context: Context): ReadCheckout {
  return async (paths, ask) => {
    const { checkout, target, base } = await readStart(context, ask);
    const edits = await editsBetween(checkout, await treeOf(checkout, base), await stagedTree(checkout, paths));
    const covers = (named: string, path: string): boolean => named === "." || `${path}/`.startsWith(`${named}/`);
    const idle = paths.find((named) => !edits.some(({ path }) => covers(named, path)));
    if (idle !== undefined) {
      throw conflict(
        "nothing_to_submit",
        `${checkout.root} has no change at ${quote(idle)} that zz lacks.`,
        "Name changed paths from the top of the checkout. New files that git ignores are not sent.",
      );
    }
    const files = edits.filter(({ path }) => paths.some((named) => covers(named, path)));
    const written = files.filter(({ mode }) => mode?.startsWith("100")).map(({ path }) => rawName(path));
    const filtered = await filteredAmong(checkout, written);
    await sendObjectsOfEdits(context, checkout, files, ask);
    return { base: base ?? null, target, files, ...(filtered.length > 0 && { filtered }) };
  };
}

function enter(folder: string): void {
  try {
    process.chdir(folder);
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code;
    throw wrongUsage(`Can't work in ${quote(folder)}: ${cause}.`, "Give --checkout a folder that exists.");
  }
}

async function serve(context: Context, options: McpOptions): Promise<void> {
  const listing = toolsOf(options.tools);
  if (options.checkout !== undefined) enter(options.checkout);
  context.markLongRunning();
  const here = checkoutSlug(await context.settings());
  const repo = context.options.repo === undefined ? here : await context.repo();
  const readCheckout = here && here === repo ? checkoutReader(context) : undefined;
  const [client, { serveStdio }] = await Promise.all([context.client(), import("../../mcp/stdio.ts")]);
  const { note, interactive } = context.output;
  if (interactive) note(dim("Waiting for an MCP client on standard input. To set one up: zz mcp config CLIENT"));
  await untilInterrupted((signal) =>
    serveStdio(
      { client, ...listing, repo, lane: context.lane, readCheckout },
      {
        signal,
        bodyBytes: limitsFrom(process.env).body_bytes,
        onError: ({ message }) => note(`warning: ${quote(message)}`),
      },
    ),
  );
}

async function connectionOf(context: Context, agent: string, { tools, http }: McpOptions): Promise<McpConnection> {
  const target = await context.target();
  const named = context.options.repo === undefined ? undefined : await context.repo();
  if (http) {
    if (target.mode === "local")
      throw wrongUsage("--http needs a server, and this is local mode.", "Set ZZ_URL, or run `zz login URL`.");
    const repo = named ?? checkoutSlug(await context.settings());
    const { lane } = context;
    const query = String(
      new URLSearchParams({ ...(repo && { repo }), ...(lane && { lane }), ...(tools && { tools }) }),
    );
    return { url: `${target.url}/mcp${query && `?${query}`}`, headers: { "Zz-As": encodeURIComponent(agent) } };
  }
  const [command = "", ...launch] = context.launcher;
  const flags = [
    ["--as", agent],
    named ? ["--repo", named] : [],
    context.lane ? ["--lane", context.lane] : [],
    tools ? ["--tools", tools] : [],
    context.options.local ? ["--local"] : [],
  ];
  // Clients pass on little of their environment, and an editor may not have zz on its PATH.
  const env = {
    ...(process.env.ZZ_HOME && { ZZ_HOME: context.home }),
    ...(process.env.ZZ_URL && target.mode === "server" && { ZZ_URL: target.url }),
  };
  const needsToken = target.mode === "server" && !target.saved;
  return { command, args: [...launch, "mcp", ...flags.flat()], env, needsToken };
}

function toolsOption(): Option {
  const sets = Object.keys(TOOL_SETS).join(", ");
  return new Option("--tools <sets>", `tool sets to list in full, with commas between: ${sets}`);
}

function configCommand(): Command {
  return new Command("config")
    .summary("Print the set-up for an MCP client")
    .description(
      "Print the set-up for an MCP client. It acts as your managed agent of the client's name, unless you give --as. " +
        "No token is printed.",
    )
    .addArgument(new Argument("<client>", "the client").choices(CLIENTS))
    .addOption(toolsOption())
    .option("--http", "connect to the server's /mcp, instead of running zz mcp")
    .action(
      withContext(async (context, client: McpClientName, _options: McpOptions, command: Command) => {
        const options = command.optsWithGlobals<McpOptions>();
        toolsOf(options.tools);
        const { SETUPS } = await import("../mcp-setup.ts");
        const connection = await connectionOf(context, context.options.as ?? client, options);
        const { file, config, text } = SETUPS[client](connection);
        const token = text.includes("ZZ_TOKEN") && client !== "vscode" ? " Start it with ZZ_TOKEN set." : "";
        context.output.note(dim(`Add this to the client's ${file}.${token}`));
        context.output.result(config, () => text.split("\n"));
      }),
    );
}

export function mcpCommand(): Command {
  return new Command("mcp")
    .summary("Serve MCP on standard input")
    .description("Serve the Model Context Protocol on standard input and output, for a coding agent to start.")
    .addOption(toolsOption())
    .option("--checkout <folder>", "work as if started in this folder")
    .action(withContext(serve))
    .addCommand(configCommand());
}
