import type { Client } from "../client/client.ts";
import { fullPage } from "../client/full-page.ts";
import type { AskKind } from "../protocol/nouns/ask.ts";
import { titleOf } from "../protocol/text.ts";
import { subjectOf } from "../protocol/words/ask.ts";

const LISTED_OF_A_KIND = 100;
const LABELS = { changeset_review: "review", resolve_conflict: "conflict", work: "task" } as const;

/** An Ask that the person could claim. */
export interface ReadyAsk {
  id: string;
  label: string;
  title: string;
}

interface ListOptions {
  client: Client;
  repo: string;
  lane: string | undefined;
  /** Whether the person may review in a Lane. */
  mayReview(lane: string, paths: string[]): Promise<boolean>;
  signal: AbortSignal;
}

/** Lists the Asks that are ready. Reviews come first, because finished work is waiting for each of them. */
export async function listReadyAsks({ client, repo, lane, mayReview, signal }: ListOptions): Promise<ReadyAsk[]> {
  const readyAsks: ReadyAsk[] = [];
  for (const [kind, label] of Object.entries(LABELS) as [AskKind, string][]) {
    const filter = { repo, lane, kind, state: "ready" } as const;
    const { items } = await fullPage({ limit: LISTED_OF_A_KIND }, (page) =>
      client.call("ask_list", { ...filter, ...page }, { signal }),
    );
    for (const ask of items.sort((one, other) => other.priority - one.priority))
      if (label !== "review" || (await mayReview(ask.lane, ask.payload.files as string[])))
        readyAsks.push({ id: ask.id, label, title: titleOf(subjectOf(ask.payload)) });
  }
  return readyAsks;
}
