import * as z from "zod";
import { CommitId, LaneId, ROOT_LANE } from "../names.ts";
import { Changeset, Decision } from "../nouns/changeset.ts";
import { RungPath } from "../nouns/rung.ts";
import { Task } from "../nouns/task.ts";
import { THREADS_AT_ONCE, Thread } from "../nouns/thread.ts";
import { command, query, repo } from "./define.ts";

const BuildProgress = z.object({
  stage: z.enum(["code", "commits", "releases", "packages", "contributors"]),
  done: z.number(),
  total: z.number(),
});
export type BuildProgress = z.infer<typeof BuildProgress>;

const written = z.number().describe("How many notes were added or changed");

export const ladderHistoryOperations = {
  ladder_build: command({
    summary: "Take the next step in giving the repo's existing history its rungs. Repeat it until progress is null",
    access: "maintainer",
    input: { repo },
    output: z.object({ written, progress: BuildProgress.nullable().describe("Null once it has finished") }),
  }),
  ladder_import: command({
    summary: "Add issues and pull requests from another host to the Ladder, or bring them up to date",
    access: "maintainer",
    input: { repo, threads: z.array(Thread).max(THREADS_AT_ONCE) },
    output: z.object({ written }),
  }),
  ladder_distribute: command({
    summary: "Post Asks for agents to summarise the repo, and the newest commits that nobody has been asked about",
    access: "maintainer",
    input: {
      repo,
      lane: LaneId.default(ROOT_LANE),
      limit: z.int().min(1).max(1_000).default(50).describe("The most Asks to post"),
    },
    output: z.object({ asks: z.array(z.string()) }),
  }),
  ladder_why: query({
    summary: "Find the commits behind a file, folder or line, each with its task, review and Decision",
    access: "read",
    input: {
      repo,
      path: RungPath,
      commit: CommitId.optional().describe("By default, the head"),
      line: z.int().min(1).max(1e9).optional(),
      limit: z.int().min(1).max(100).default(5).describe("The most commits to give. A line has one"),
    },
    output: z.object({
      path: z.string(),
      head: z.string(),
      line: z
        .object({
          number: z.number(),
          text: z.string(),
          previous: z
            .object({ commit: z.string(), path: z.string(), line: z.number() })
            .nullable()
            .describe("About where it was just before it last changed. Null if that change added the file"),
        })
        .nullable(),
      changes: z.array(
        z.object({
          commit: z.string(),
          author: z.string(),
          at: z.string(),
          message: z.string(),
          summary: z.string().nullable().describe("The summary that someone wrote for the commit's rung"),
          decision: Decision.nullable().describe("Null if it is older than zz, or came in behind a pushed commit"),
          changeset: Changeset.pick({ id: true, author: true, at: true, reviews: true }).nullable(),
          parts: z
            .array(Changeset.pick({ id: true, author: true, at: true, task: true }))
            .optional()
            .describe("If a Lane gathered the commit: the part that wrote the line, or those that changed the path"),
          task: Task.pick({ id: true, from: true, description: true, feedback: true })
            .nullable()
            .describe("With parts, the newest one's"),
        }),
      ),
    }),
  }),
};
