import { Command, Option } from "commander";
import type { Webhook } from "../../protocol/nouns/webhook.ts";
import { WebhookEvent } from "../../protocol/nouns/webhook.ts";
import { conflict } from "../../protocol/refusal.ts";
import { counted } from "../../protocol/text.ts";
import type { Text } from "../../terminal/text.ts";
import { bold, dim, listing, yellow } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { withContext } from "../context.ts";
import type { PageOptions } from "../paging.ts";
import { paged, showList } from "../paging.ts";
import { relativeTime } from "../views/state.ts";

function standingOf({ failure, delivered_at, pending, given_up }: Webhook): Text {
  const lost = given_up > 0 ? `; ${counted(given_up, "message")} given up` : "";
  if (failure) return yellow(`${failure.message} ${counted(pending, "message")} waiting${lost}`);
  return `${delivered_at ? `delivered ${relativeTime(delivered_at)}` : "nothing sent yet"}${lost}`;
}

async function add(context: Context, url: string, { events }: { events?: WebhookEvent[] }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const added = await client.call("webhook_add", { repo, url, events });
  context.output.result(added, () => [
    ["Added ", bold(added.id), `, which tells ${added.origin} of: ${added.events.join(", ")}.`],
    `Its messages are signed with this secret, which is not shown again: ${added.secret}`,
    dim(`Try it: zz webhook test ${added.id}`),
  ]);
}

async function list(context: Context, options: PageOptions): Promise<void> {
  const { client, repo } = await context.inRepo();
  await showList(
    context.output,
    options,
    (paging) => client.call("webhook_list", { repo, ...paging }),
    (items) =>
      listing(
        ["ID", "TO", "EVENTS", "STATE"],
        items.map((webhook) => [webhook.id, webhook.origin, webhook.events.join(", "), standingOf(webhook)]),
        "There is no webhook.",
      ),
  );
}

async function test(context: Context, webhook: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const tried = await client.call("webhook_test", { repo, webhook });
  if (tried.failure)
    throw conflict(
      "webhook_failed",
      `${tried.origin} did not take the message. ${tried.failure.message}`,
      "zz tries again by itself.",
    );
  context.output.result(tried, () => [`${tried.origin} took the message.`]);
}

async function remove(context: Context, webhook: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const removed = await client.call("webhook_remove", { repo, webhook });
  context.output.result(removed, () => [`Removed ${removed.id}, which went to ${removed.origin}.`]);
}

export function webhookCommand(): Command {
  const webhook = new Command("webhook").description(
    "Tell chat and deploy tools about landings, and what needs a person",
  );
  webhook
    .command("add")
    .description("Send signed messages to an address. On a server, only its admin may")
    .argument("<url>", "an http or https address")
    .addOption(new Option("--events <event...>", "what to tell of (default: both)").choices(WebhookEvent.options))
    .action(withContext(add));
  paged(webhook.command("list"))
    .description("List the webhooks, and how their deliveries go")
    .action(withContext(list));
  webhook.command("test").description("Send a webhook a ping").argument("<id>").action(withContext(test));
  webhook.command("remove").description("Remove a webhook").argument("<id>").action(withContext(remove));
  return webhook;
}
