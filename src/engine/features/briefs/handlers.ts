import { changesetRef } from "../../../protocol/names.ts";
import { changesetOf, isOnboarding, taskIdOf } from "../../../protocol/nouns/ask.ts";
import type { Conflict } from "../../../protocol/nouns/changeset.ts";
import { pathsOfTask } from "../../../protocol/rules/scope.ts";
import { outOfScopePathsOf } from "../../core/changesets/review-state.ts";
import { taskEditSince } from "../../core/changesets/revisions.ts";
import { askFacts } from "../../core/repo/lookup.ts";
import { Hook } from "../../hooks.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { placeOf, startOf } from "./place.ts";
import { relatedTo } from "./related.ts";
import { briefText } from "./text.ts";

/** Callbacks that supply the lines under "The board" in the brief of an Ask in this Lane. */
export const BOARD_LINES = new Hook<(state: RepoState, lane: string) => Promise<string[]>>();

export const briefHandlers = {
  async ask_brief(call, input) {
    const { ask, lane, task, draft, upstream, ...known } = await call.read(async (state) => {
      const facts = await askFacts(state, input.ask);
      const taskId = taskIdOf(facts.ask);
      const task = taskId ? await state.tasks.need(taskId) : undefined;
      const first = facts.ask.task ? await state.asks.need(facts.ask.task) : undefined;
      const upstream = first?.kind === "resolve_conflict" ? (first.payload.upstream as string | undefined) : undefined;
      // A fresh attempt at a mirror's merge must start from upstream's changes, or they would be left out.
      const isAfresh = facts.ask.kind === "work" && facts.ask.payload.start_from_draft !== true;
      const draftId = (facts.ask.task && task?.draft) || changesetOf(first && upstream && isAfresh ? first : facts.ask);
      const draft = draftId ? await state.changesets.get(draftId) : undefined;
      const strays = draft && (await outOfScopePathsOf(state, draft));
      const { byPath } = call.actor ? await state.rolesOf(call.actor.username) : {};
      const reviewed = facts.ask.kind === "changeset_review" ? draft : undefined;
      const taskEdit = reviewed && (await taskEditSince(state, reviewed, null));
      const resolves = !!reviewed?.revises && (await state.changesets.need(reviewed.revises)).state === "conflicted";
      const projections: string[] = [];
      for (const linesFor of state.hooks.of(BOARD_LINES)) projections.push(...(await linesFor(state, facts.lane.id)));
      const place = await placeOf(state, facts.ask, draft);
      return { ...facts, place, task, upstream, draft, taskEdit, resolves, projections, strays, byPath };
    });
    if (isOnboarding(ask.kind)) return (await import("../ladder/onboarding-brief.ts")).onboardingBrief(call, ask);
    const description = task?.description ?? draft?.message ?? "";
    const startFromDraft =
      !!draft && (draft.state === "draft" || ask.kind === "resolve_conflict" || ask.payload.start_from_draft === true);
    const diff = draft ? await call.git.diff(draft.base, draft.head) : "";
    const conflicts = ask.kind === "resolve_conflict" ? (ask.payload.conflicts as Conflict[]) : [];
    const paths = [...conflicts.map(({ path }) => path), ...pathsOfTask(ask), ...(draft?.write_set ?? [])];
    const related = await relatedTo(call, { lane, text: description, paths, withRungs: ask.task !== undefined });
    const start = ask.task && (await startOf(call, known.place));
    return {
      ask: ask.id,
      kind: ask.kind,
      task: description,
      target: known.place.target,
      ...(start && { start }),
      text: briefText({
        ask,
        lane,
        task,
        draft,
        description,
        diff,
        related,
        startFromDraft,
        ...known,
      }),
      draft: draft
        ? {
            changeset: draft.id,
            base: draft.base,
            head: draft.head,
            ref: changesetRef(draft.id),
            message: draft.message,
          }
        : null,
      start_from_draft: startFromDraft,
      ...(upstream && { upstream }),
    };
  },
} satisfies SomeHandlers;
