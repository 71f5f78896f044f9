import * as z from "zod";
import { Glob, LaneId, Principal, ROOT_LANE } from "../names.ts";
import { Entry } from "../nouns/entry.ts";
import { Lane, RelatedLane, ReviewGate } from "../nouns/lane.ts";
import { WorkProgress } from "../nouns/task.ts";
import { command, pageOf, paging, query, repo, TargetName, Text, WaitSeconds, wasFrom } from "./define.ts";

const LaneInFull = Lane.extend({
  history: z.array(Entry).describe("Its newest 100 entries, oldest first"),
  related_lanes: z.array(RelatedLane),
  branch: z.string().nullable().describe("Under end_of_lane, the ref that its changes gather on"),
  head: z.string().nullable().describe("That ref's commit. Null while nothing is gathered: start from its target"),
  gathered: z.array(z.string()).describe("The Changesets on its branch, oldest first"),
});

const settings = {
  review_gate: ReviewGate.optional().describe("A new Lane takes the Policy's by default"),
  scope: z.array(Glob).max(1_000).optional(),
  budget: z.strictObject({ cap_usd: z.number().min(0).nullable() }).optional(),
  maintainers: z.array(Principal).max(1_000).optional(),
  coordinators: z.array(Principal).max(1_000).optional(),
};

export const laneOperations = {
  lane_create: command({
    summary: "Open a Lane, which the caller then coordinates",
    access: "contributor",
    input: {
      repo,
      id: LaneId.optional().describe("By default, made from the name"),
      name: Text,
      objective: z.string(),
      origin: z
        .union([LaneId, z.strictObject({ repo: repo.optional(), lane: LaneId })])
        .nullish()
        .describe("The Lane whose HOLD and budget it is under. By default, the root Lane"),
      target: TargetName.optional(),
      ...settings,
    },
    output: LaneInFull,
  }),
  lane_get: query({
    summary: "Show a Lane",
    access: "read",
    input: { repo, lane: LaneId.default(ROOT_LANE) },
    output: LaneInFull,
  }),
  lane_list: query({
    summary: "List the Lanes, by default oldest first",
    access: "read",
    input: { repo, newest_first: z.boolean().default(false), ...paging },
    output: pageOf(Lane),
  }),
  lane_progress: query({
    summary: "Count the tasks of some Lanes, each with the Lanes below it. The root Lane's are in repo_status",
    access: "read",
    input: { repo, lanes: z.array(LaneId).min(1).max(200) },
    output: z.object({ items: z.array(WorkProgress.extend({ lane: z.string() })) }),
  }),
  lane_update: command({
    summary: "Change or close a Lane, as its coordinator",
    access: "viewer",
    input: {
      repo,
      lane: LaneId.default(ROOT_LANE),
      name: Text.optional(),
      objective: z.string().optional(),
      status: z.enum(["active", "closed"]).optional(),
      ...settings,
      was: wasFrom("lane_get"),
    },
    output: LaneInFull,
  }),
  lane_submit: command({
    summary: "Propose all that a Lane has gathered as one Changeset, as its coordinator",
    access: "viewer",
    input: { repo, lane: LaneId },
    output: z.object({ id: z.string(), review_ask: z.string(), submit_ask: z.string() }),
  }),
  history_list: query({
    summary: "List entries, oldest first, and wait for new ones if asked",
    access: "read",
    input: {
      repo,
      lane: LaneId.optional().describe("By default, every Lane"),
      after: z.int().min(0).default(0).describe("A seq"),
      wait_seconds: WaitSeconds.default(0),
      ...paging,
    },
    output: pageOf(Entry),
  }),
};
