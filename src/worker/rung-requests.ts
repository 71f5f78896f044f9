import type { Client } from "../client/client.ts";
import type { Ask } from "../protocol/nouns/ask.ts";
import { Refusal } from "../protocol/refusal.ts";

/** Completes the requests to write the Ladder that are waiting, oldest first. Returns how many. */
export async function acceptRungRequests(client: Client, repo: string, lane?: string): Promise<number> {
  const waiting: Pick<Ask, "id" | "seq">[] = [];
  for (const kind of ["rung_update_request", "merge_request"] as const) {
    for await (const { id, seq } of client.list("ask_list", { repo, lane, kind, state: "ready" }))
      waiting.push({ id, seq });
  }
  let accepted = 0;
  for (const { id } of waiting.sort((a, b) => a.seq - b.seq)) {
    try {
      await client.call("ask_answer", { repo, ask: id, action: "complete" });
      accepted++;
    } catch (error) {
      // Another coordinator got there first.
      if (!(error instanceof Refusal && error.kind === "conflict")) throw error;
    }
  }
  return accepted;
}
