import type { Entry } from "../../../protocol/nouns/entry.ts";
import type { Need } from "../../../protocol/nouns/need.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import type { WebhookMessage } from "../../../protocol/nouns/webhook.ts";
import { timeOf, titleOf } from "../../../protocol/text.ts";
import { inWords, shortCommit } from "../../../protocol/words/plain.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { WebhookRecord } from "../../schema/upstream-rows.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { ruleContextOf } from "../../store/transaction.ts";
import { needsOf } from "../inbox/needs.ts";

const ENTRIES_READ = 500;

/** Chats read `<…>` as a link or a ping, and a word after an @ as a ping too. */
function forChat(text: string): string {
  return text
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replace(/(?<!\w)@/g, "@\u2060");
}

export function messageOf(
  tx: Transaction,
  type: WebhookMessage["type"],
  text: string,
  data: object = {},
): WebhookMessage {
  const repo = tx.repo.slug;
  return {
    id: tx.context.newId("msg"),
    type,
    timestamp: timeOf(tx.nowMs),
    text: forChat(`${repo}: ${text}`),
    data: { repo, ...data },
  };
}

/** One message for each Changeset, and one for the last commit of each push or sync. */
async function landings(tx: Transaction, entries: readonly Entry[]): Promise<WebhookMessage[]> {
  const messages: WebhookMessage[] = [];
  for (const [index, entry] of entries.entries()) {
    if (entry.type !== "DECISION") continue;
    const { commit, changeset: id, merged_via, target = tx.defaultBranch } = entry.decision;
    const next = entries[index + 1];
    if (!id && next?.type === "DECISION" && !next.decision.changeset && !next.decision.pushed_onto) continue;
    const changeset = id ? await tx.changesets.need(id) : undefined;
    const title = changeset ? titleOf(changeset.message) : null;
    const text = `${shortCommit(commit)} landed on ${target}${title ? `: ${title}` : ` (${inWords(merged_via)})`}`;
    const about = { changeset: id, task: changeset?.task ?? null, title, author: changeset?.author ?? entry.from };
    messages.push(messageOf(tx, "landed", text, { target, commit, merged_via, ...about }));
  }
  return messages;
}

/** What needs the person who added a webhook. */
export async function needsFor(engine: Engine, state: RepoState, by: string): Promise<Need[]> {
  return needsOf(state, { ...ruleContextOf(state, engine), agent: by, role: "owner" }, engine);
}

/** Adds to a webhook the messages for the next stretch of the history, and for the needs that are new to it. */
export async function withNews(engine: Engine, tx: Transaction, webhook: WebhookRecord): Promise<WebhookRecord> {
  const { events, read_to, told, by } = webhook;
  const entries = await tx.entries({ after: read_to, limit: ENTRIES_READ });
  const next = { ...webhook, read_to: entries.at(-1)?.seq ?? read_to, due_ms: tx.nowMs };
  // A webhook carries the repo's news out, so it stops once whoever chose its address may no longer read that.
  if (!atLeast(await tx.roleOf(by), "maintainer"))
    return { ...next, failure: { message: `${by} added it, and no longer maintains the repo.`, at: timeOf(tx.nowMs) } };
  const pending = events.includes("landed") ? await landings(tx, entries) : [];
  if (!events.includes("needs_person") || next.read_to < tx.repo.seq) return { ...next, pending };

  const needs = await needsFor(engine, tx, by);
  for (const need of needs.filter(({ key }) => !told.includes(key)))
    pending.push(messageOf(tx, "needs_person", `${titleOf(need.title)}: ${titleOf(need.detail)}`, need));
  return { ...next, pending, told: needs.map(({ key }) => key) };
}
