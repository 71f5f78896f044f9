// Answers the messages of one POST. Each gets a `Server` of its own, so any process can answer any message.
import {
  createMcpHandler,
  isJSONRPCRequest,
  type RequestId,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { checkBatch } from "./batches.ts";
import { requestCancelledBy } from "./cancelling.ts";
import { newSessionId, revisionAgreedBy, revisionOf } from "./revisions.ts";
import type { Scope } from "./scope.ts";
import { createMcpServer } from "./server.ts";
import { createOneRequestSession, type Session } from "./session.ts";

export interface Post {
  scope: Scope;
  request: Request;
  /** The request's JSON: one message, or a batch. */
  body: unknown;
  /** Aborted if the sender leaves, or the server stops. */
  gone: AbortSignal;
  /** This server's id, where servers pass a session's requests to the one that began it. */
  server?: string;
  /** Counts one more request against the sender's rate limit, or throws. */
  admit(): void;
}

/** A client's session, and its calls that are under way on this server. */
export interface Calling {
  session: Session;
  calls: Map<RequestId, AbortController>;
}

/** A cancelled call gets no reply, and only a stream can end without one. */
function noReply(): Response {
  return new Response("", { headers: { "content-type": "text/event-stream" } });
}

async function answerMessage({ session, calls }: Calling, post: Post, message: unknown): Promise<Response> {
  const cancelling = requestCancelledBy(message);
  if (cancelling !== undefined) calls.get(cancelling)?.abort();
  const id = isJSONRPCRequest(message) ? message.id : undefined;
  const cancel = new AbortController();
  if (id !== undefined) calls.set(id, cancel);
  const server = createMcpServer(post.scope, session, AbortSignal.any([post.gone, cancel.signal]));
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  try {
    await server.connect(transport);
    const response = await transport.handleRequest(post.request, { parsedBody: message });
    if (cancel.signal.aborted) return noReply();
    const revision = revisionAgreedBy(message);
    if (revision && response.ok) response.headers.set("mcp-session-id", newSessionId(revision, post.server));
    return response;
  } finally {
    if (id !== undefined) calls.delete(id);
    await server.close();
  }
}

/** The SDK would answer a batch of one with no array, and could not leave out a cancelled call. So it gets each alone. */
async function answerBatch(client: Calling, post: Post, messages: unknown[]): Promise<Response> {
  checkBatch(messages, revisionOf(post.request));
  // The request has paid for the first message. The rest are paid for now, so that a refusal means that nothing ran.
  for (let paid = 1; paid < messages.length; paid++) post.admit();
  const responses = await Promise.all(messages.map((message) => answerMessage(client, post, message)));
  // Only the request's headers can make the SDK refuse a valid message, and then it has refused them all.
  const refusal = responses.find(({ ok }) => !ok);
  if (refusal) return refusal;
  if (!messages.some(isJSONRPCRequest)) return new Response(null, { status: 202 });
  const replies = (await Promise.all(responses.map((response) => response.text()))).filter(Boolean);
  if (replies.length === 0) return noReply();
  return new Response(`[${replies.join()}]`, { headers: { "content-type": "application/json" } });
}

/** Answers a client that began with `initialize`. */
export function answerInSession(client: Calling, post: Post): Promise<Response> {
  return Array.isArray(post.body) ? answerBatch(client, post, post.body) : answerMessage(client, post, post.body);
}

/** Answers a request of MCP 2026-07-28, or has the SDK say why a body belongs to no revision. */
export async function answerAlone({ scope, request, body, gone }: Post): Promise<Response> {
  const session = createOneRequestSession();
  // With a JSON reply, the call is over when `fetch` returns. The empty logger silences the SDK's warning that such a
  // reply can carry no notification, since zz sends none.
  const options = { legacy: "reject", responseMode: "json", logger: {} } as const;
  const handler = createMcpHandler(() => createMcpServer(scope, session, gone), options);
  try {
    return await handler.fetch(request, { parsedBody: body });
  } finally {
    session.leases.abandon();
    await handler.close();
  }
}
