import { assert } from "../assert.ts";
import { Hook } from "../hooks.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { Engine } from "./engine.ts";

/**
 * Work in one repo on behalf of another, or of the directory. A host may keep each repo in an engine of its own, so the
 * input and the result must be plain data. A message may arrive twice.
 */
export interface Message<Input, Result> {
  name: string;
  run(engine: Engine, repo: RepoRow, input: Input): Promise<Result>;
}

/** A feature lists its messages here, so that the engine which receives one can find it by name. */
export const MESSAGES = new Hook<Message<never, unknown>>();

async function runHere<Input, Result>(
  engine: Engine,
  repoId: string,
  message: Message<Input, Result>,
  input: Input,
): Promise<Result | undefined> {
  const repo = await engine.store.storage.read((db) => db.repos.withId(repoId));
  return repo && message.run(engine, repo, input);
}

/** Runs a message wherever its repo is. Returns undefined if the repo is gone. */
export function send<Input, Result>(
  engine: Engine,
  repoId: string,
  message: Message<Input, Result>,
  input: Input,
): Promise<Result | undefined> {
  const other = engine.otherEngineOf?.(repoId);
  return other
    ? (other.run(message.name, input) as Promise<Result | undefined>)
    : runHere(engine, repoId, message, input);
}

export function receive(engine: Engine, repoId: string, name: string, input: unknown): Promise<unknown> {
  const message = engine.hooks.of(MESSAGES).find((each) => each.name === name);
  assert(message, `some feature takes the message ${name}`);
  return runHere(engine, repoId, message, input as never);
}

/** Waits for all that promptly follows from a repo's commits so far. */
export const catchUpMessage: Message<void, void> = {
  name: "catch_up",
  run: (engine, repo) => engine.scheduler.catchUp(repo),
};
