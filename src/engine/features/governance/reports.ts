import { accountOf, fullName, ROOT_LANE } from "../../../protocol/names.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import { malformed, missing } from "../../../protocol/refusal.ts";
import { dropChangeset } from "../../../protocol/rules/incidents.ts";
import { fileReport, judgeReport, type Subject } from "../../../protocol/rules/reports.ts";
import { isLanding, openAsksOf } from "../../core/repo/in-flight.ts";
import { findChangeset, findDecision, theOnly } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { pageBySeq } from "../../runtime/paging.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { checkAtMostOne } from "./holds.ts";

/**
 * Returns an Agent's full name. An unknown name is refused, so that a typo can't look like a successful order or
 * report.
 */
export async function findAgent(state: RepoState, given: string, caller: string): Promise<string> {
  const name = fullName(given, caller);
  if (await state.db.accounts.find(name)) return name;
  throw missing("agent_not_found", `There is no Agent ${name}.`, "See who has worked here with: zz trust");
}

async function subjectOf(
  state: RepoState,
  caller: string,
  { kind, agent, changeset, commit }: Parsed<"report_file">,
): Promise<Subject> {
  checkAtMostOne({ agent, changeset, commit });
  if (kind === "defection" && agent) {
    return { kind, lane: ROOT_LANE, agent: await findAgent(state, agent, caller), changeset: null, commit: null };
  }
  if (kind === "tainted" && changeset) {
    const found = await findChangeset(state, changeset);
    return { kind, lane: found.lane, agent: found.author, changeset: found.id, commit: found.commit };
  }
  if (kind === "tainted" && commit) {
    const found = await findDecision(state, commit);
    return { kind, lane: found.lane, agent: found.author, changeset: found.changeset, commit: found.commit };
  }
  throw malformed(
    "invalid_input",
    `A ${kind} report lacks its subject.`,
    "A defection report takes agent; a tainted one takes changeset or commit.",
  );
}

export const reportHandlers = {
  report_file: (call, input) =>
    call.commit(async (tx, context) => {
      const open = await tx.rows("reports").find("openFrom", accountOf(context.agent));
      const entry = fileReport(context, await subjectOf(tx, context.agent, input), open, input.reason);
      await tx.append([entry]);
      return tx.rows("reports").need(entry.report.id);
    }),

  report_judge: (call, { report: given, verdict, reason }) =>
    call.commit(async (tx, context) => {
      const reports = tx.rows("reports");
      const report = theOnly(
        await reports.startingWith(given.includes("-") ? given : `report-${given}`, 4),
        given,
        ({ id }) => id,
      );
      if (!report) throw missing("report_not_found", `There is no report ${given}.`, "See them with: zz report list");
      await tx.append([judgeReport(context, report, verdict === "uphold", reason)]);
      const { changeset } = report;
      const open =
        verdict === "uphold" && changeset && !(await isLanding(tx, changeset)) ? await openAsksOf(tx, changeset) : [];
      if (open.length > 0) {
        const { task } = await tx.changesets.need(changeset as string);
        await tx.append(
          dropChangeset(
            context,
            open,
            task ? await tx.tasks.need(task) : undefined,
            context.agent,
            `${report.id} was upheld.`,
          ),
        );
      }
      return reports.need(report.id);
    }),

  report_list: (call, input) => call.read((state) => pageBySeq(call, state, "reports", input, { state: input.state })),
} satisfies SomeHandlers;
