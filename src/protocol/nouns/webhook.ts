import { z } from "zod";

export const WebhookEvent = z.enum(["landed", "needs_person"]);
export type WebhookEvent = z.infer<typeof WebhookEvent>;

export const Webhook = z.object({
  id: z.string(),
  origin: z.string().describe("Its address without the path, which may be a secret"),
  events: z.array(WebhookEvent),
  by: z.string().describe("Who added it. It tells of what that person's inbox has"),
  pending: z.number().describe("How many messages wait to be sent"),
  delivered_at: z.string().nullable(),
  failure: z.object({ message: z.string(), at: z.string() }).nullable().describe("Why the last try failed"),
  given_up: z.number().describe("How many messages were never delivered"),
});
export type Webhook = z.infer<typeof Webhook>;

/** What a webhook is sent. Every try of one message has the same `id`. */
export interface WebhookMessage {
  id: string;
  type: WebhookEvent | "ping";
  timestamp: string;
  /** One line for a chat, escaped as Slack asks. */
  text: string;
  data: Record<string, unknown>;
}
