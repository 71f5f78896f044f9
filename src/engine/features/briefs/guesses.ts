import type { AskRecord } from "../../../protocol/nouns/ask.ts";
import { TOP_RANK } from "../../ports/questions.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { Job } from "../../runtime/job.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { GUESSES_KEY, type Guesses } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { likelyFiles } from "./related.ts";

/** How many ready tasks, and how many claimed ones, have a guess. */
const TASKS_GUESSED = 16;
/** Any shared word makes a file a match, so only the best few say anything. */
const FILES_GUESSED = 2;
/** The job rests for this many times as long as it ran, so that guessing never slows a busy repo by much. */
const REST_FACTOR = 50;

/** The words of the tasks that have no paths, and are next or under way. */
async function tasksToGuess(state: RepoState): Promise<Map<string, string>> {
  const asks: AskRecord[] = [
    ...(await state.asks.find("bestReady", { kind: "work", after: TOP_RANK, limit: TASKS_GUESSED })),
    ...(await state.asks.find("newestClaims", TASKS_GUESSED)),
  ];
  const tasks = await state.tasks.needAll(
    asks.flatMap(({ task, area, expects }) => (task && area && !expects ? task : [])),
  );
  return new Map(tasks.map(({ id, description }) => [id, description]));
}

async function guessFiles(engine: Engine, repo: RepoRow): Promise<void> {
  const { tasks, known } = await engine.store.read(repo, async (state) => ({
    tasks: await tasksToGuess(state),
    known: (await state.rows("guesses").get(GUESSES_KEY))?.byTask ?? {},
  }));
  // A guess only chooses between tasks, of which one is under way.
  if (tasks.size < 3) return;
  const byTask: Guesses["byTask"] = {};
  for (const [id, description] of tasks) {
    const files = known[id] ?? (await likelyFiles(engine, repo, description, FILES_GUESSED));
    // The Ladder may not have been built yet, so a task with no match is tried again.
    if (files.length > 0) byTask[id] = files;
  }
  if (Object.keys(byTask).some((id) => !known[id]))
    await engine.store.write(repo, async (tx) => tx.rows("guesses").put({ byTask }));
}

/** Has the Ladder guess which files the next tasks will change, so that those which may collide are offered apart. */
export const guessesJob: Job = {
  name: "guesses",
  urgency: "later",
  topics: ["ready:work", "ready:changeset_review", "landed"],
  gather: { quietMs: 500, longestMs: 5_000 },
  restMs: (ranMs) => REST_FACTOR * ranMs,
  run: guessFiles,
};
