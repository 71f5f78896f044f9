import { hostname } from "node:os";
import { Command } from "commander";
import { createClient, LONG_WAIT_SECONDS } from "../../client/client.ts";
import { forbidden } from "../../protocol/refusal.ts";
import { bold, dim, shellWord, yellow } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import { openInBrowser } from "../browser.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { readLogins, writeLogins } from "../home.ts";
import { isLocalCheckout, serverUrl } from "../target.ts";

interface LoginOptions {
  token?: string | true;
  browser: boolean;
}

async function chooseServer(context: Context, address: string | undefined): Promise<string> {
  if (address !== undefined) return serverUrl(address, "The server's address");
  const target = await context.target();
  if (target.mode === "server") return target.url;
  throw wrongUsage("No server is named.", "Run `zz login URL`. Local mode needs no login.");
}

async function askForToken(context: Context, url: string): Promise<string> {
  if (!context.output.interactive) return process.stdin.isTTY ? "" : readText("-");
  const { isCancel, password } = await import("@clack/prompts");
  const answer = await password({ message: `Your token for ${url}` });
  return isCancel(answer) ? "" : (answer ?? "");
}

async function askInBrowser({ output }: Context, url: string, { browser }: LoginOptions): Promise<string> {
  const client = createClient({ url });
  const { token, code, url: page } = await client.call("login_start", { machine: hostname().slice(0, 100) || "?" });
  output.note(["Your code is ", bold(code), ". Confirm it at ", page]);
  output.note(dim("To give a token instead, run `zz login --token`."));
  if (browser && output.interactive) openInBrowser(page);
  return output.progress("Waiting for the browser", async () => {
    for (;;) {
      const { state } = await client.call("login_wait", { token, wait_seconds: LONG_WAIT_SECONDS });
      if (state === "approved") return token;
      if (state === "denied")
        throw forbidden("login_denied", "The login was denied in the browser.", "Run `zz login` to try again.");
    }
  });
}

async function obtainToken(context: Context, url: string, options: LoginOptions): Promise<string> {
  const given = options.token ?? (process.env.ZZ_TOKEN || undefined);
  if (given === true || given === "-") return askForToken(context, url);
  if (given !== undefined) return given;
  return (process.stdin.isTTY ? "" : await readText("-")) || askInBrowser(context, url, options);
}

async function login(context: Context, address: string | undefined, options: LoginOptions): Promise<void> {
  const url = await chooseServer(context, address);
  const token = (await obtainToken(context, url, options)).trim();
  if (!/^[!-~]+$/.test(token)) {
    throw wrongUsage(
      token === "" ? "No token was given." : "That is not a token: it has spaces or unusual characters.",
      `Run \`zz login ${url} --token TOKEN\`, or send the token on standard input.`,
    );
  }
  const me = await createClient({ url, token }).call("whoami", {});
  const { servers } = readLogins(context.home);
  writeLogins(context.home, { current: url, servers: { ...servers, [url]: { username: me.username, token } } });
  context.output.result(me, () => [[`Logged in to ${url} as `, bold(me.username), "."]]);
  if (!process.env.ZZ_URL && isLocalCheckout(await context.settings())) {
    context.output.note([
      yellow("This checkout stays in local mode"),
      `, as its zz remote is a path. To use the server here, set ZZ_URL=${shellWord(url)}`,
    ]);
  }
}

export function loginCommand(): Command {
  return new Command("login")
    .summary("Log in to a server, and use that server from now on")
    .description(
      "Log in to a server by confirming a code in your browser, and use that server from now on. A checkout still " +
        "keeps to its own server, or to local mode. A token on standard input, or in ZZ_TOKEN, skips the browser.",
    )
    .argument("[url]", "the server (default: the one in use)")
    .option("--token [token]", "use this token; without a value, it is read from a prompt or standard input")
    .option("--no-browser", "print the page's address, and don't open it")
    .action(withContext(login));
}
