import type { Client } from "../../client/client.ts";
import { fullPage } from "../../client/full-page.ts";
import type { AskKind } from "../../protocol/nouns/ask.ts";
import type { Changeset } from "../../protocol/nouns/changeset.ts";
import type { Landing } from "../../protocol/operations/activity.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { titleOf } from "../../protocol/text.ts";
import { subjectOf } from "../../protocol/words/ask.ts";

/** The maximum length of each list, so that a snapshot costs the same in a repo of any size. */
const LISTED = 50;

export interface Item {
  id: string;
  title: string;
  by: string;
  at: string;
}

export interface Snapshot {
  status: Output<"repo_status">;
  ready: Item[];
  in_review: Item[];
  approved: Item[];
  /** Newest first. */
  landings: Landing[];
}

function itemOf({ id, message, author, at }: Pick<Changeset, "id" | "message" | "author" | "at">): Item {
  return { id, title: titleOf(message), by: author, at };
}

export async function takeSnapshot(client: Client, repo: string, signal?: AbortSignal): Promise<Snapshot> {
  // The status is read first. Anything that changes while the lists are read then comes after its `seq`, and causes
  // another read.
  const status = await client.call("repo_status", { repo }, { signal });
  const readyAsks = (kind: AskKind): Promise<Output<"ask_list">> =>
    fullPage({ limit: LISTED }, (page) => client.call("ask_list", { repo, kind, state: "ready", ...page }, { signal }));
  const changesets = (state: Changeset["state"]): Promise<Output<"changeset_list">> =>
    fullPage({ limit: LISTED }, (page) => client.call("changeset_list", { repo, state, ...page }, { signal }));
  const [conflicts, tasks, inReview, approved, { landings }] = await Promise.all([
    readyAsks("resolve_conflict"),
    readyAsks("work"),
    changesets("in_review"),
    changesets("approved"),
    client.call("repo_activity", { repo, span: "1h", landings: LISTED }, { signal }),
  ]);
  const ready = [...conflicts.items, ...tasks.items].slice(0, LISTED).map(({ id, kind, payload, from, at }) => {
    const title = titleOf(subjectOf(payload));
    return { id, title: kind === "work" ? title : `Conflict: ${title}`, by: from, at };
  });
  return { status, ready, in_review: inReview.items.map(itemOf), approved: approved.items.map(itemOf), landings };
}
