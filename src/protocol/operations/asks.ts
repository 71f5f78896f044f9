import * as z from "zod";
import { Id, LaneId, ROOT_LANE, Time } from "../names.ts";
import { Action, Ask, AskKind, AskState, Claim, Payload } from "../nouns/ask.ts";
import { RungKind } from "../nouns/rung.ts";
import { ClaimId, command, Priority, pageOf, paging, query, repo, TargetName, Text, WaitSeconds } from "./define.ts";
import { Parts } from "./parts.ts";

const Lease = z.number().positive().max(1e8).describe("The claim ends unless it is renewed within this time");

/** The title of a brief's last section, which is written for an agent that `zz work` runs. */
export const HOW_TO_FINISH = "How to finish";

/** What an agent needs in order to act on an Ask. */
const Brief = z.object({
  ask: z.string(),
  kind: AskKind,
  task: z.string().describe("The task's description"),
  target: z.string().describe("The branch that the work lands on"),
  start: z.string().optional().describe("The commit that a task starts from, unless that is the default branch's head"),
  text: z.string().describe("The whole brief, in Markdown"),
  draft: z
    .object({
      changeset: z.string(),
      base: z.string().nullable(),
      head: z.string(),
      ref: z.string(),
      message: z.string(),
    })
    .nullable()
    .describe("The Changeset to review, to resolve, or to learn from"),
  start_from_draft: z.boolean().describe("Whether work should begin with the draft merged onto the head"),
  upstream: z.string().optional().describe("For a mirror's conflict: the upstream commit that the task merges"),
  subject: z
    .object({ commit: z.string(), path: z.string(), kind: RungKind, written_for: z.string().optional() })
    .optional()
    .describe("For an onboarding Ask: the commit to look at, and the rung to write"),
});
export type Brief = z.infer<typeof Brief>;

export const askOperations = {
  ask_post: command({
    summary: "Post an Ask, such as a task",
    access: "contributor",
    oneCommit: true,
    input: {
      repo,
      lane: LaneId.default(ROOT_LANE),
      kind: AskKind,
      payload: Payload,
      depends_on: z.array(Id).default([]),
      target: TargetName.optional(),
      on: Id.optional().describe("A task to build on. This one is offered as soon as that one is submitted"),
      priority: Priority.default(0),
      deadline: Time.optional(),
    },
    output: Ask,
  }),
  ask_get: query({
    summary: "Show an Ask",
    access: "read",
    input: { repo, ask: Id },
    output: Ask.extend({
      run: z
        .object({ folder: z.string().nullable(), last_output_at: z.string() })
        .nullable()
        .describe("The holder's run. Only maintainers and the holder's account see it"),
    }),
  }),
  ask_list: query({
    summary: "List Asks, oldest first. Claims' own Asks show only when their kind is given",
    access: "read",
    input: {
      repo,
      lane: LaneId.optional(),
      kind: AskKind.optional(),
      state: AskState.optional(),
      unanswered: z.boolean().default(false).describe("Only those with no Answer"),
      ...paging,
    },
    output: pageOf(Ask),
  }),
  ask_brief: query({ summary: "Read the brief for an Ask", access: "read", input: { repo, ask: Id }, output: Brief }),
  ask_claim: command({
    summary: "Claim an Ask",
    access: "viewer",
    oneCommit: true,
    input: { repo, ask: Id, ttl_seconds: Lease.optional() },
    output: z.object({ ask: Ask, claim: Claim }),
  }),
  ask_claim_next: command({
    summary: "Claim the best ready Ask that the caller may answer, and wait for one if asked",
    access: "viewer",
    input: {
      repo,
      kinds: z.array(AskKind).min(1).optional(),
      lane: LaneId.optional().describe("Only Asks in this Lane, or in one below it"),
      mine: z.boolean().default(false).describe("Only Asks about tasks that the caller's account posted"),
      except: z.array(Id).max(1_000).default([]).describe("The full ids of Asks to pass over"),
      wait_seconds: WaitSeconds.default(0),
      ttl_seconds: Lease.optional(),
    },
    output: z.object({
      ask: Ask.nullable(),
      claim: Claim.nullable(),
      reason: z
        .string()
        .optional()
        .describe("Set if an Ask is ready, but the caller may not answer it, or it would collide with other work"),
    }),
  }),
  ask_renew: command({
    summary: "Renew the lease on the caller's claim. With a wait, be refused as soon as the claim is taken away",
    access: "viewer",
    input: {
      repo,
      ask: Id,
      claim: ClaimId.optional(),
      ttl_seconds: Lease.optional(),
      wait_seconds: WaitSeconds.default(0),
    },
    output: Claim,
  }),
  ask_release: command({
    summary: "Give up a claim. A coordinator can release anyone's",
    access: "viewer",
    oneCommit: true,
    input: {
      repo,
      ask: Id,
      claim: ClaimId.optional(),
      reason: z.string().optional(),
      question: Text.optional().describe(
        "The task then needs attention until someone replies with ask_retry. No attempt is spent",
      ),
      secret_found: Text.optional().describe(
        "Where the holder's change added a secret, for the next worker. No attempt is spent",
      ),
      failed: z
        .boolean()
        .default(false)
        .describe("The holder tried and failed, which spends one of the task's attempts"),
    },
    output: Ask,
  }),
  ask_decompose: command({
    summary: "Split a task into parts, each in a new Lane. Its dependents then wait for all of them",
    access: "contributor",
    input: { repo, ask: Id, parts: Parts, claim: ClaimId.optional() },
    output: Ask.extend({ parts: z.array(Ask) }),
  }),
  ask_answer: command({
    summary: "Answer an Ask. Denying a review takes payload.reason and payload.follow_up",
    access: "viewer",
    oneCommit: true,
    input: { repo, ask: Id, action: Action, payload: Payload.default({}), claim: ClaimId.optional() },
    output: Ask,
  }),
};
