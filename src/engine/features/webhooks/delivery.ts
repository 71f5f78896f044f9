import type { Webhook } from "../../../protocol/nouns/webhook.ts";
import { timeOf } from "../../../protocol/text.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { WebhookRecord } from "../../schema/upstream-rows.ts";
import { withNews } from "./messages.ts";

/** The pauses between the tries of one message, which add up to about a day. */
const PAUSE_SECONDS = [5, 30, 120, 600, 1_800, 3_600, 7_200, 14_400, 28_800, 28_800];
/** While one process sends a message, the others leave it alone for this long. */
const SENDING_MS = 30_000;

/** What a webhook's sealed address and secret are bound to. */
export function purposeOf({ id, origin }: Pick<Webhook, "id" | "origin">): string {
  return `${id} ${origin}`;
}

/** Takes the message that is to be sent now, if there is one. */
function takeNext(engine: Engine, repo: RepoRow, id: string): Promise<WebhookRecord | undefined> {
  return engine.store.write(repo, async (tx) => {
    const stored = await tx.rows("webhooks").get(id);
    if (!stored || (stored.pending.length > 0 && stored.due_ms > tx.nowMs)) return undefined;
    const webhook = stored.pending.length > 0 ? stored : await withNews(engine, tx, stored);
    tx.rows("webhooks").put({ ...webhook, due_ms: tx.nowMs + SENDING_MS });
    return webhook.pending.length > 0 || webhook.read_to < tx.repo.seq ? webhook : undefined;
  });
}

function afterTry(webhook: WebhookRecord, failure: string | undefined, nowMs: number): WebhookRecord {
  const next = { ...webhook, pending: webhook.pending.slice(1), tries: 0, due_ms: nowMs };
  if (failure === undefined) return { ...next, delivered_at: timeOf(nowMs), failure: null };
  const failed = { failure: { message: failure, at: timeOf(nowMs) } };
  const pause = PAUSE_SECONDS[webhook.tries];
  if (pause === undefined) return { ...next, ...failed, given_up: webhook.given_up + 1 };
  return { ...webhook, ...failed, tries: webhook.tries + 1, due_ms: nowMs + pause * 1_000 };
}

/** Sends a webhook its messages in order, until there are none or one fails. Each is sent at least once. */
export async function deliverTo(engine: Engine, repo: RepoRow, id: string): Promise<void> {
  while (!engine.closing.aborted) {
    const webhook = await takeNext(engine, repo, id);
    if (!webhook) return;
    const [message] = webhook.pending;
    if (!message) continue;
    const to = await engine.secrets.unsealFor(purposeOf(webhook), webhook.sealed);
    const failure = to
      ? await engine.network.deliver(JSON.parse(to), message)
      : "Its address was encrypted with a key that this home lacks. Add it again.";
    await engine.store.write(repo, async (tx) => {
      const now = await tx.rows("webhooks").get(id);
      if (now?.pending[0]?.id === message.id) tx.rows("webhooks").put(afterTry(now, failure, tx.nowMs));
    });
  }
}

/** Returns when a message is next to be tried again. */
export async function deliverAll(engine: Engine, repo: RepoRow): Promise<number | undefined> {
  const read = (): Promise<WebhookRecord[]> => engine.store.read(repo, (state) => state.rows("webhooks").all());
  const webhooks = await read();
  if (webhooks.length === 0) return undefined;
  await Promise.all(webhooks.map(({ id }) => deliverTo(engine, repo, id)));
  const times = (await read()).flatMap(({ pending, due_ms }) => (pending.length > 0 ? due_ms : []));
  return times.length > 0 ? Math.min(...times) : undefined;
}
