import { lstat, readFile } from "node:fs/promises";
import * as z from "zod";
import { MAX_MODEL_CHARACTERS } from "../../protocol/limits.ts";
import { Rung } from "../../protocol/nouns/rung.ts";
import { MAX_PARTS, PARTS_HINT, Parts } from "../../protocol/operations/parts.ts";
import { startOf } from "../../protocol/text.ts";
import { mapStrings } from "../../secrets/masking.ts";
import type { RunEnd } from "./runner.ts";

export const MAX_RESULT_BYTES = 1024 * 1024;

const Text = z
  .string()
  .nullish()
  .transform((text) => text?.replaceAll("\0", "").trim() || undefined);

const AgentResult = z.object({
  message: Text,
  verdict: Text,
  reason: Text,
  question: Text,
  summary: Text,
  model: Text,
  rungs: z
    .array(Rung)
    .nullish()
    .transform((rungs) => rungs ?? undefined),
  insights: z.unknown().optional(),
  parts: z.unknown().optional(),
  findings: z.unknown().optional(),
  assumptions: z.unknown().optional(),
  deviations: z.unknown().optional(),
  open_questions: z.unknown().optional(),
});
const Cost = z.object({ cost_usd: z.number().min(0).max(1e6) });
const Model = AgentResult.pick({ model: true });
export type AgentResult = Partial<z.infer<typeof AgentResult>>;

/** The agent did not do the job. Its message goes into the repo's history, so it is short and quotes no output. */
export class FailedRun extends Error {}

/** The agent's provider is down or limiting it, which is no fault of the task. */
export class Outage extends Error {
  /** When the provider says that its limit ends. */
  readonly resetsAt: Date | undefined;

  constructor(message: string, resetsAt?: Date) {
    super(message);
    this.resetsAt = resetsAt;
  }
}

function unreadable(why: string): FailedRun {
  return new FailedRun(`The agent's $ZZ_RESULT is unreadable: ${why}.`);
}

async function readJson(path: string): Promise<unknown> {
  // Don't follow a symlink: a sandboxed agent could use one to make zz read a file outside the sandbox.
  const file = await lstat(path).catch(() => undefined);
  if (!file) return {};
  if (!file.isFile() || file.size > MAX_RESULT_BYTES) throw unreadable("it must be a file of at most 1 MiB");
  try {
    return JSON.parse((await readFile(path, "utf8")).trim() || "{}");
  } catch {
    throw unreadable("it is not JSON");
  }
}

/** What `cost_report` is told of a run. A null `usd` means that the cost is unknown. */
export interface RunCost {
  usd: number | null;
  model?: string;
}

/** Takes what the runner does not know from `$ZZ_RESULT`, even if the rest of the result is invalid. */
export async function readCost(end: RunEnd, path: string, mask: (text: string) => string): Promise<RunCost> {
  const result = await readJson(path).catch(() => undefined);
  const model = end.model?.trim() || Model.safeParse(result).data?.model;
  return {
    usd: end.costUsd ?? Cost.safeParse(result).data?.cost_usd ?? null,
    model: model && startOf(mask(model), MAX_MODEL_CHARACTERS),
  };
}

/** Reads `$ZZ_RESULT`, with its secrets masked. A missing file counts as an empty result. */
export async function readAgentResult(path: string, mask: (text: string) => string): Promise<AgentResult> {
  const parsed = AgentResult.safeParse(mapStrings(await readJson(path), mask));
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path[0];
  if (field === "rungs") throw unreadable("rungs must be a list of objects, each with a path and a rung's kind");
  throw unreadable(field ? `${String(field)} must be a string` : "it must be a JSON object");
}

/** The parts that the agent split its task into. An empty list splits nothing. */
export function partsIn({ parts }: AgentResult): Parts | undefined {
  if (!parts || (Array.isArray(parts) && parts.length === 0)) return undefined;
  const parsed = Parts.safeParse(parts);
  if (parsed.success) return parsed.data;
  throw unreadable(`parts must be a list of at most ${MAX_PARTS}. ${PARTS_HINT.replace(/\.$/, "")}`);
}

const APPROVALS = /^(?:approved?|accept(?:ed)?|grant(?:ed)?|lgtm|pass(?:ed)?)$/i;
const DENIALS = /^(?:deny|denied|reject(?:ed)?|fail(?:ed)?|revise|request[ _-]changes|changes[ _-]requested)$/i;

/** Throws unless the verdict is a clear yes or no, so that an unclear one never counts as an approval. */
export function verdictOf({ verdict = "" }: AgentResult): "approve" | "deny" {
  if (APPROVALS.test(verdict)) return "approve";
  if (DENIALS.test(verdict)) return "deny";
  throw new FailedRun('The agent gave no verdict: $ZZ_RESULT must hold {"verdict": "approve" or "deny"}.');
}
