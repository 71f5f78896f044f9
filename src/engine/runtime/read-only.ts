import type { Refusal } from "../../protocol/refusal.ts";
import { Hook } from "../hooks.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { Engine } from "./engine.ts";
import { perEngine } from "./engine.ts";

/** Checks that run when a process first uses a repo. If one returns a refusal, every write to the repo gets it. */
export const FIRST_USE_CHECKS = new Hook<(engine: Engine, repo: RepoRow) => Promise<Refusal | undefined>>();

const outcomesOf = perEngine(() => new Map<string, Promise<Refusal | undefined>>());

async function check(engine: Engine, repo: RepoRow): Promise<Refusal | undefined> {
  for (const firstUseCheck of engine.hooks.of(FIRST_USE_CHECKS)) {
    const refusal = await firstUseCheck(engine, repo);
    if (refusal) return refusal;
  }
  return undefined;
}

/** Returns the refusal for writes to the repo if it is read-only, and otherwise undefined. */
export function whyReadOnly(engine: Engine, repo: RepoRow): Promise<Refusal | undefined> {
  const outcomes = outcomesOf(engine);
  const outcome = outcomes.get(repo.id) ?? check(engine, repo);
  if (!outcomes.has(repo.id)) outcome.catch(() => outcomes.delete(repo.id));
  outcomes.set(repo.id, outcome);
  return outcome;
}

export function isFirstUse(engine: Engine, repo: RepoRow): boolean {
  return !outcomesOf(engine).has(repo.id);
}
