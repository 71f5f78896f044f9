import { isTemporary, Refusal, type RefusalBody, unavailable } from "../protocol/refusal.ts";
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

export function httpTransport(server: ServerOptions): Transport {
  const { token, retries = 3, batch = true } = server;
  const url = server.url.replace(/\/+$/, "");

  async function send({ operation, body, as, signal, idempotencyKey }: OperationRequest): Promise<unknown> {
    const headers: Record<string, string> = { "content-type": "application/json" };
    if (token) headers.authorization = `Bearer ${token}`;
    if (as) headers["zz-as"] = encodeURIComponent(as);
    if (idempotencyKey) headers["idempotency-key"] = idempotencyKey;
    let response: Response;
    let text: string;
    try {
      response = await sureFetch(`${url}/api/v1/${encodeURIComponent(operation)}`, {
        method: "POST",
        headers,
        body,
        signal,
      });
      text = await response.text();
    } catch (error) {
      signal?.throwIfAborted();
      const { cause, message } = error as Error & { cause?: { code?: string; message?: string } };
      throw unavailable(
        "unreachable",
        `Can't reach ${url}: ${cause?.code ?? cause?.message ?? message}.`,
        "Check the address, and that `zz serve` is running there.",
      );
    }
    return resultOf(response, text);
  }

  function resultOf(response: Response, text: string): unknown {
    let result: unknown;
    try {
      result = JSON.parse(text);
    } catch {
      result = undefined;
    }
    if (response.ok && result !== undefined) return result;
    if (isRefusalBody(result)) throw Refusal.fromResponse(response.status, result);
    const kind = response.status >= 502 ? "unavailable" : "broken";
    throw new Refusal(
      kind,
      "bad_reply",
      `${url} answered ${response.status}, but not as a zz server does.`,
      "Check the address, and any proxy in between.",
    );
  }

  const sendFirst = batch ? gathering(send) : send;

  const transportAs = (as?: string): Transport => ({
    async call(operation, input, options) {
      // The key makes it safe to repeat a write whose reply was lost.
      const idempotencyKey = options.idempotencyKey ?? (retries > 0 ? randomKey() : undefined);
      const request = { operation, body: JSON.stringify(input) ?? "{}", as, signal: options.signal, idempotencyKey };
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
