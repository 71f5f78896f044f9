import * as z from "zod";
import { command, query, repo } from "./define.ts";

export const Finding = z.object({
  repo: z.string().nullable().describe("Null for what belongs to no repo"),
  code: z.string().describe("Stable, for programs"),
  message: z.string(),
  hint: z.string().describe("What to do"),
});
export type Finding = z.infer<typeof Finding>;

const Checkup = z.object({
  repos: z.number().describe("How many were checked"),
  findings: z.array(Finding).describe("What is wrong now"),
  repaired: z.array(Finding).describe("What was wrong before the repair, and no longer is"),
});
export type Checkup = z.infer<typeof Checkup>;

const full = z.boolean().default(false).describe("Also read and check every git object and LFS object");

export const doctorOperations = {
  repo_check: query({
    summary: "Compare a repo's history with its indexes, and with git",
    access: "owner",
    input: { repo, full },
    output: Checkup,
  }),
  repo_repair: command({
    summary: "Rebuild a repo's indexes from its history, and repair what is safe to",
    access: "owner",
    input: { repo, full },
    output: Checkup,
  }),
  home_check: query({
    summary: "Check every repo, and look for folders that belong to none",
    access: "admin",
    input: { full },
    output: Checkup,
  }),
  home_repair: command({ summary: "Repair every repo", access: "admin", input: { full }, output: Checkup }),
};
