import type { Entry } from "../nouns/entry.ts";
import { roleText } from "../nouns/role.ts";
import type { Report } from "../nouns/trust.ts";
import { counted } from "../text.ts";
import { subjectOf } from "./ask.ts";
import { headline, shortCommit, usdText } from "./plain.ts";
import { WAIT_TEXT } from "./pull-request.ts";
import { changeText } from "./settings.ts";
import { unionHintText } from "./union.ts";
import { voteTitle } from "./vote.ts";

export function reportSubject({ agent, changeset, commit }: Pick<Report, "agent" | "changeset" | "commit">): string {
  const work = changeset ?? (commit && shortCommit(commit));
  return work ? `${work} by ${agent}` : agent;
}

function editGist({ description, priority, depends_on, not_before, target, recall }: Entry<"EDIT">): string {
  const parts = [
    priority !== undefined && `priority ${priority}`,
    depends_on && `after ${depends_on.join(", ") || "nothing"}`,
    not_before !== undefined && (not_before ? `not before ${not_before}` : "no delay"),
    target && `for ${target}`,
    recall && "ends its run",
    description !== undefined && `text: ${headline(description)}`,
  ];
  return parts.filter(Boolean).join("; ");
}

/** What an order is about, and why it was given. */
function orderGist(order: { lane: string; ask?: string; agent?: string; reason?: string }, outcome = ""): string {
  const { lane, ask, agent, reason } = order;
  return `${agent ?? (ask ? `the claim on ${ask}` : `the Lane ${lane}`)}${outcome}${reason ? `: ${headline(reason)}` : ""}`;
}

export function venueChangeText({ state, outcome, signed, checklist }: Entry<"VENUE_UPDATE">["changes"]): string {
  const parts = [
    outcome && `outcome: ${headline(outcome)}`,
    signed && `signed by ${signed.join(", ")}`,
    checklist && `${counted(checklist.length, "task")} on its checklist`,
    state && `now ${state}`,
  ];
  return parts.filter(Boolean).join("; ");
}

