import stripAnsi from "strip-ansi";
import { accountOf, mayActAs } from "../../../protocol/names.ts";
import type { KnownFailure } from "../../../protocol/nouns/changeset.ts";
import { failureText } from "../../../protocol/nouns/checks.ts";
import type { Need } from "../../../protocol/nouns/need.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import { type ActorContext, coordinates, mayAnswer } from "../../../protocol/rules/context.ts";
import { knownFailures } from "../../../protocol/rules/known-failures.ts";
import { approvalProblem } from "../../../protocol/rules/review.ts";
import { counted, startOf, titleOf } from "../../../protocol/text.ts";
import { attentionText } from "../../../protocol/words/ask.ts";
import { knownFailureLine } from "../../../protocol/words/checks.ts";
import { quotedWord } from "../../../protocol/words/plain.ts";
import { changesetFacts } from "../../core/changesets/facts.ts";
import { hasLostItsBase, heldByPlace } from "../../core/changesets/held.ts";
import type { Notice } from "../../core/indexes/runs.ts";
import { queueStatus } from "../../core/queue/status.ts";
import { Hook } from "../../hooks.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { ballots, laneRequests } from "./decisions.ts";
import { budgetsHit, firedTripwires, incidentsOpen, reportsToJudge } from "./governance.ts";

const NEWEST = 200;
const OUTPUT_CHARACTERS = 200;
const MOST_BYTES_PER_CHARACTER = 3;
/** How long a runner's pause stays in the inbox, unless the runner starts working again. */
const NOTICE_MS = 60 * 60 * 1_000;

/** Finds one kind of inbox item for the caller. Each item's `command` omits the leading `zz`. */
type Source = (
  state: RepoState,
  context: ActorContext,
  engine: Engine,
  after?: number,
) => Promise<Omit<Need, "repo">[]>;

/** Describes a failure and the end of its output on one line, since an inbox item may become a notification. */
function failureSummary(failure: KnownFailure): string {
  const output = [...stripAnsi(failure.output).replace(/\s+/g, " ").trim()];
  const ending = `${output.length > OUTPUT_CHARACTERS ? "…" : ""}${output.slice(-OUTPUT_CHARACTERS).join("")}`;
  return knownFailureLine(failure) + (ending && ` Its output: ${ending}`);
}

const reviews: Source = async (state, context) => {
  const needs = [];
  for (const ask of await state.asks.find("newestReadyOfKind", "changeset_review", NEWEST)) {
    const facts = await changesetFacts(state, ask);
    if (!mayAnswer(context, ask, facts.lane) || approvalProblem(context, facts)) continue;
    const { id, author, target, message } = facts.changeset;
    needs.push({
      key: ask.id,
      kind: "review" as const,
      ask: ask.id,
      title: titleOf(message),
      detail: [
        `${author} submitted ${id}${target === state.defaultBranch ? "" : ` for ${target}`}.`,
        ...knownFailures(facts.changeset).map(failureSummary),
      ].join(" "),
      at: ask.at,
      command: `review ${id}`,
    });
  }
  return needs.reverse();
};

const tasks: Source = async (state, context) => {
  const needs = [];
  for (const task of await state.tasks.find("needingAttention", "newest", NEWEST)) {
    if (!mayActAs(context.agent, task.from) && !coordinates(context, await state.lanes.need(task.lane))) continue;
    const last = task.feedback.at(-1);
    const asks = last?.kind === "question" && task.parked !== null;
    needs.push({
      key: `${task.ask} ${last?.at ?? ""}`.trim(),
      kind: asks ? ("question" as const) : ("attention" as const),
      ask: task.id,
      title: titleOf(task.description),
      detail: attentionText(task.attention ?? ""),
      at: last?.at ?? task.at,
      command: asks ? `ask retry ${task.id} --note REPLY` : `ask show ${task.id}`,
    });
  }
  return needs.reverse();
};

