import { Command } from "commander";
import { isInsideAgentRun } from "../../hosts/local/agent-run.ts";
import { readText } from "../../text-files/read.ts";
import { type Context, withContext } from "../context.ts";
import { readLogins } from "../home.ts";

/** Lists each known server with its token. The token from the environment comes first. */
async function knownTokens(context: Context): Promise<[url: string, token: string][]> {
  const saved = Object.entries(readLogins(context.home).servers)
    .map(([url, { token }]): [string, string] => [url, token])
    .sort(([one], [other]) => other.length - one.length);
  const target = await context.target();
  return target.mode === "server" && target.token && !target.saved ? [[target.url, target.token], ...saved] : saved;
}

async function answer(context: Context, action: string): Promise<void> {
  const request = await readText("-");
  if (action !== "get" || isInsideAgentRun(context.home)) return;
  const field = (name: string): string | undefined => new RegExp(`^${name}=(.*)$`, "m").exec(request)?.[1];
  const address = `${field("protocol")}://${field("host")}`;
  if (!URL.canParse(address)) return;
  const { origin } = new URL(address);
  const path = field("path");
  const match = (await knownTokens(context)).find(([url]) =>
    path === undefined ? new URL(url).origin === origin : `${origin}/${path}`.startsWith(`${url}/`),
  );
  if (match) process.stdout.write(`username=zz\npassword=${match[1]}\n`);
}

export function gitCredentialCommand(): Command {
  return new Command("git-credential")
    .description("Give git the token for a zz server, as its credential helper")
    .argument("<action>", "get, store or erase")
    .action(withContext(answer));
}
