import { Webhook } from "standardwebhooks";
import type { WebhookMessage } from "../../protocol/nouns/webhook.ts";
import { sureFetch } from "../../protocol/sure-fetch.ts";
import type { Surroundings } from "./api.ts";

const ANSWER_MS = 10_000;

/** Sends a message as the Standard Webhooks specification says. Returns why that failed, without the address's path. */
export async function deliver(
  { url, secret }: { url: string; secret: string },
  message: WebhookMessage,
  { signal, clock }: Surroundings,
): Promise<string | undefined> {
  const [body, now] = [JSON.stringify(message), new Date(clock())];
  const late = AbortSignal.timeout(ANSWER_MS);
  const headers = {
    "content-type": "application/json",
    "user-agent": "zz",
    "webhook-id": message.id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1_000)),
    "webhook-signature": new Webhook(secret).sign(message.id, now, body),
  };
  try {
    // A redirect would let the receiver choose an address, which only the admin may do.
    const response = await sureFetch(url, {
      method: "POST",
      headers,
      body,
      redirect: "manual",
      signal: AbortSignal.any([signal, late]),
    });
    await response.body?.cancel();
    return response.ok ? undefined : `It answered ${response.status}.`;
  } catch (error) {
    signal.throwIfAborted();
    if (late.aborted) return `It did not answer in ${ANSWER_MS / 1_000} s.`;
    return `It could not be reached: ${((error as Error).cause as NodeJS.ErrnoException | undefined)?.code ?? "the connection failed"}.`;
  }
}
