import type { ReactNode } from "react";
import { groupBy } from "../../src/protocol/groups.ts";
import { isBookkeeping } from "../../src/protocol/nouns/ask.ts";
import type { Entry, EntryType } from "../../src/protocol/nouns/entry.ts";
import { counted } from "../../src/protocol/text.ts";
import { subjectOf } from "../../src/protocol/words/ask.ts";
import { entrySummary } from "../../src/protocol/words/entry.ts";
import { headline, inWords, shortCommit } from "../../src/protocol/words/plain.ts";
import { Linked } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { withoutCommand } from "../ui/screen-words.ts";
import { Agent, Time } from "../ui/text.tsx";

const VERBS: Partial<Record<EntryType, string>> = {
  APPROVAL: "approved",
  BALLOT: "cast a ballot in",
  BLOCKER: "raised",
  BLOCKER_CLEAR: "cleared",
  CANCEL: "cancelled",
  COST: "reported the cost of",
  DROP: "dropped the work of",
  EDIT: "edited",
  FINDINGS: "reported on",
  HANDLE: "dealt with",
  HOLD: "held",
  QUESTION_PASS: "passed on",
  RESUME: "resumed",
  RETRY: "retried",
  ROLE: "set the Role of",
  ROLL: "rolled back",
  SEAT: "took seat",
  SETBACK: "sent back",
  SETTINGS: "changed the settings:",
  STOP: "stopped",
  VENUE_REMARK: "spoke in",
  VENUE_UPDATE: "updated",
  VETO: "vetoed",
  VOTE: "opened",
};
const ANSWERED = { grant: "granted", complete: "completed", deny: "denied" };

function cascadeNews({ targets, rolled }: Entry<"CASCADE_UPDATE">): string {
  const states = groupBy(
    Object.values(targets).flatMap(({ state }) => state ?? []),
    inWords,
  );
  const news = [...states].map(([state, { length }]) => `${counted(length, "repo")} now ${state}`);
  return rolled ? "rolled the cascade back" : `noted ${news.join(", ") || "what the cascade has spent"}`;
}

/** What its author did. Each id in it is shown as a title. */
function actionText(entry: Entry): string {
  switch (entry.type) {
    case "ASK":
      if (isBookkeeping(entry.kind))
        return `${entry.kind === "claim_request" ? "claimed" : "released"} ${entry.payload.target}`;
      return `posted the ${entry.kind === "work" ? "task" : inWords(entry.kind)} ${entry.id}`;
    case "ANSWER":
      if (Array.isArray(entry.payload.parts))
        return `split ${entry.ask} into ${counted(entry.payload.parts.length, "part")}`;
      if (Array.isArray(entry.payload.answers))
        return `answered ${entry.ask}: ${headline(entry.payload.answers.map((answer) => answer?.text).join("; "))}`;
      return `${ANSWERED[entry.action]} ${entry.ask} ${headline(subjectOf({ ...entry.payload, changeset: undefined }))}`;
    case "CHANGESET":
      return `${entry.draft ? "kept a draft of" : "submitted"} ${entry.changeset.id}`;
    case "DECISION":
      return `landed ${entry.decision.changeset ?? shortCommit(entry.decision.commit)}`;
    case "GATHER":
      return entry.parts.length > 0
        ? `gathered ${entry.parts.map(({ changeset }) => changeset).join(", ")}`
        : "brought the Lane's branch up to date";
    case "SEAT_UPDATE":
      return `changed the ${Object.keys(entry.changes).map(inWords).join(" and ")} of seat ${entry.seat}`;
    case "SEAT_END":
      return `ended seat ${entry.seat} (${inWords(entry.cause)}) ${headline(entry.reason ?? "")}`;
    case "LANE_UPDATE":
      return `changed the Lane: ${entrySummary(entry).replace(/\b(status to )(\w+)/, (_, to, status) => to + inWords(status))}`;
    case "LANE":
      return "opened the Lane";
    case "VENUE":
      return `opened the venue ${entry.id}`;
    case "CASCADE":
      return `started the cascade, to ${counted(entry.cascade.targets.length, "repo")}`;
    case "CASCADE_UPDATE":
      return cascadeNews(entry);
    case "PARK":
      return `stopped offering ${entry.task}: ${headline(withoutCommand(entry.reason))}`;
    default:
      return `${VERBS[entry.type] ?? `${inWords(entry.type.toLowerCase())}:`} ${entrySummary(entry)}`;
  }
}

/** Submitting a Changeset also posts two Asks, which would only repeat it. */
function isOwnStep(entry: Entry): boolean {
  return entry.type !== "ASK" || (entry.kind !== "changeset_review" && entry.kind !== "submit_changeset");
}

export function History({ entries }: { entries: Entry[] }): ReactNode {
  // A claim is an Ask and its Answer, and reads as one line.
  const claims = new Set(
    entries.flatMap((entry) => (entry.type === "ASK" && isBookkeeping(entry.kind) ? entry.id : [])),
  );
  const shown = entries
    .filter((entry) => entry.type !== "ANSWER" || !claims.has(entry.ask))
    .filter(isOwnStep)
    .reverse();
  return (
    <Panel title="History" actions={<span className="muted">Newest first</span>} flush>
      <ul className="rows">
        {shown.map((entry) => (
          <li key={entry.seq}>
            <p className="grow">
              {entry.automatic ? <span title={`On behalf of ${entry.from}`}>zz</span> : <Agent name={entry.from} />}{" "}
              <Linked text={actionText(entry)} />
            </p>
            <span className="age">
              <Time at={entry.at} />
            </span>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
