import type { ReactNode } from "react";
import { Link, useSearchParams } from "wouter";
import { BallotValue, type Threshold, type Vote } from "../../src/protocol/nouns/vote.ts";
import { voteTitle } from "../../src/protocol/words/vote.ts";
import { useList, useRead, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useMayMove } from "../data/rights.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { Badge, State, type Tone } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Field, Form } from "../ui/form.tsx";
import { Facts, Panel } from "../ui/page.tsx";
import { Empty, Loaded, Rows } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { Prose, titleOf } from "../ui/visible.tsx";
import { MotionEffect, OpenVote } from "./motion.tsx";
import { useStateFilter } from "./parts.tsx";
import { Section } from "./section.tsx";

const PASSES_WITH: Record<Threshold, string> = {
  lazy_majority: "More +1 than -1",
  supermajority: "+1 from two thirds of the electorate",
  consensus: "+1 from more than half, and no -1",
};
const MEANINGS: Record<BallotValue, string> = { "+1": "for", "+0": "lean for", "-0": "lean against", "-1": "against" };
const TONES: Partial<Record<BallotValue, Tone>> = { "+1": "good", "-1": "bad" };

function Cast({ vote, me }: { vote: Vote; me: string }): ReactNode {
  const { repo } = useRepo();
  const cast = useWrite("vote_cast");
  const mine = vote.ballots.find(({ agent }) => agent === me);
  return (
    <Form
      keep
      verdict
      action={mine ? "Change your ballot" : "Cast your ballot"}
      onSubmit={({ value, reason }) =>
        cast.mutateAsync({ repo, vote: vote.id, value: BallotValue.parse(value), reason })
      }
    >
      <div className="row" role="radiogroup" aria-label="Your ballot">
        {BallotValue.options.map((value) => (
          <label key={value} className="button">
            <input type="radio" name="value" value={value} defaultChecked={value === mine?.value} required /> {value}{" "}
            {MEANINGS[value]}
          </label>
        ))}
      </div>
      <Field label="Reason" hint="optional">
        <input name="reason" defaultValue={mine?.reason} />
      </Field>
    </Form>
  );
}

const NO_BALLOT =
  "You have no ballot. Ballots go to those who were on the Committee, and had an account, when the vote opened.";

function VoteInFull({ id }: { id: string }): ReactNode {
  const read = useRead("vote_get", { repo: useRepo().repo, vote: id });
  const me = useMe().data?.username;
  return (
    <Loaded read={read}>
      {(vote) => (
        <div className="columns">
          <Panel title={voteTitle(vote)} actions={<State state={vote.resolved ?? "open"} />}>
            <MotionEffect motion={vote.motion} />
            <Facts
              facts={{
                "Opened by": <Agent name={vote.from} />,
                "Passes with": PASSES_WITH[vote.threshold],
                [vote.closed_at ? "Closed" : "Closes by"]: <Time at={vote.closed_at ?? vote.deadline} />,
                "Not carried out": vote.reason,
              }}
            />
            {me &&
              !vote.resolved &&
              (vote.electorate.includes(me) ? <Cast vote={vote} me={me} /> : <p className="muted">{NO_BALLOT}</p>)}
          </Panel>
          <Panel title="Ballots" flush>
            <ExpandableList items={vote.electorate}>
              {(member) => {
                const ballot = vote.ballots.find(({ agent }) => agent === member);
                return (
                  <li key={member}>
                    <div className="grow">
                      <Agent name={member} />
                      <p className="muted verbatim">
                        <Prose text={ballot?.reason} />
                      </p>
                    </div>
                    <Badge tone={ballot && TONES[ballot.value]}>{ballot?.value ?? "not cast"}</Badge>
                  </li>
                );
              }}
            </ExpandableList>
          </Panel>
        </div>
      )}
    </Loaded>
  );
}

function VoteList(): ReactNode {
  const { repo } = useRepo();
  const me = useMe().data?.username ?? "";
  const [state, filter] = useStateFilter(["open", "passed", "failed"] as const);
  const votes = useList("vote_list", { repo, state });
  const empty = (
    <Empty title={state === "open" ? "No vote is open." : `No vote has ${state}.`}>
      An owner or a member of the Committee opens one.
    </Empty>
  );
  return (
    <Panel title="Motions" actions={filter} flush>
      <Rows list={votes} empty={empty}>
        {({ id, ballots, electorate, closed_at, deadline, ...vote }) => (
          <li key={id}>
            <Link href={paths.vote(repo, id)} className="title grow">
              {titleOf(voteTitle(vote))}
            </Link>
            {!closed_at && electorate.includes(me) && !ballots.some(({ agent }) => agent === me) && (
              <Badge tone="warn">waits for you</Badge>
            )}
            <span className="muted">
              {ballots.length} of {electorate.length} cast · {closed_at ? "closed" : "closes"}{" "}
              <Time at={closed_at ?? deadline} />
            </span>
          </li>
        )}
      </Rows>
    </Panel>
  );
}

export function Votes(): ReactNode {
  const id = useSearchParams()[0].get("vote");
  return (
    <Section title="Votes" lead="A motion that passes takes effect at once." actions={useMayMove() && <OpenVote />}>
      {id ? <VoteInFull key={id} id={id} /> : <VoteList />}
    </Section>
  );
}
