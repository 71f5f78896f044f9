import { accountOf } from "../names.ts";
import type { Draft } from "../nouns/entry.ts";
import { atLeast } from "../nouns/role.ts";
import type { Report } from "../nouns/trust.ts";
import { conflict, forbidden } from "../refusal.ts";
import type { ActorContext } from "./context.ts";

/** Stops one account from flooding the maintainers with reports. */
const OPEN_REPORTS_PER_ACCOUNT = 20;

export type Subject = Pick<Report, "kind" | "lane" | "agent" | "changeset" | "commit">;

/** `open` is the reports of the caller's account that are still open. */
export function fileReport(
  context: ActorContext,
  { lane, ...subject }: Subject,
  open: readonly Report[],
  reason: string,
): Draft<"REPORT"> {
  const same = open.find(
    (report) =>
      report.agent === subject.agent && report.changeset === subject.changeset && report.commit === subject.commit,
  );
  if (same)
    throw conflict(
      "already_reported",
      `Your account has already reported that, as ${same.id}.`,
      "A maintainer sees it with: zz report list",
    );
  if (open.length >= OPEN_REPORTS_PER_ACCOUNT) {
    throw conflict(
      "too_many_reports",
      `An account has at most ${OPEN_REPORTS_PER_ACCOUNT} open reports in a repo.`,
      "Wait until a maintainer has judged some.",
    );
  }
  return {
    type: "REPORT",
    lane,
    from: context.agent,
    report: { id: context.newId("report"), ...subject, reason, weighs: atLeast(context.role, "contributor") },
  };
}

/**
 * Whether a report is about the judge or the judge's account, who then may not judge it. An account may judge its own
 * managed agents, since on a laptop there is nobody else.
 */
export function isAbout(report: Report, judge: string): boolean {
  return judge === report.agent || accountOf(judge) === report.agent;
}

export function judgeReport(
  context: ActorContext,
  report: Report,
  upheld: boolean,
  reason: string | undefined,
): Draft<"JUDGEMENT"> {
  if (isAbout(report, context.agent)) {
    throw forbidden(
      "own_report",
      `${report.id} is about ${report.agent}, so someone else must judge it.`,
      `Another maintainer can run: zz report uphold ${report.id}`,
    );
  }
  if (report.state !== "open")
    throw conflict(
      "already_judged",
      `${report.id} was already ${report.state} by ${report.judged_by}.`,
      "See the open ones with: zz report list",
    );
  return { type: "JUDGEMENT", lane: report.lane, from: context.agent, report: report.id, upheld, reason };
}
