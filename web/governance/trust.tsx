import type { ReactNode } from "react";
import { Link, useSearchParams } from "wouter";
import { EVERY_TOPIC, ROOT_TOPIC, scoreOf, type TrustEvent } from "../../src/protocol/nouns/trust.ts";
import { useList, useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths, withQuery } from "../paths.ts";
import { Badge, State } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { AgentLink, Linked } from "../ui/links.tsx";
import { Facts, Panel } from "../ui/page.tsx";
import { Empty, Loaded, Rows } from "../ui/states.tsx";
import { Time } from "../ui/text.tsx";
import { Gauge } from "./parts.tsx";
import { Section } from "./section.tsx";

const NEWCOMER = scoreOf({ good: 0, bad: 0 });
const TOPICS_IN_A_ROW = 3;

const EVENTS: Record<TrustEvent["kind"], string> = {
  landed: "Landed",
  sent_back: "Sent back",
  open_report: "Reported by",
  rolled: "Rolled back",
  upheld_report: "Report upheld",
};

function topicText(topic: string): string {
  return topic === EVERY_TOPIC ? "any other topic" : topic === ROOT_TOPIC ? "root files" : topic;
}

function Score({ of }: { of: number }): ReactNode {
  return (
    <span className="score">
      <Gauge share={of} tone={of < NEWCOMER ? "bad" : undefined} /> {of.toFixed(2)}
    </span>
  );
}

function ranked(scores: Record<string, number>): [string, number][] {
  return Object.entries(scores).sort(([, one], [, other]) => other - one);
}

function AgentRecord({ agent, topic }: { agent: string; topic: string | null }): ReactNode {
  const { repo, is } = useRepo();
  const trust = useRead("trust_get", { repo, agent });
  const counts = ({ topics }: TrustEvent): boolean => !topic || topics.includes(topic) || topics.includes(EVERY_TOPIC);
  return (
    <Loaded read={trust}>
      {({ agent, by_topic, standing, stopped, events }) => (
        <div className="columns">
          <Panel title={agent} actions={stopped && <State state="stopped" />} flush>
            <ExpandableList items={ranked({ [EVERY_TOPIC]: NEWCOMER, ...by_topic })}>
              {([name, score]) => (
                <li key={name}>
                  <Link
                    href={withQuery(paths.governance(repo, "trust"), { agent, topic: name })}
                    className="title grow"
                  >
                    {topicText(name)}
                  </Link>
                  <Score of={score} />
                </li>
              )}
            </ExpandableList>
            <div className="panel-body stack">
              <Facts facts={{ "Across this server": <Score of={standing} /> }} />
              {is("owner") && (
                <Link href={withQuery(paths.governance(repo, "incidents"), { agent })}>Stop it, or undo its work</Link>
              )}
            </div>
          </Panel>
          <Panel
            title={topic ? `Events in ${topicText(topic)}` : "Events"}
            actions={topic && <Link href={paths.trust(repo, agent)}>Every topic</Link>}
            flush
          >
            <ExpandableList items={events.filter(counts).reverse()} empty={<Empty title="Nothing has counted yet." />}>
              {({ kind, about, topics, good, bad, at }, index) => (
                <li key={`${kind} ${about} ${index}`}>
                  <Badge tone={bad ? "bad" : "good"}>{bad ? `−${bad}` : `+${good}`}</Badge>
                  <span className="grow">
                    {EVENTS[kind]} <Linked text={about} />
                  </span>
                  <span className="muted">
                    {topics.includes(EVERY_TOPIC) ? "every topic" : topics.map(topicText).join(", ")} · <Time at={at} />
                  </span>
                </li>
              )}
            </ExpandableList>
          </Panel>
        </div>
      )}
    </Loaded>
  );
}

function Records(): ReactNode {
  const records = useList("trust_list", { repo: useRepo().repo });
  const empty = <Empty title="Nobody has a record yet.">One begins when a change lands, or is sent back.</Empty>;
  return (
    <Panel title="Agents" flush>
      <Rows list={records} empty={empty}>
        {({ agent, by_topic }) => {
          const topics = ranked(by_topic);
          return (
            <li key={agent}>
              <span className="grow">
                <AgentLink name={agent} />
              </span>
              <div className="row">
                {topics.slice(0, TOPICS_IN_A_ROW).map(([topic, score]) => (
                  <span key={topic}>
                    <span className="muted">{topicText(topic)}</span> <Score of={score} />
                  </span>
                ))}
                {topics.length > TOPICS_IN_A_ROW && <Badge>{topics.length - TOPICS_IN_A_ROW} more</Badge>}
              </div>
            </li>
          );
        }}
      </Rows>
    </Panel>
  );
}

export function Trust(): ReactNode {
  const [query] = useSearchParams();
  const agent = query.get("agent");
  return (
    <Section title="Trust" lead={`(good + 1) / (good + bad + 4) in each topic, so a newcomer has ${NEWCOMER}.`}>
      {agent ? <AgentRecord agent={agent} topic={query.get("topic")} /> : <Records />}
    </Section>
  );
}
