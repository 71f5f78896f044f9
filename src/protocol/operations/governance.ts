import * as z from "zod";
import { BranchName, Id, LaneId, Principal, Time } from "../names.ts";
import { Changeset } from "../nouns/changeset.ts";
import { MonthlyBudget } from "../nouns/restraints.ts";
import { Reverted } from "../nouns/revert.ts";
import { Firing, ReportKind, Tripwire, Tripwires } from "../nouns/tripwire.ts";
import { Report, TrustEvent } from "../nouns/trust.ts";
import { command, pageOf, paging, query, repo, Text, wasFrom } from "./define.ts";

const Paused = z.object({
  lane: z.string().optional(),
  ask: z.string().optional(),
  agent: z.string().optional(),
  changed: z.boolean(),
});

const incident = {
  repo,
  agent: Principal.optional().describe("An account stands for its managed agents too"),
  lane: LaneId.optional().describe("With its descendants"),
  reason: Text,
  since: z.union([Time, Id]).optional().describe("ROLL only what landed after this time or commit"),
  dry_run: z.boolean().default(false),
};

export const Incident = z.object({
  dry_run: z.boolean(),
  stopped: z.array(z.string()).describe("The Agent or Lane, unless it was stopped already"),
  claims: z.array(z.string()).describe("The Asks whose claims end"),
  seats: z.array(z.string()).describe("The seats that end"),
  changesets: z.array(z.string()).describe("The unlanded Changesets that end"),
  tasks: z.array(z.string()).describe("The tasks that are offered again"),
  commits: z.array(Reverted).describe("Those that were still on the branch, newest first"),
  downstream: z
    .array(Reverted.extend({ repo: z.string() }))
    .describe("What its cascades landed, in the repos that the caller can read"),
});
export type Incident = z.infer<typeof Incident>;

const TripwireList = z.object({ tripwires: Tripwires, fired: z.array(Firing).describe("The newest 200") });

export const governanceOperations = {
  hold: command({
    summary: "Pause a Lane with its descendants, or a claim",
    access: "viewer",
    input: {
      repo,
      lane: LaneId.optional().describe("By default _repo"),
      ask: Id.optional(),
      reason: z.string().optional(),
    },
    output: Paused,
  }),
  resume: command({
    summary: "Lift a HOLD or, as an owner, a STOP",
    access: "viewer",
    despiteStop: "owner",
    input: {
      repo,
      lane: LaneId.optional().describe("By default _repo"),
      ask: Id.optional(),
      agent: Principal.optional(),
      reason: z.string().optional(),
    },
    output: Paused,
  }),
  veto: command({
    summary: "End a proposal, approved or not, as a coordinator or a Committee member",
    access: "viewer",
    input: {
      repo,
      ask: Id.describe("Its review; or the Changeset, its task, or any Ask that is answered by grant"),
      reason: Text,
      follow_up: z
        .union([z.boolean(), z.string()])
        .optional()
        .describe("Offer the task again, saying what would be accepted"),
    },
    output: z.object({ ask: z.string(), changeset: Changeset.nullable() }),
  }),
  stop: command({
    summary: "Refuse every further write by an Agent, or on a Lane",
    access: "owner",
    input: incident,
    output: Incident,
  }),
  drop: command({
    summary: "End the claims and unlanded Changesets of an Agent or a Lane",
    access: "owner",
    input: incident,
    output: Incident,
  }),
  roll: command({
    summary: "Revert the landed commits of an Agent or a Lane",
    access: "owner",
    input: incident,
    output: Incident,
  }),
  runbook: command({
    summary: "STOP, DROP and ROLL, in that order",
    access: "owner",
    input: incident,
    output: Incident,
  }),
  revert: command({
    summary: "Propose a revert of one landed Changeset, task or commit",
    access: "viewer",
    input: {
      repo,
      id: Id.describe("A Changeset, a task, or a commit of a target"),
      target: BranchName.optional().describe("The branch to take it off. By default, the one that it landed on"),
      retry: z.boolean().default(false).describe("Offer its task again once the revert has landed"),
      reason: Text.optional(),
    },
    output: z.object({
      id: z.string().describe("The revert, a Changeset that is reviewed like any other"),
      review_ask: z.string(),
      submit_ask: z.string(),
      commit: z.string(),
      conflicts: z.array(z.string()).describe("The paths in which it conflicts with the head"),
      kept_for: Reverted.shape.kept_for.unwrap(),
    }),
  }),
  tripwire_set: command({
    summary: "Add a tripwire, or replace the one with its id; or replace them all",
    access: "owner",
    input: { repo, tripwire: Tripwire.optional(), tripwires: Tripwires.optional(), was: wasFrom("tripwire_list") },
    output: TripwireList,
  }),
  tripwire_remove: command({
    summary: "Remove a tripwire",
    access: "owner",
    input: { repo, id: z.string().max(64), was: wasFrom("tripwire_list") },
    output: TripwireList,
  }),
  tripwire_list: query({
    summary: "List the tripwires, and what they have fired on",
    access: "read",
    input: { repo },
    output: TripwireList,
  }),
  report_file: command({
    summary: "Report a tainted Changeset or commit, or an Agent's defection",
    access: "viewer",
    input: {
      repo,
      kind: ReportKind,
      agent: Principal.optional(),
      changeset: Id.optional(),
      commit: Id.optional(),
      reason: Text,
    },
    output: Report,
  }),
  report_judge: command({
    summary: "Uphold or dismiss a report, as a maintainer other than its subject",
    access: "maintainer",
    input: { repo, report: Id, verdict: z.enum(["uphold", "dismiss"]), reason: z.string().optional() },
    output: Report,
  }),
  report_list: query({
    summary: "List reports, oldest first",
    access: "read",
    input: { repo, state: Report.shape.state.optional(), ...paging },
    output: pageOf(Report),
  }),
  trust_get: query({
    summary: "Show an Agent's Trust by topic, and the events behind it",
    access: "read",
    input: { repo, agent: Principal },
    output: z.object({
      agent: z.string(),
      by_topic: z.record(z.string(), z.number()).describe("* is its Trust in any topic that is not listed"),
      standing: z.number().describe("Across every repo of this server. It gates nothing"),
      stopped: z.boolean(),
      events: z.array(TrustEvent).describe("The newest 200, oldest first"),
    }),
  }),
  trust_list: query({
    summary: "List the Agents that have a record",
    access: "read",
    input: { repo, ...paging },
    output: pageOf(z.object({ agent: z.string(), by_topic: z.record(z.string(), z.number()) })),
  }),
  budget_get: query({
    summary: "Show this month's spend against the cap",
    access: "read",
    input: { repo },
    output: MonthlyBudget,
  }),
};
