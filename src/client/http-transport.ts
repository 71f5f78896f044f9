import { isTemporary, Refusal, type RefusalBody, unavailable } from "../protocol/refusal.ts";
import {
  MOST_SOCKET_INPUT_CHARACTERS,
  SOCKET_WAITS_HEADER,
  SOCKET_WAITS_PATH,
  type SocketReply,
} from "../protocol/socket-waits.ts";
import { sureFetch } from "../protocol/sure-fetch.ts";
import { gathering } from "./gathering.ts";
import { type OperationRequest, randomKey } from "./request.ts";
import type { Transport } from "./transport.ts";

export interface ServerOptions {
  url: string;
  /** Without one, the client is anonymous. */
  token?: string;
  /** How many times to retry a request that is lost, or refused because of load. The default is 3. */
  retries?: number;
  /** Whether quick calls that are made together are sent as one `batch`. The default is true. */
  batch?: boolean;
}

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5_000;

function isRefusalBody(body: unknown): body is RefusalBody {
  return typeof (body as RefusalBody | null)?.error?.code === "string";
}

/** Makes a call that waits over a WebSocket. Returns undefined if the socket is refused, as by a proxy. */
export type OverSocket = (
  url: string,
  headers: Record<string, string>,
  signal?: AbortSignal,
) => Promise<SocketReply | undefined>;

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function httpTransport(server: ServerOptions, overSocket?: OverSocket): Transport {
  const { token, retries = 3, batch = true } = server;
  const url = server.url.replace(/\/+$/, "");

  /** Whether the server has said that it offers waits over WebSockets. */
  let hasSockets = false;

  async function exchange({
    operation,
    body,
    as,
    signal,
    idempotencyKey,
    mayWaitLonger,
  }: OperationRequest): Promise<SocketReply> {
    const headers: Record<string, string> = { "content-type": "application/json" };
    if (token) headers.authorization = `Bearer ${token}`;
    if (as) headers["zz-as"] = encodeURIComponent(as);
    if (idempotencyKey) headers["idempotency-key"] = idempotencyKey;
    if (mayWaitLonger && overSocket && hasSockets && body.length <= MOST_SOCKET_INPUT_CHARACTERS) {
      const reply = await overSocket(
        `${url}${SOCKET_WAITS_PATH}${operation}?${new URLSearchParams({ input: body })}`,
        headers,
        signal,
      );
      if (reply) return reply;
    }
    const response = await sureFetch(`${url}/api/v1/${encodeURIComponent(operation)}`, {
      method: "POST",
      headers,
      body,
      signal,
    });
    if (response.headers.has(SOCKET_WAITS_HEADER)) hasSockets = true;
    return { status: response.status, body: parsed(await response.text()) };
  }

  async function send(request: OperationRequest): Promise<unknown> {
    const { status, body } = await exchange(request).catch((error) => {
      request.signal?.throwIfAborted();
      const { cause, message } = error as Error & { cause?: { code?: string; message?: string } };
      throw unavailable(
        "unreachable",
        `Can't reach ${url}: ${cause?.code ?? cause?.message ?? message}.`,
        "Check the address, and that `zz serve` is running there.",
      );
    });
    if (status >= 200 && status < 300 && body !== undefined) return body;
    if (isRefusalBody(body)) throw Refusal.fromResponse(status, body);
    const kind = status >= 502 ? "unavailable" : "broken";
    throw new Refusal(
      kind,
      "bad_reply",
      `${url} answered ${status}, but not as a zz server does.`,
      "Check the address, and any proxy in between.",
    );
  }

  const sendFirst = batch ? gathering(send) : send;

  const transportAs = (as?: string): Transport => ({
    async call(operation, input, options) {
      // The key makes it safe to repeat a write whose reply was lost.
      const idempotencyKey = options.idempotencyKey ?? (retries > 0 ? randomKey() : undefined);
      const { signal, mayWaitLonger } = options;
      const request = { operation, body: JSON.stringify(input) ?? "{}", as, signal, idempotencyKey, mayWaitLonger };
      for (let attempt = 0; ; attempt++) {
        try {
          // A retry goes alone, in case its batch was the cause of the failure.
          return await (attempt === 0 ? sendFirst(request, input) : send(request));
        } catch (error) {
          if (attempt >= retries || !(error instanceof Refusal && isTemporary(error))) throw error;
          await new Promise((resolve) =>
            setTimeout(resolve, Math.min(FIRST_PAUSE_MS * 2 ** attempt, LONGEST_PAUSE_MS)),
          );
        }
      }
    },
    actingAs: (name) => transportAs(name || undefined),
  });
  return transportAs();
}
