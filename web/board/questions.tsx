import { type ReactNode, useState } from "react";
import { accountOf, isManaged } from "../../src/protocol/names.ts";
import type { Question, QuestionSet, Seat } from "../../src/protocol/nouns/board.ts";
import { client } from "../data/client.ts";
import { useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";
import { Badge } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Form } from "../ui/form.tsx";
import { Panel } from "../ui/page.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { toast } from "../ui/toast.tsx";
import { Prose } from "../ui/visible.tsx";
import { Letter } from "./letter.tsx";

/** Its fields are `option-N` and `words-N`. The one that was touched last is the answer. */
function Options({ question, n, mayAnswer }: { question: Question; n: number; mayAnswer: boolean }): ReactNode {
  const [choice, setChoice] = useState<{ option?: number; words: string }>({ words: "" });
  return (
    <fieldset className="question" disabled={!mayAnswer}>
      <legend className="verbatim">
        <Prose text={question.text} />
      </legend>
      {question.options.map((option, index) => (
        <label key={index} className="option">
          <input
            type="radio"
            name={`option-${n}`}
            value={index + 1}
            required={!choice.words.trim()}
            checked={choice.option === index}
            onChange={() => setChoice({ ...choice, option: index })}
          />
          <span>
            {option.label} {"reason" in option && <Badge tone="good">recommended</Badge>}{" "}
            <span className="muted">{"reason" in option ? option.reason : `Cost: ${option.cost}`}</span>
          </span>
        </label>
      ))}
      {mayAnswer && (
        <input
          name={`words-${n}`}
          aria-label={`Your own answer to question ${n + 1}`}
          placeholder="Or in your own words"
          maxLength={2_000}
          value={choice.option === undefined ? choice.words : ""}
          onChange={({ target }) => setChoice({ words: target.value })}
        />
      )}
    </fieldset>
  );
}

function Asked({ set, coordinates, hasLeft }: { set: QuestionSet; coordinates: boolean; hasLeft: boolean }): ReactNode {
  const { repo, is } = useRepo();
  const me = useMe().data?.username;
  const answer = useWrite("question_answer");
  const mayAnswer = !!me && !isManaged(me) && is("contributor") && (coordinates || me === accountOf(set.agent));
  const options = set.questions.map((question, n) => (
    <Options key={n} question={question} n={n} mayAnswer={mayAnswer} />
  ));
  return (
    <li className="entry">
      <p className="row muted">
        <Letter of={set.from} />
        <span>
          <Agent name={set.agent} /> asks {set.to ? `seat ${set.to}` : "a person"} · <Time at={set.at} />
        </span>
        {hasLeft && <Badge tone="warn">its seat has left</Badge>}
      </p>
      {mayAnswer ? (
        <Form
          action="Answer"
          onSubmit={async (values) => {
            const answers = set.questions.map((_, n) => values[`words-${n}`] ?? Number(values[`option-${n}`]));
            await answer.mutateAsync({ repo, question: set.id, answers });
            const { ended } = await client.call("seat_get", { repo, seat: set.from });
            toast(
              ended
                ? `Your answer is in the history. Seat ${set.from} has left, and won't read it.`
                : `Your answer is on the board for seat ${set.from}.`,
            );
          }}
        >
          {options}
        </Form>
      ) : (
        options
      )}
    </li>
  );
}

export function Questions({
  sets,
  seats,
  coordinates,
}: {
  sets: QuestionSet[];
  seats: Seat[];
  coordinates: boolean;
}): ReactNode {
  if (sets.length === 0) return null;
  const forPeopleFirst = sets.toSorted((one, other) => Number(!!one.to) - Number(!!other.to));
  return (
    <Panel title="Questions" flush>
      <ExpandableList items={forPeopleFirst}>
        {(set) => (
          <Asked
            key={set.id}
            set={set}
            coordinates={coordinates}
            hasLeft={!seats.some(({ letter }) => letter === set.from)}
          />
        )}
      </ExpandableList>
    </Panel>
  );
}
