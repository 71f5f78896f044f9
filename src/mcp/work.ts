// The tools for doing and reviewing tasks. Those with `short` are the default list, which a client pays for in every
// prompt, so it has only the tools and inputs that most tasks need.
import * as z from "zod";
import type { ToolSet } from "./tool.ts";

const text = z.string().optional();
const NO_WINDOW = { field: null, start: null };

const Files = z.array(z.object({ path: z.string(), content: text, delete: z.boolean().optional() }));

export const workTools: ToolSet = {
  repo_list: {},
  repo_status: { short: NO_WINDOW },
  ask_list: { defaultsToLane: true },
  ask_get: {},
  ask_claim_next: {
    description: "Claim the best ready Ask, waiting for one if asked (50 s suits most clients). Then read ask_brief",
    unlisted: ["except"],
    short: {
      kinds: z.array(z.string()).optional().describe("Such as work or changeset_review"),
      wait_seconds: z.number().optional(),
      lane: null,
      mine: null,
      ttl_seconds: null,
    },
    additive: true,
    defaultsToLane: true,
  },
  ask_claim: { short: { ttl_seconds: null }, additive: true },
  ask_brief: { short: { field: null } },
  ask_renew: {
    description: "Keep a claim that is not renewed for you",
    unlisted: ["wait_seconds"],
    short: { ttl_seconds: null },
    additive: true,
  },
  ask_release: {
    short: {
      question: text.describe("For a person to answer"),
      failed: z.boolean().optional().describe("Spends one of the task's attempts"),
      secret_found: null,
    },
    additive: true,
  },
  ask_answer: {
    description:
      "For a review: grant, or deny with payload.reason and payload.follow_up: true. On a task, it closes it with no change",
    short: {},
  },
  ask_post: {
    description: "Post an Ask. A task is kind work, with payload.description",
    unlisted: ["deadline"],
    short: { kind: z.string(), lane: null, priority: null, target: text, on: text },
    additive: true,
    defaultsToLane: true,
  },
  ladder_search: {
    description: "Search code, norms and traps",
    short: { ...NO_WINDOW, query: z.string(), kinds: null, limit: null, cursor: null },
  },
  ladder_read: {},
  file_read: {
    description: "Read a file at a commit, in a Changeset, or by default at the head",
    short: { field: null },
  },
  shard_create: { additive: true },
  changeset_submit: {
    description: "Finish a task by proposing its change for review",
    unlisted: ["deadline", "filtered"],
    short: {
      ask: text,
      base: z.string().nullish().describe("The commit that you read"),
      files: Files.optional(),
      checkout: z.array(z.string()).optional().describe("Paths to send as they are on disk. It needs no base"),
      revises: null,
      target: null,
      lane: null,
      seat: null,
      shard: null,
      head: null,
    },
    additive: true,
  },
  changeset_get: { unlisted: ["analyse"] },
  changeset_diff: { unlisted: ["max_lines"], short: { since: null } },
  insight_post: {
    description: "Record something that later tasks should know",
    short: { lane: null, paths: z.array(z.string()).optional() },
    additive: true,
    defaultsToLane: true,
  },
};
