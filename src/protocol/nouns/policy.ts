import * as z from "zod";
import { AgentName, BranchName, Glob, pathProblem } from "../names.ts";
import { quote } from "../refusal.ts";
import { ReviewGate } from "./lane.ts";
import { MergeMethod } from "./pull-request.ts";

export const Visibility = z.enum(["private", "public"]);
export type Visibility = z.infer<typeof Visibility>;

const Count = z.int().min(1);
const Usd = z.number().min(0).nullable();

/** Variables as Docker Compose writes them: a map, or a list of `NAME=value` and `NAME`. */
const Variables = z.union(
  [z.array(z.string()), z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()]))],
  {
    error: "must be a map of names to values, or a list of NAME=value and NAME",
  },
);

/** Returns each variable's name and value. The value is null if the runner is to supply it. */
function entriesOf(env: z.infer<typeof Variables>): [string, string | null][] {
  if (!Array.isArray(env))
    return Object.entries(env).map(([name, value]) => [name, value === null ? null : String(value)]);
  return env.map((item) => {
    const equals = item.indexOf("=");
    return equals < 0 ? [item, null] : [item.slice(0, equals), item.slice(equals + 1)];
  });
}

function variablesProblem(env: z.infer<typeof Variables>): string | undefined {
  const seen = new Set<string>();
  for (const [name, value] of entriesOf(env)) {
    if (!/^[A-Za-z_]\w{0,199}$/.test(name))
      return `has ${quote(name)}, which is no variable's name: use up to 200 letters, digits and _, with no digit first`;
    if (name.startsWith("ZZ_")) return `has ${name}, but names that start with ZZ_ are zz's own`;
    if (seen.has(name)) return `has ${name} twice`;
    if (value?.includes("\0")) return `has a NUL character in the value of ${name}`;
    seen.add(name);
  }
  return undefined;
}

/** A folder of `keep`, without the `./` before it and the `/` after it that people may write. */
export function plainFolder(folder: string): string {
  return folder.replace(/^(?:\.\/)+|\/$/g, "");
}

function keptFolderProblem(folder: string): string | undefined {
  return /[*?]/.test(folder) ? "must name one folder, with no wildcard" : pathProblem(plainFolder(folder));
}

function refusing<T>(problemOf: (value: T) => string | undefined): (value: T, context: z.RefinementCtx) => void {
  return (value, context) => {
    const message = problemOf(value);
    if (message) context.addIssue({ code: "custom", message });
  };
}

export const CommandCheck = z.strictObject({
  name: z.string().min(1).max(100),
  run: z.string().min(1),
  timeout_seconds: z.number().positive().max(86_400).optional(),
  paths: z.array(Glob).min(1).max(1_000).optional().describe("The check runs only if a changed path matches"),
  env: Variables.superRefine(refusing(variablesProblem))
    .optional()
    .describe("Variables for the check. A name with no value is asked of the runner, whose settings may release it"),
});
export type CommandCheck = z.infer<typeof CommandCheck>;

/** A command that a runner runs, or a status that CI reports to the mirror's host. */
export const Check = CommandCheck.partial({ run: true })
  .extend({
    status: z.string().min(1).max(255).optional().describe("The name of a commit status. A * stands for any text"),
  })
  .refine(({ run, status }) => (run === undefined) !== (status === undefined), "must have either run or status")
  .refine(({ status, env }) => !(status && env), "can't have env, since outside CI runs a check that has a status");
export type Check = z.infer<typeof Check>;

export function isCommand(check: Check): check is CommandCheck {
  return check.run !== undefined;
}

/** The variables whose values the Policy gives, and the names that the check asks the runner for. */
export function variablesOf({ env = [] }: Pick<Check, "env">): { given: Record<string, string>; asked: string[] } {
  const entries = entriesOf(env);
  return {
    given: Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null)),
    asked: entries.filter(([, value]) => value === null).map(([name]) => name),
  };
}

const Escalation = z.strictObject({
  scope: Glob,
  require: z
    .union([z.literal("human_review"), z.array(AgentName).min(1).max(100)], {
      error: "must be human_review, or a list of the Agents of which one must approve, such as [ada@example.com]",
    })
    .describe("Any person's approval, or that of one of these Agents"),
});

const sections = {
  review: z.strictObject({
    reviewers_required: Count,
    reviewer_composition: z.array(z.literal("human")),
    review_gate: ReviewGate,
    allow_self_review: z.enum(["humans", "anyone", "never"]),
    max_attempts: Count,
    max_conflicts: Count,
  }),
  auto_merge: z.strictObject({
    on_approval: z.boolean(),
    structural: z.boolean(),
    occ_fast_path: z.boolean(),
    min_trust_for_fast_path: z.number().min(0).max(1),
  }),
  budget: z.strictObject({
    monthly_cap_usd: Usd,
    on_exhausted: z.enum(["hold_work", "hold_cascades", "queue_external", "require_human"]),
  }),
  cascade: z.strictObject({ max_concurrent_asks: Count, priority_override: z.string(), budget_cap_usd: Usd }),
  pull_requests: z.strictObject({
    max_open: Count.max(100),
    auto_merge: MergeMethod.nullable(),
    review_there: z.boolean().describe("Leave review to the pull request, while zz is signed in as a bot"),
    bot: z.string().min(1).max(100).nullable().describe("The bot's account there. A GitHub App need not be named"),
  }),
};

