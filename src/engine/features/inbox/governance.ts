import type { Need } from "../../../protocol/nouns/need.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import { isOverCap, RAISE_BUDGET, withheldText } from "../../../protocol/rules/budgets.ts";
import { type ActorContext, coordinates } from "../../../protocol/rules/context.ts";
import { isAbout } from "../../../protocol/rules/reports.ts";
import { some } from "../../../protocol/text.ts";
import { incidentText } from "../../../protocol/words/incidents.ts";
import { exactUsdText, shortCommit } from "../../../protocol/words/plain.ts";
import { queueStatus } from "../../core/queue/status.ts";
import { monthlyBudget } from "../../core/tasks/budgets.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { liveFirings } from "../governance/overview.ts";
import { openIncidents } from "../reverts/progress.ts";

const NEWEST = 200;

type Needs = Promise<Omit<Need, "repo">[]>;

export async function reportsToJudge(state: RepoState, context: ActorContext): Needs {
  if (!atLeast(context.role, "maintainer")) return [];
  const open = await state.rows("reports").find("open", "newest", NEWEST);
  return open
    .filter((report) => !isAbout(report, context.agent))
    .map(({ id, kind, from, agent, changeset, commit, reason, at }) => ({
      key: id,
      kind: "report",
      ask: null,
      title: `${from} reports ${kind === "tainted" ? `that ${changeset ?? commit} is tainted` : `that ${agent} defected`}`,
      detail: reason,
      at,
      command: "report list --state open",
    }));
}

export async function firedTripwires(state: RepoState, context: ActorContext): Needs {
  if (!atLeast(context.role, "maintainer")) return [];
  return (await liveFirings(state, NEWEST)).map(({ tripwire, action, why, seq, at }) => ({
    key: `tripwire ${seq}`,
    kind: "tripwire",
    ask: null,
    title: `The tripwire ${tripwire} fired`,
    detail: `Its action is ${action}, and ${why}.`,
    at,
    command: "tripwire list",
  }));
}

export async function incidentsOpen(state: RepoState, context: ActorContext, engine: Engine): Needs {
  if (!atLeast(context.role, "maintainer")) return [];
  const incidents = await openIncidents(state, (await queueStatus(engine, state)).waits_for, NEWEST);
  return incidents.map((incident) => ({
    key: incident.id,
    kind: "incident",
    ask: null,
    title: incidentText(incident),
    detail: some(incident.remaining.map(({ commit, why }) => `${shortCommit(commit)}: ${why}`)),
    at: incident.at,
    command: "status",
  }));
}

export async function budgetsHit(state: RepoState, context: ActorContext): Needs {
  const needs: Awaited<Needs> = [];
  const need = { kind: "budget", ask: null, at: null } as const;
  for (const lane of await state.lanes.find("paused", "newest", NEWEST)) {
    if (!lane.hold || !isOverCap(lane) || !coordinates(context, lane)) continue;
    needs.push({
      ...need,
      key: `budget lane ${lane.id} ${lane.budget?.cap_usd}`,
      title: `The Lane ${lane.id} is over its budget`,
      detail: `It has spent ${exactUsdText(lane.budget?.spent_usd ?? 0)} of ${exactUsdText(lane.budget?.cap_usd ?? 0)}, and is held until it is resumed.`,
      command: `lane edit ${lane.id} --budget AMOUNT`,
    });
  }
  const { month, spent_usd, cap_usd, exhausted } = await monthlyBudget(state, context.nowMs);
  if (exhausted && atLeast(context.role, "maintainer"))
    needs.push({
      ...need,
      key: `budget ${month} ${cap_usd}`,
      title: "This month's budget is spent",
      detail: `${month} has cost ${exactUsdText(spent_usd ?? 0)} of ${exactUsdText(cap_usd ?? 0)}, so ${withheldText(context.policy)}.`,
      command: atLeast(context.role, "owner") ? RAISE_BUDGET : "budget",
    });
  return needs;
}
