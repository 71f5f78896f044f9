import type { Client } from "../../client/client.ts";
import type { PullRequest } from "../../protocol/nouns/pull-request.ts";
import { headline } from "../../protocol/words/plain.ts";
import { standingText, waitsForPerson } from "../../protocol/words/pull-request.ts";
import type { Text } from "../../terminal/text.ts";
import { dim, table, yellow } from "../../terminal/text.ts";

const SHOWN = 100;

/** The pull requests that are open, and then the first of those that wait to be opened. */
export async function pendingPullRequests(client: Client, repo: string): Promise<PullRequest[]> {
  const list = async (state: PullRequest["state"]): Promise<PullRequest[]> =>
    (await client.call("pull_request_list", { repo, state, limit: SHOWN })).items;
  return [...(await list("open")), ...(await list("planned"))];
}

const PLANNED_SHOWN = 5;

export function pullRequestLines(pulls: readonly PullRequest[]): Text[] {
  const planned = pulls.filter(({ state }) => state === "planned");
  const hidden = new Set(planned.slice(PLANNED_SHOWN));
  const rows = pulls
    .filter((pull) => !hidden.has(pull))
    .map((pull) => [
      pull.url ?? pull.changeset,
      headline(pull.title),
      (waitsForPerson(pull) ? yellow : dim)(standingText(pull)),
    ]);
  const more = `and ${hidden.size}${planned.length === SHOWN ? " or" : ""} more that wait to be opened`;
  return [...table(rows), ...(hidden.size > 0 ? [dim(more)] : [])];
}
