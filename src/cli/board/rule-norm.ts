import { type Correction, statement } from "../../board-files/rules.ts";
import type { Client } from "../../client/client.ts";
import type { Insight } from "../../protocol/nouns/insight.ts";
import { warnOfFollowUpFailure } from "../failure.ts";

/** Posts the rule as a norm, unless the Lane already has it, and retires the norms of its earlier wordings. */
export async function recordNorm(client: Client, repo: string, lane: string, rule: Correction): Promise<Insight> {
  const ending = `\nStanding rule: ${rule.subject}`;
  const said = rule.said ? `\nThe operator's words: ${rule.said}` : "";
  const text = `${statement(rule)}\nWhy: ${rule.why}\nHow to apply it: ${rule.how}${said}${ending}`;
  const norm = await client.call("insight_post", { repo, lane, kind: "norm", text });
  const earlier: string[] = [];
  let cursor: string | undefined;
  do {
    const { items, next_cursor } = await client.call("insight_list", { repo, lane, kind: "norm", cursor });
    for (const each of items)
      if (each.lane === lane && each.id !== norm.id && each.text.endsWith(ending)) earlier.push(each.id);
    cursor = next_cursor ?? undefined;
  } while (cursor !== undefined);
  for (const insight of earlier)
    await client
      .call("insight_retire", { repo, insight, reason: `Replaced by ${norm.id}` })
      .catch(warnOfFollowUpFailure);
  return norm;
}
