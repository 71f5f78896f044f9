// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own placeholders
import { stringify as toml } from "smol-toml";
import type { McpClientName } from "./commands/mcp.ts";

/** How an MCP client connects to zz: by a command or by a URL. Neither form contains a token. */
export type McpConnection =
  | {
      command: string;
      args: string[];
      env: Record<string, string>;
      /** The token comes from ZZ_TOKEN, and not from `zz login`. */
      needsToken: boolean;
    }
  | { url: string; headers: Record<string, string> };

export interface Setup {
  file: string;
  config: object;
  text: string;
}

/** This must be longer than the longest wait of any MCP tool. */
const CODEX_TOOL_TIMEOUT_SECONDS = 330;

/** `token` is the placeholder that the client replaces with the real token. */
function entryOf(connection: McpConnection, token: string, urlKey = "url"): object {
  if ("url" in connection)
    return { [urlKey]: connection.url, headers: { Authorization: `Bearer ${token}`, ...connection.headers } };
  const env = { ...connection.env, ...(connection.needsToken && { ZZ_TOKEN: token }) };
  return { command: connection.command, args: connection.args, ...(Object.keys(env).length > 0 && { env }) };
}

function typeOf(connection: McpConnection): { type: string } {
  return { type: "url" in connection ? "http" : "stdio" };
}

function inJson(file: string, config: object): Setup {
  return { file, config, text: JSON.stringify(config, null, 2) };
}

function codex(connection: McpConnection): Setup {
  const entry =
    "url" in connection
      ? { url: connection.url, bearer_token_env_var: "ZZ_TOKEN", http_headers: connection.headers }
      : {
          ...entryOf({ ...connection, needsToken: false }, ""),
          ...(connection.needsToken && { env_vars: ["ZZ_TOKEN"] }),
        };
  const config = { mcp_servers: { zz: { ...entry, tool_timeout_sec: CODEX_TOOL_TIMEOUT_SECONDS } } };
  return { file: "~/.codex/config.toml", config, text: toml(config).trimEnd() };
}

/** An editor may start a server in any folder. */
function inWorkspace(connection: McpConnection): McpConnection {
  return "url" in connection
    ? connection
    : { ...connection, args: [...connection.args, "--checkout", "${workspaceFolder}"] };
}

function vscode(connection: McpConnection): Setup {
  const inputs = [{ type: "promptString", id: "zz-token", description: "A zz token", password: true }];
  const servers = { zz: { ...typeOf(connection), ...entryOf(inWorkspace(connection), "${input:zz-token}") } };
  return inJson(".vscode/mcp.json", "url" in connection || connection.needsToken ? { inputs, servers } : { servers });
}

export const SETUPS: Record<McpClientName, (connection: McpConnection) => Setup> = {
  claude: (connection) =>
    inJson(".mcp.json", { mcpServers: { zz: { ...typeOf(connection), ...entryOf(connection, "${ZZ_TOKEN}") } } }),
  codex,
  cursor: (connection) =>
    inJson(".cursor/mcp.json", {
      mcpServers: {
        zz: {
          ...("command" in connection && typeOf(connection)),
          ...entryOf(inWorkspace(connection), "${env:ZZ_TOKEN}"),
        },
      },
    }),
  gemini: (connection) =>
    inJson(".gemini/settings.json", { mcpServers: { zz: entryOf(connection, "${ZZ_TOKEN}", "httpUrl") } }),
  vscode,
};
