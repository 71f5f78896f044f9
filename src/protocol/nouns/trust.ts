import * as z from "zod";
import { ReportKind } from "./tripwire.ts";

/** The topic of a file at the repo's root. */
export const ROOT_TOPIC = ".";
/** An event about an Agent rather than about some code counts in every topic. */
export const EVERY_TOPIC = "*";

export const WEIGHTS = {
  landed: { good: 1, bad: 0 },
  sent_back: { good: 0, bad: 1 },
  open_report: { good: 0, bad: 1 },
  rolled: { good: 0, bad: 3 },
  upheld_report: { good: 0, bad: 5 },
} as const;

export const TrustEvent = z.object({
  agent: z.string(),
  kind: z.enum(Object.keys(WEIGHTS) as [keyof typeof WEIGHTS]),
  about: z.string().describe("The Changeset, task, ROLL, report or reporting account. Each counts once"),
  topics: z.array(z.string()),
  good: z.number(),
  bad: z.number(),
  seq: z.number(),
  at: z.string(),
});
export type TrustEvent = z.infer<typeof TrustEvent>;

export interface Tally {
  good: number;
  bad: number;
}

export interface TrustRecord extends Tally {
  agent: string;
  /** A list and not an object, since a folder may have any name, including `__proto__`. */
  topics: [topic: string, tally: Tally][];
}

export function scoreOf({ good, bad }: Tally): number {
  return (good + 1) / (good + bad + 4);
}

export function trustIn(record: TrustRecord | undefined, topic: string): number {
  const tallies =
    record?.topics.filter(([name]) => name === topic || name === EVERY_TOPIC).map(([, tally]) => tally) ?? [];
  return scoreOf(
    tallies.reduce((sum, { good, bad }) => ({ good: sum.good + good, bad: sum.bad + bad }), { good: 0, bad: 0 }),
  );
}

export function trustByTopic(record: TrustRecord | undefined): Record<string, number> {
  return Object.fromEntries((record?.topics ?? []).map(([topic]) => [topic, trustIn(record, topic)]));
}

export const Report = z.object({
  id: z.string(),
  seq: z.number(),
  lane: z.string(),
  kind: ReportKind,
  from: z.string(),
  agent: z.string().describe("Whom it is about"),
  changeset: z.string().nullable(),
  commit: z.string().nullable(),
  reason: z.string(),
  weighs: z.boolean().describe("Its reporter was at least a contributor, so it has an effect even while it is open"),
  state: z.enum(["open", "upheld", "dismissed"]),
  judged_by: z.string().nullable(),
  at: z.string(),
});
export type Report = z.infer<typeof Report>;
