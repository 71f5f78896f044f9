import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished } from "vitest";
import { ZZ } from "../support/cli.ts";
import { REPO } from "../support/world.ts";

async function connect(transport, end) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  onTestFinished(() => client.close());
  /** The reply's JSON, with the text that came beside it as `text` and its whole size as `size`. */
  async function attempt(name, input = {}, options = undefined) {
    const { content, isError = false } = await client.callTool({ name, arguments: input }, undefined, options);
    const size = content.reduce((sum, { text }) => sum + text.length, 0);
    return { text: content[1]?.text ?? "", ...JSON.parse(content[0].text), isError, size };
  }
  async function call(...args) {
    const reply = await attempt(...args);
    expect(reply.error).toBeUndefined();
    return reply;
  }
  async function refusal(...args) {
    const reply = await attempt(...args);
    expect(reply).toMatchObject({ isError: true, error: { hint: expect.stringMatching(/\w/) } });
    return reply.error.code;
  }
  return { client, transport, attempt, call, refusal, end: () => end(client) };
}

export function overStdio(sandbox, args, { cwd = ".", env } = {}) {
  const options = { command: process.execPath, args: [ZZ, "mcp", ...args], cwd: sandbox.path(cwd) };
  return connect(new StdioClientTransport({ ...options, env: { ...sandbox.env, ...env } }), (client) => client.close());
}

export function overHttp({ url }, { token }, { tools = "", as, fetch } = {}) {
  const headers = { ...(token && { authorization: `Bearer ${token}` }), ...(as && { "zz-as": as }) };
  const address = new URL(`${url}/mcp?repo=${REPO}&tools=${tools}`);
  const transport = new StreamableHTTPClientTransport(address, { requestInit: { headers }, fetch });
  return connect(transport, () => transport.terminateSession());
}

export const TRANSPORTS = {
  HTTP: overHttp,
  stdio: ({ sandbox, url }, { token }, { tools = "", as } = {}) =>
    overStdio(sandbox, ["-R", REPO, "--tools", tools, ...(as ? ["--as", as] : [])], {
      env: { ZZ_URL: url, ZZ_TOKEN: token },
    }),
};

/** How many calls are waiting on the server. */
export async function waits({ url }) {
  return Number(/^zz_waits (\d+)/m.exec(await (await fetch(`${url}/metrics`)).text())[1]);
}

/** The two tools that every list ends with. */
export const META_TOOLS = ["tool_help", "tool_call"];

export const ping = (id) => ({ jsonrpc: "2.0", id, method: "ping" });
export const cancel = (requestId) => ({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });

export function toolCall(id, name, input = {}) {
  return { jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: input } };
}

export function initialize(protocolVersion) {
  const params = { protocolVersion, capabilities: {}, clientInfo: { name: "test", version: "1" } };
  return { jsonrpc: "2.0", id: 0, method: "initialize", params };
}
