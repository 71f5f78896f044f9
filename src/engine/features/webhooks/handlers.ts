import { randomBytes } from "@noble/hashes/utils.js";
import type { Webhook } from "../../../protocol/nouns/webhook.ts";
import { conflict, malformed, missing } from "../../../protocol/refusal.ts";
import { checkIdentity } from "../../core/repo/admit.ts";
import { findById } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { pageByKey } from "../../runtime/paging.ts";
import type { WebhookRecord } from "../../schema/upstream-rows.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { deliverTo, purposeOf } from "./delivery.ts";
import { messageOf, needsFor } from "./messages.ts";

const MOST_WEBHOOKS = 20;

function viewOf({ id, origin, events, by, pending, delivered_at, failure, given_up }: WebhookRecord): Webhook {
  return { id, origin, events, by, pending: pending.length, delivered_at, failure, given_up };
}

/** It never quotes the address, whose path may be a secret. */
function originOf(address: string): string {
  const url = address.length <= 2_000 && URL.canParse(address) ? new URL(address) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url.origin;
  throw malformed(
    "bad_webhook_url",
    "A webhook's address must be an http or https URL of at most 2,000 characters, with no user name or password.",
    "Give one such as https://chat.example.com/hooks/KEY.",
  );
}

async function findWebhook(state: RepoState, given: string): Promise<WebhookRecord> {
  const found = await findById(state.rows("webhooks"), "hook", given);
  if (!found)
    throw missing("webhook_not_found", `${state.repo.slug} has no webhook ${given}.`, "See them with: zz webhook list");
  return found;
}

export const webhookHandlers = {
  async webhook_add(call, { url, events }) {
    // The server makes the request, so it could reach what only the server can.
    checkIdentity(call, "admin");
    const { engine } = call;
    const named = { id: engine.newId("hook"), origin: originOf(url) };
    const secret = `whsec_${Buffer.from(randomBytes(32)).toString("base64")}`;
    const sealed = await engine.secrets.sealFor(purposeOf(named), JSON.stringify({ url, secret }));
    return call.commit(async (tx, { agent: by }) => {
      if ((await tx.rows("webhooks").all()).length >= MOST_WEBHOOKS)
        throw conflict(
          "too_many_webhooks",
          `A repo may have ${MOST_WEBHOOKS} webhooks.`,
          "Remove one first: zz webhook remove ID",
        );
      const told = (await needsFor(engine, tx, by)).map(({ key }) => key);
      const unused = { pending: [], tries: 0, due_ms: 0, delivered_at: null, failure: null, given_up: 0 };
      const webhook = { ...named, ...unused, events, by, sealed, told, read_to: tx.repo.seq };
      tx.rows("webhooks").put(webhook);
      return { ...viewOf(webhook), secret };
    });
  },

  async webhook_list(call, paging) {
    const page = await pageByKey(call, "webhooks", paging);
    return { ...page, items: page.items.map(viewOf) };
  },

  async webhook_test(call, { webhook: given }) {
    const { id } = await call.commit(async (tx) => {
      const webhook = await findWebhook(tx, given);
      const pinged = {
        ...webhook,
        pending: [...webhook.pending, messageOf(tx, "ping", "this webhook works")],
        due_ms: 0,
      };
      tx.rows("webhooks").put(pinged);
      return viewOf(pinged);
    });
    await deliverTo(call.engine, call.repo, id);
    return viewOf(await call.read((state) => findWebhook(state, id)));
  },

  webhook_remove: (call, { webhook: given }) =>
    call.commit(async (tx) => {
      const webhook = await findWebhook(tx, given);
      tx.rows("webhooks").delete(webhook.id);
      return viewOf(webhook);
    }),
} satisfies SomeHandlers;
