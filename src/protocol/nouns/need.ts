import * as z from "zod";

/** Something that waits for a person. */
export const Need = z.object({
  key: z.string().describe("The same for as long as it is the same need"),
  repo: z.string(),
  kind: z.enum([
    "review",
    "question",
    "attention",
    "red_head",
    "queue",
    "paused",
    "budget",
    "ballot",
    "request",
    "report",
    "tripwire",
    "incident",
    "pull_request",
    "mirror",
  ]),
  ask: z.string().nullable(),
  board: z.string().optional().describe("The Lane on whose board it is settled"),
  title: z.string(),
  detail: z.string(),
  at: z.string().nullable().describe("When it arose; null for a state of the merge queue or a budget"),
  command: z.string().nullable().describe("What to run about it"),
});
export type Need = z.infer<typeof Need>;