const stacks: Source = async (state, context) => {
  const needs = [];
  for (const { changeset, reason } of await heldByPlace(state, NEWEST)) {
    const { id, author, lane, message, task, submit_ask, at } = changeset;
    if (!mayActAs(context.agent, author) && !coordinates(context, await state.lanes.need(lane))) continue;
    if (!(await hasLostItsBase(state, changeset))) continue;
    const alone = task ? "and retry its task" : "or submit it again on the head";
    needs.push({
      key: `${id} ${reason}`,
      kind: "attention" as const,
      ask: submit_ask,
      title: titleOf(message),
      detail: `It is held, since ${reason}. Have that one made again, or veto this one ${alone}.`,
      at,
      command: `review ${id}`,
    });
  }
  return needs;
};

const queue: Source = async (state, context, engine) => {
  if (!atLeast(context.role, "maintainer")) return [];
  const { red_head, waits_for, waiting } = await queueStatus(engine, state);
  if (red_head) {
    return [
      {
        key: `red ${red_head.commit}`,
        kind: "red_head",
        ask: null,
        title: `The head${red_head.target === state.defaultBranch ? "" : ` of ${red_head.target}`} fails the checks`,
        detail: failureText(red_head),
        at: null,
        command: "status",
      },
    ];
  }
  if (waits_for === "resume" || waits_for === "outside_ci") return [];
  // In local mode the command that approved a change runs its checks.
  if (!waits_for || (waits_for === "runner" && (await engine.checks.mayRun(state.db, state.repo)))) return [];
  const title = `The merge queue waits for a ${waits_for}`;
  return [
    {
      key: `queue ${waits_for}`,
      kind: "queue",
      ask: null,
      title,
      detail: `It holds ${counted(waiting, "approved change")}.`,
      at: null,
      command: "repo merge",
    },
  ];
};

const pauses: Source = async (state, context, _engine, after = Number.POSITIVE_INFINITY) => {
  const notices: Notice[] = await state.rows("notices").find("newestSince", context.nowMs - NOTICE_MS, NEWEST);
  return notices
    .filter(({ over, seq }) => !over || seq > after)
    .sort((one, other) => one.seq - other.seq)
    .filter(({ from }) => atLeast(context.role, "maintainer") || accountOf(from) === accountOf(context.agent))
    .map(({ id, from, cause, reason, seconds, at }) => ({
      key: id,
      kind: cause === "budget" ? "budget" : "paused",
      ask: null,
      title: `${from} ${seconds ? `paused for ${Math.ceil(seconds)} s` : "stopped"}`,
      detail: reason,
      at,
      command: null,
    }));
};

/** Inbox sources that other features add. */
export const NEEDS = new Hook<Source>();

const SOURCES: Source[] = [
  reviews,
  ballots,
  laneRequests,
  tasks,
  stacks,
  queue,
  pauses,
  reportsToJudge,
  firedTripwires,
  incidentsOpen,
  budgetsHit,
];

/** The inbox has no pages, so if its details are too long together, each is cut to an equal share of the bytes. */
function withDetailsCut(needs: Need[], bytes: number): Need[] {
  if (needs.reduce((total, { detail }) => total + Buffer.byteLength(detail), 0) <= bytes) return needs;
  const characters = Math.floor(bytes / needs.length / MOST_BYTES_PER_CHARACTER);
  return needs.map((need) =>
    need.detail.length > characters ? { ...need, detail: `${startOf(need.detail, characters)}…` } : need,
  );
}

/** Names the repo in a need, and makes its command whole. */
export function inRepo(repo: string, need: Omit<Need, "repo">): Need {
  return { ...need, repo, command: need.command && `zz ${need.command} -R ${quotedWord(repo)}` };
}

export async function needsOf(
  state: RepoState,
  context: ActorContext,
  engine: Engine,
  after?: number,
): Promise<Need[]> {
  const repo = state.repo.slug;
  const needs: Need[] = [];
  for (const source of [...SOURCES, ...state.hooks.of(NEEDS)]) {
    for (const need of await source(state, context, engine, after)) needs.push(inRepo(repo, need));
  }
  const timeMs = ({ at }: Need): number => (at ? Date.parse(at) : context.nowMs);
  needs.sort((one, other) => timeMs(one) - timeMs(other));
  return withDetailsCut(needs, engine.limits.page_bytes);
}