const checking = {
  escalation: z.array(Escalation),
  setup: z.string().min(1).nullable(),
  keep: z
    .array(z.string().max(1_000).superRefine(refusing(keptFolderProblem)))
    .max(100)
    .describe("Folders that may outlast a run of the checks, such as node_modules"),
  checks: z
    .array(Check)
    .refine(
      (checks) => new Set(checks.map(({ name }) => name)).size === checks.length,
      "must each have a different name",
    ),
};

/** The keys that decide how a change lands, which a target may set for itself. */
const TargetPolicy = z
  .strictObject({
    require_changeset_review: z.boolean(),
    review: sections.review
      .pick({ reviewers_required: true, reviewer_composition: true, allow_self_review: true })
      .partial(),
    ...checking,
    auto_merge: sections.auto_merge.partial(),
  })
  .partial();

function branchPatternProblem(pattern: string): string | undefined {
  if (pattern.startsWith("!")) return "must not be an exclusion: list the branches that are targets";
  if (pattern.startsWith("refs/")) return "must be a branch's name, without refs/heads/";
  const example = pattern.replace(/[*?[\]]/g, "x");
  return BranchName.safeParse(example).success ? undefined : "must be a branch's name, or a pattern such as release/*";
}

const BranchPattern = z
  .string({ error: "must be text; put a name such as 1.0 in quotes" })
  .superRefine(refusing(branchPatternProblem));

export const TargetRule = z.union([BranchPattern, z.strictObject({ branch: BranchPattern, policy: TargetPolicy })], {
  error: 'must be a pattern in quotes, such as "release/*", or have the keys branch and policy',
});
export type TargetRule = z.infer<typeof TargetRule>;

/** `policy.yaml`, merged with the two keys that `meta.json` holds. */
export const Policy = z.strictObject({
  require_changeset_review: z.boolean(),
  visibility: Visibility,
  governance: z.enum(["single_maintainer", "committee"]),
  committee: z.array(AgentName),
  ...checking,
  targets: z
    .array(TargetRule)
    .max(100)
    .describe("The branches, besides the default one, that changes land on. The first that matches applies"),
  ...sections,
});
export type Policy = z.infer<typeof Policy>;

/** The keys to change. A section is merged key by key; a list is replaced whole. */
export const PolicyChange = Policy.extend({
  review: sections.review.partial(),
  auto_merge: sections.auto_merge.partial(),
  budget: sections.budget.partial(),
  cascade: sections.cascade.partial(),
  pull_requests: sections.pull_requests.partial(),
}).partial();
export type PolicyChange = z.infer<typeof PolicyChange>;

export const DEFAULT_POLICY: Policy = {
  require_changeset_review: true,
  visibility: "private",
  governance: "single_maintainer",
  committee: [],
  review: {
    reviewers_required: 1,
    reviewer_composition: [],
    review_gate: "per_changeset",
    allow_self_review: "humans",
    max_attempts: 3,
    max_conflicts: 10,
  },
  escalation: [],
  setup: null,
  keep: [],
  checks: [],
  targets: [],
  auto_merge: { on_approval: true, structural: true, occ_fast_path: false, min_trust_for_fast_path: 0.6 },
  budget: { monthly_cap_usd: null, on_exhausted: "hold_work" },
  cascade: { max_concurrent_asks: 50, priority_override: "security_critical", budget_cap_usd: null },
  pull_requests: { max_open: 10, auto_merge: null, review_there: false, bot: null },
};

type Tree = Record<string, unknown>;

function isSection(value: unknown): value is Tree {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function merge(base: Tree, change: Tree): Tree {
  const merged = { ...base };
  for (const [key, value] of Object.entries(change)) {
    const old = base[key];
    if (value !== undefined) merged[key] = isSection(old) && isSection(value) ? merge(old, value) : value;
  }
  return merged;
}

function difference(base: Tree, next: Tree): Tree {
  const changed: Tree = {};
  for (const [key, value] of Object.entries(next)) {
    const old = base[key];
    if (JSON.stringify(old) !== JSON.stringify(value))
      changed[key] = isSection(old) && isSection(value) ? difference(old, value) : value;
  }
  return changed;
}

export function applyPolicyChange(policy: Policy, change: PolicyChange): Policy {
  return merge(policy, change) as Policy;
}

/** The change that turns `before` into `after`. */
export function policyDifference(before: Policy, after: Policy): PolicyChange {
  return difference(before, after) as PolicyChange;
}
