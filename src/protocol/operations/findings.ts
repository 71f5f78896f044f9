import { Id, LaneId } from "../names.ts";
import { Findings, RunFindings } from "../nouns/board.ts";
import { command, pageOf, paging, query, repo } from "./define.ts";

export const findingsOperations = {
  findings_post: command({
    summary: "Record what a run found, assumed, did otherwise or left open, as the holder of its Ask",
    access: "viewer",
    input: { repo, ask: Id, ...Findings.shape },
    output: RunFindings,
  }),
  findings_list: query({
    summary: "List what runs have found, oldest first",
    access: "read",
    input: { repo, lane: LaneId.optional(), task: Id.optional().describe("A task, or any Ask of it"), ...paging },
    output: pageOf(RunFindings),
  }),
};
