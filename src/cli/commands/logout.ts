import { Command } from "commander";
import { createClient } from "../../client/client.ts";
import { isInsideAgentRun } from "../../hosts/local/agent-run.ts";
import { agentWriteRefusal } from "../../protocol/agent-mark.ts";
import { missing, Refusal } from "../../protocol/refusal.ts";
import { type Context, withContext } from "../context.ts";
import { readLogins, writeLogins } from "../home.ts";
import { serverUrl } from "../target.ts";

async function revoke(url: string, token: string): Promise<unknown> {
  try {
    return await createClient({ url, token }).call("token_revoke", {});
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.kind === "unauthenticated") return {};
    const hint = "The login is kept. Try again, or drop it without revoking it: `zz logout --forget`.";
    throw new Refusal(error.kind, error.code, error.message, hint);
  }
}

async function logout(context: Context, address: string | undefined, options: { forget?: boolean }): Promise<void> {
  if (isInsideAgentRun(context.home)) throw agentWriteRefusal();
  const { current, servers } = readLogins(context.home);
  const target = await context.target();
  const inUse = target.mode === "server" ? target.url : current;
  const url = address === undefined ? inUse : serverUrl(address, "The server's address");
  const login = url === undefined ? undefined : servers[url];
  if (url === undefined || !login) {
    throw missing("not_logged_in", `You are not logged in${url ? ` to ${url}` : ""}.`, "See `zz whoami`.");
  }
  const revoked = options.forget ? {} : await revoke(url, login.token);
  delete servers[url];
  writeLogins(context.home, { current: current === url ? undefined : current, servers });
  context.output.result(revoked, () => [
    `Logged out of ${url}. The token ${options.forget ? "was not revoked" : "no longer works"}.`,
  ]);
}

export function logoutCommand(): Command {
  return new Command("logout")
    .description("Revoke the saved token, and forget it")
    .argument("[url]", "the server (default: the one in use)")
    .option("--forget", "only forget it, as for a server that is gone")
    .action(withContext(logout));
}
