import { z } from "zod";
import { Id } from "../names.ts";
import { Webhook, WebhookEvent } from "../nouns/webhook.ts";
import { command, pageOf, paging, query, repo } from "./define.ts";

export const webhookOperations = {
  webhook_add: command({
    summary: "Tell another tool about landings, and about what needs a person. The caller must also be the admin",
    access: "owner",
    secret: true,
    secretInput: true,
    input: {
      repo,
      // The handler validates the URL. A schema error would quote it, and its path may be a secret.
      url: z.string().describe("An http or https address"),
      events: z.array(WebhookEvent).min(1).default(WebhookEvent.options),
    },
    output: Webhook.extend({ secret: z.string().describe("What its messages are signed with. It is shown only once") }),
  }),
  webhook_list: query({
    summary: "List the webhooks, and how their last deliveries went",
    access: "owner",
    input: { repo, ...paging },
    output: pageOf(Webhook),
  }),
  webhook_test: command({
    summary: "Send a webhook what is waiting for it, and then a ping",
    access: "owner",
    input: { repo, webhook: Id },
    output: Webhook,
  }),
  webhook_remove: command({
    summary: "Remove a webhook, with whatever it has yet to be sent",
    access: "owner",
    input: { repo, webhook: Id },
    output: Webhook,
  }),
};
