import type { Need } from "../../../protocol/nouns/need.ts";
import { type ActorContext, coordinates } from "../../../protocol/rules/context.ts";
import { isPersonFor } from "../../../protocol/rules/questions.ts";
import { titleOf } from "../../../protocol/text.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { strandedIn } from "./view.ts";

const NEWEST = 200;

export async function boardNeeds(state: RepoState, context: ActorContext): Promise<Omit<Need, "repo">[]> {
  const needs: Omit<Need, "repo">[] = [];
  for (const set of await state.rows("questions").find("newestFirst", NEWEST)) {
    if (set.to !== null || !isPersonFor(context, await state.lanes.need(set.lane), set)) continue;
    const { id, lane, from, agent, questions, at } = set;
    const title = titleOf(questions[0]?.text ?? "");
    const detail = `Seat ${from} (${agent}) asks.`;
    needs.push({ key: id, kind: "question", ask: id, board: lane, title, detail, at, command: `board answer ${id}` });
  }
  for (const { id, lane, title, reason, command, at } of (await strandedIn(state)).slice(-NEWEST)) {
    if (!coordinates(context, await state.lanes.need(lane))) continue;
    const ask = (await state.asks.get(id)) ? id : null;
    needs.push({
      key: `stranded ${id}`,
      kind: "attention",
      ask,
      board: lane,
      title,
      detail: reason,
      at,
      command: command.replace(/^zz /, ""),
    });
  }
  return needs;
}