/** What an entry says, in one line, apart from its type and author. */
export function entrySummary(entry: Entry): string {
  switch (entry.type) {
    case "ASK":
      return `${entry.id} ${entry.kind} ${headline(subjectOf(entry.payload))}`;
    case "ANSWER":
      return `${entry.ask} ${entry.action} ${headline(subjectOf(entry.payload))}`;
    case "CHANGESET":
      return `${entry.changeset.id}${entry.draft ? " (draft)" : ""} ${headline(entry.changeset.message)}`;
    case "DECISION":
      return `${shortCommit(entry.decision.commit)} by ${entry.decision.merged_via}${entry.decision.target ? ` on ${entry.decision.target}` : ""}`;
    case "FAST_PATH":
      return `${entry.changeset} ${entry.applies ? "yes" : "no"}: ${headline(entry.why)}`;
    case "MERGE_GRANT":
      if (!entry.grant) return `${entry.changeset} revoked`;
      return `${entry.changeset} ${entry.grant.consumed_at ? "used" : `to ${entry.grant.issued_to}`}`;
    case "LANE":
      return `${entry.lane} ${headline(entry.opened.name)}`;
    case "CASCADE":
      return `${entry.lane} to ${counted(entry.cascade.targets.length, "repo")}`;
    case "CASCADE_UPDATE":
      return headline(
        [entry.lane, ...Object.entries(entry.targets).map(([id, { state }]) => `${id} ${state}`)].join(", "),
      );
    case "EDIT":
      return `${entry.task} ${editGist(entry)}`;
    case "CANCEL":
      return `${entry.task}${entry.unblock ? " (its dependents go ahead)" : ""} ${headline(entry.reason)}`;
    case "COST":
      return `${entry.task ?? entry.ask ?? "outside any task"} ${entry.usd === null ? "unknown" : usdText(entry.usd)}${entry.model ? ` ${headline(entry.model)}` : ""}`;
    case "PAUSE":
      return `${entry.cause}, ${entry.seconds ? `for ${Math.ceil(entry.seconds)}s` : "for good"}: ${headline(entry.reason)}`;
    case "EXCUSE":
      return `${entry.task} gets back an attempt that an outage spent`;
    case "SETBACK":
      return `${entry.task} ${entry.cause}: ${headline(entry.text)}`;
    case "PARK":
      return `${entry.task} ${headline(entry.reason)}`;
    case "RETRY":
      return `${entry.task} ${headline(entry.note ?? "")}`;
    case "APPROVAL":
      return `${entry.ask}${entry.lazy ? " (by its deadline)" : ""}${entry.carried ? ` (carried over from ${entry.carried.from})` : ""} ${headline(entry.reason ?? "")}`;
    case "MERGE":
    case "DUE":
      return entry.ask;
    case "GATHER":
      return [shortCommit(entry.head), ...entry.parts.map(({ changeset }) => changeset)].join(" ");
    case "UPSTREAM":
      return entry.upstream
        ? `changes land by pull requests, as ${headline(entry.upstream.account)}`
        : "zz lands changes";
    case "PUBLISH":
      return `${entry.changeset} goes on to ${entry.pull_request}`;
    case "PULL_REQUEST": {
      const { url, state, waits_for } = entry.changes;
      const parts = [entry.pull_request, `for ${entry.changeset}`, state, url, waits_for && WAIT_TEXT[waits_for]];
      return parts.filter(Boolean).join(" ");
    }
    case "RED_HEAD":
      return `${shortCommit(entry.commit)} the check ${entry.check} ${headline(entry.reason)}`;
    case "UNION_HINT":
      return unionHintText(entry);
    case "INSIGHT":
      return `${entry.id} ${entry.kind} ${headline(entry.text)}`;
    case "SECRET_ALLOW":
      return `${entry.fingerprint} ${headline(entry.reason)}`;
    case "SECRET_DISALLOW":
      return entry.fingerprint;
    case "INSIGHT_RETIRE":
      return `${entry.insight} ${headline(entry.reason ?? "")}`;
    case "HOLD":
    case "RESUME":
    case "STOP":
      return orderGist(entry);
    case "DROP":
      return orderGist(
        entry,
        ` (${counted(entry.claims.length, "claim")}, ${counted(entry.changesets.length, "Changeset")})`,
      );
    case "ROLL":
      return orderGist(entry, ` (${counted(entry.commits.length, "commit")})`);
    case "VETO":
      return `${entry.changeset ?? entry.ask}: ${headline(entry.reason)}`;
    case "REVERTED":
      return entry.changeset;
    case "REPORT":
      return `${entry.report.id} ${entry.report.kind} ${reportSubject(entry.report)}: ${headline(entry.report.reason)}`;
    case "JUDGEMENT":
      return `${entry.report} ${entry.upheld ? "upheld" : "dismissed"} ${headline(entry.reason ?? "")}`;
    case "TRIPWIRE":
      return `${entry.firing.tripwire} (${entry.firing.action}): ${entry.firing.why}`;
    case "TRIPWIRE_RESET":
      return `${entry.tripwire} no longer holds for ${entry.cause}`;
    case "VOTE":
      return `${entry.vote.id} ${entry.vote.threshold} ${headline(voteTitle(entry.vote))}`;
    case "BALLOT":
      return `${entry.vote} ${entry.value} ${headline(entry.reason ?? "")}`;
    case "VOTE_CLOSE":
      return `${entry.vote} ${entry.resolved} ${headline(entry.reason ?? "")}`;
    case "OBJECTION":
      return `${entry.ask} -1 ${headline(entry.reason ?? "")}`;
    case "SEAT":
      return `${entry.seat} ${headline(entry.concern)}`;
    case "SEAT_UPDATE":
      return `${entry.seat} ${Object.keys(entry.changes).join(", ")}`;
    case "SEAT_END":
      return `${entry.seat} ${entry.cause} ${headline(entry.reason ?? "")}`;
    case "HANDLE":
      return `${entry.ask} ${entry.handling.how} by ${entry.handling.seat}`;
    case "BLOCKER":
      return `${entry.id} ${headline(entry.text)}`;
    case "VENUE":
      return `${entry.id} ${headline(entry.subject)}`;
    case "VENUE_REMARK":
      return `${entry.venue} ${headline(entry.text)}`;
    case "FINDINGS":
      return `${entry.task} ${counted(entry.found.findings.length, "finding")}`;
    case "ACCOUNT":
      return `${entry.account} ${entry.disabled ? "disabled" : "enabled"}`;
    case "PURGE":
    case "PURGE_END":
      return `${entry.changeset ?? "a text"}: ${headline(entry.reason)}`;
    case "ROLE":
      return `${entry.principal} ${entry.role ? roleText({ role: entry.role, paths: entry.paths }) : "revoked"}`;
    case "LANE_UPDATE":
      return headline(changeText(entry.changes));
    case "SETTINGS": {
      const { description, policy, tripwires } = entry;
      if (tripwires) return `tripwires: ${headline(tripwires.map(({ id }) => id).join(", ")) || "none"}`;
      return headline(changeText({ ...(description !== undefined && { description }), ...policy }));
    }
    case "VENUE_UPDATE":
      return `${entry.venue} ${venueChangeText(entry.changes)}`;
    case "BLOCKER_CLEAR":
      return `${entry.blocker} ${headline(entry.reason ?? "")}`;
    case "QUESTION_PASS":
      return `${entry.ask} to seat ${entry.to}`;
    case "MORE_REVIEW":
      return `${entry.changeset} needs ${counted(entry.approvals, "approval")}`;
    case "RESTORED":
      return `from a mirror${entry.was ? ` of ${entry.was}` : ""}`;
    case "RECONCILED":
      return `${counted(entry.commits.length, "commit")} that landed after the checkpoint`;
  }
}
