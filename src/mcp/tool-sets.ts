import type { AskKind } from "../protocol/nouns/ask.ts";
import type { OperationName } from "../protocol/operations/registry.ts";
import { malformed, quote } from "../protocol/refusal.ts";
import { boardTools } from "./board.ts";
import type { Scope } from "./scope.ts";
import type { ToolSet, ToolSettings } from "./tool.ts";
import { workTools } from "./work.ts";

const SETS: Record<string, ToolSet> = {
  work: workTools,
  plan: {
    ask_decompose: {},
    ask_edit: {},
    ask_cancel: {},
    ask_retry: {},
    ask_log: {},
    task_get: {},
    task_list: {},
    lane_create: {},
    lane_get: {},
    lane_list: {},
    lane_update: {},
    lane_submit: {},
    changeset_list: {},
    changeset_revise: {},
    target_list: {},
    backport: {},
    history_list: {},
    history_latest: {},
    repo_digest: {},
    cost_report: {},
    queue_drain: {},
  },
  board: boardTools,
  govern: {
    hold: {},
    resume: {},
    veto: {},
    stop: {},
    drop: {},
    roll: {},
    runbook: {},
    revert: {},
    vote_open: {},
    vote_cast: {},
    vote_get: {},
    vote_list: {},
    report_file: {},
    report_judge: {},
    report_list: {},
    tripwire_set: {},
    tripwire_remove: {},
    tripwire_list: {},
    paths_match: {},
    trust_list: {},
    budget_get: {},
    policy_get: {},
  },
  ladder: {
    ladder_edit: {},
    ladder_reindex: {},
    ladder_why: {},
    graph_get: {},
    decision_get: {},
    insight_list: {},
    insight_retire: {},
  },
};

/** The names of the tools in each set. */
export const TOOL_SETS: Record<string, OperationName[]> = Object.fromEntries(
  Object.entries(SETS).map(([name, tools]) => [name, Object.keys(tools) as OperationName[]]),
);

const SETTINGS: ToolSet = Object.assign({}, ...Object.values(SETS));

export function settingsOf(tool: OperationName): ToolSettings {
  return SETTINGS[tool] ?? {};
}

/** How to answer a kind of Ask that has a tool of its own. */
export function instructionsToAnswer(kind: AskKind): string | undefined {
  return Object.values(SETTINGS).find(({ answers }) => answers?.kind === kind)?.answers?.instructions;
}

export function isTool(name: string): name is OperationName {
  return Object.hasOwn(SETTINGS, name);
}

export const DEFAULT_TOOLS: OperationName[] = Object.keys(workTools)
  .filter(isTool)
  .filter((tool) => settingsOf(tool).short);

/** What to list for some sets, such as "govern,ladder": their tools, after the default ones. */
export function toolsOf(sets = ""): Pick<Scope, "tools" | "listsInFull"> {
  const named = sets.split(/[\s,]+/).filter(Boolean);
  const added = named.flatMap((set) => {
    if (Object.hasOwn(TOOL_SETS, set)) return TOOL_SETS[set] ?? [];
    throw malformed(
      "unknown_tool_set",
      `There is no tool set ${quote(set)}.`,
      `The sets are: ${Object.keys(TOOL_SETS).join(", ")}.`,
    );
  });
  const listsInFull = named.includes("work");
  return { tools: [...new Set(listsInFull ? added : [...DEFAULT_TOOLS, ...added])], listsInFull };
}
