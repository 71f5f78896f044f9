import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Candidate } from "../../../protocol/rules/trial.ts";
import { Hook } from "../../hooks.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";

/**
 * Returns work that a feature needs done before the queue builds its next batch. The queue loops until there is none.
 */
export const QUEUE_WORK = new Hook<
  (state: RepoState) => Promise<((engine: Engine, repo: RepoRow) => Promise<void>)[]>
>();

/** Callbacks that run on each candidate once its commits are stored. They may add facts to its steps. */
export const CANDIDATE_STEPS = new Hook<
  (engine: Engine, repo: RepoRow, candidate: Candidate, changesets: readonly Changeset[]) => Promise<Candidate>
>();
