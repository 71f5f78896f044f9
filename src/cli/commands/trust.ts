import { Command } from "commander";
import { EVERY_TOPIC, scoreOf, type TrustEvent } from "../../protocol/nouns/trust.ts";
import { bold, dim, fields, listing, pathText, red, type Text } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { type PageOptions, paged, showList } from "../paging.ts";
import { relativeTime } from "../views/state.ts";

const NEWCOMER = scoreOf({ good: 0, bad: 0 });

function scoresText({ [EVERY_TOPIC]: elsewhere = NEWCOMER, ...topics }: Record<string, number>): string {
  const scores = Object.entries(topics).map(([topic, score]) => `${score.toFixed(2)} in ${pathText(topic)}`);
  return [...scores, `${elsewhere.toFixed(2)} ${scores.length > 0 ? "elsewhere" : "in every topic"}`].join(", ");
}

function eventCells({ at, kind, about, topics, good, bad }: TrustEvent): Text[] {
  const where = topics.map((topic) => (topic === EVERY_TOPIC ? "every topic" : pathText(topic))).join(", ");
  return [relativeTime(at), kind.replace("_", " "), about, good > 0 ? `${good} good` : `${bad} bad`, where];
}

async function trust(context: Context, agent: string | undefined, options: PageOptions): Promise<void> {
  const { client, repo } = await context.inRepo();
  if (agent === undefined)
    return showList(
      context.output,
      options,
      (paging) => client.call("trust_list", { repo, ...paging }),
      (records) =>
        listing(
          ["AGENT", "TRUST"],
          records.map((record) => [record.agent, scoresText(record.by_topic)]),
          `No Agent has a record yet. Each starts at ${NEWCOMER}.`,
        ),
    );
  const record = await client.call("trust_get", { repo, agent });
  context.output.result(record, () => [
    [bold(record.agent), record.stopped ? red("  stopped") : ""],
    ...fields({
      Trust: scoresText(record.by_topic),
      Standing: [record.standing.toFixed(2), dim(" across this server's repos; it gates nothing")],
    }),
    "",
    ...listing(["WHEN", "EVENT", "ABOUT", "ADDS", "IN"], record.events.map(eventCells), "Nothing has counted yet."),
    dim("Trust is (good + 1) / (good + bad + 4)."),
  ]);
}

export function trustCommand(): Command {
  return paged(new Command("trust").description("Show each Agent's Trust, or the events behind one's"))
    .argument("[agent]", "a bare name is your managed agent")
    .action(withContext(trust));
}
