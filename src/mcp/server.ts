import { type CallToolResult, ProtocolError, ProtocolErrorCode, Server } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import manifest from "../../package.json" with { type: "json" };
import { quote, Refusal } from "../protocol/refusal.ts";
import { explainStorage } from "../protocol/storage.ts";
import { callTool, type ToolCall } from "./call.ts";
import { listedTool } from "./listing.ts";
import { helpReply, innerCall, TOOL_CALL, TOOL_HELP } from "./other-tools.ts";
import { type Reply, refusalReply, toolResult } from "./replies.ts";
import type { Fields, Scope } from "./scope.ts";
import type { Session } from "./session.ts";
import { isTool } from "./tool-sets.ts";

/** Shared between servers. Over HTTP each request gets a new `Server`, which would otherwise build its own. */
const jsonSchemaValidator = new AjvJsonSchemaValidator();

function instructionsFor({ repo, readCheckout }: Scope, { renews }: Session): string {
  const how = readCheckout
    ? "make the change in the local checkout, then changeset_submit with the ask, a message and checkout"
    : "then changeset_submit with the ask, a message, base (the commit that you read) and edits or files";
  return [
    "zz shares one codebase's tasks among many agents.",
    `To work: ask_claim_next, ask_brief, ${how}. If you can't finish, ask_release.`,
    "To review: claim a changeset_review, read its brief and changeset_diff, then ask_answer.",
    "ladder_search finds code, norms and traps; insight_post records one for others.",
    "tool_help names the tools that are not listed, for planning, governing and more, and tool_call calls them.",
    renews
      ? "Your claims are renewed while this session lasts, and end with it."
      : "A claim ends at its expires_at. To keep it longer, call ask_renew before then.",
    repo ? `Leave out repo to mean ${repo}.` : "repo is a slug, as the tool repo_list gives it.",
  ].join(" ");
}

type Caller = Omit<ToolCall, "name">;

async function run(caller: Caller, name: string, given: Fields): Promise<Reply> {
  if (isTool(name)) return callTool({ ...caller, name }, given);
  if (name === TOOL_HELP.name) return helpReply(caller.scope, given);
  if (name !== TOOL_CALL.name)
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${quote(name)}. tool_help names them.`);
  const inner = innerCall(given);
  return callTool({ ...caller, name: inner.name }, inner.input);
}

async function answer(caller: Caller, name: string, input: Fields): Promise<CallToolResult> {
  function withLostClaims({ json, text }: Reply): CallToolResult {
    const notices = caller.signal.aborted ? [] : caller.session.leases.takeLostClaimNotices();
    return toolResult({ json: notices.length > 0 ? { ...json, claims_lost: notices } : json, text });
  }
  try {
    return withLostClaims(await run(caller, name, input));
  } catch (thrown) {
    const error = explainStorage(thrown);
    if (!(error instanceof Refusal)) throw error;
    return { ...withLostClaims(refusalReply(error)), isError: true };
  }
}

/** Aborting `gone` cancels the server's running calls. */
export function createMcpServer(scope: Scope, session: Session, gone?: AbortSignal): Server {
  const server = new Server(
    { name: "zz", version: manifest.version },
    { capabilities: { tools: {} }, instructions: instructionsFor(scope, session), jsonSchemaValidator },
  );
  server.setRequestHandler("tools/list", () => ({
    tools: [...scope.tools.map((name) => listedTool(name, scope)), TOOL_HELP, TOOL_CALL],
  }));
  server.setRequestHandler("tools/call", ({ params }, { mcpReq: { signal: cancelled } }) => {
    const signal = gone ? AbortSignal.any([cancelled, gone]) : cancelled;
    return session.track(answer({ scope, session, signal }, params.name, params.arguments ?? {}));
  });
  return server;
}
