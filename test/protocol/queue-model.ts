import {
  afterBlame,
  afterLanding,
  cutAt,
  nextMove,
  trialOf,
  withChanges,
  withRun,
} from "../../src/protocol/rules/trial.ts";
import { commitsWorthChecking, nextRun, openingIn, wantsMoreChanges } from "../../src/protocol/rules/trial-runs.ts";

export const failureOf = (check) => ({ check, reason: "exited with code 1", output: "" });
export const suiteOf = (names) => ({ setup: null, keep: [], checks: names.map((name) => ({ name, run: name })) });

const MAX_RUNS = 5_000;

/**
 * Plays the queue's rules over changes 0…count-1, where a commit is the list of the changes in it. It only records what
 * happens, in `events`, and judges nothing.
 *
 * `fails` is asked about each check of each run. `applying` names the checks that apply to a change, and an `isEmpty`
 * one makes no commit. `arrives` and `leaves` give the times when it is approved and withdrawn. `lasts` gives the length
 * of a run, and one that `isLost` never reports.
 */
export function play(count, fails, options = {}) {
  const {
    runners = 1,
    applying = () => ["test"],
    isEmpty = () => false,
    lasts = () => 1,
    isLost = () => false,
  } = options;
  const { arrives = () => 0, leaves = () => Infinity } = options;
  const suite = suiteOf(["lint", "test"]);
  const result = { head: [], landed: [], blamed: [], log: [], events: [], runs: 0, time: 0, red: undefined };
  let waiting = Array.from({ length: count }, (_, change) => change);
  let [trial, running] = [undefined, []];
  const queued = () => waiting.filter((change) => arrives(change) <= result.time && result.time < leaves(change));
  const commits = () => running.map(({ assignment }) => assignment.commit);

  function merge(onto, changes) {
    const tip = JSON.parse(onto);
    const merged = changes.map((change) => {
      if (!isEmpty(change)) tip.push(change);
      return {
        submit: `${change}`,
        change,
        checks: isEmpty(change) ? [] : applying(change),
        commit: JSON.stringify(tip),
      };
    });
    return { head: onto, merged, unmerged: [], suite };
  }

  function settle(event, changes) {
    result.events.push({ ...event, time: result.time });
    waiting = waiting.filter((change) => !changes.includes(change));
  }

  function makeMoves() {
    while (!result.red) {
      if (!trial && queued().length === 0) return;
      trial ??= trialOf(merge(JSON.stringify(result.head), queued()));
      const gone = trial.merged.findIndex(({ change }) => leaves(change) <= result.time);
      if (gone >= 0) trial = cutAt(trial, gone);
      const needed = commitsWorthChecking(trial);
      running = running.filter(({ assignment }) => needed.has(assignment.commit));
      const move = nextMove(trial);
      if (!move) return;
      if ("land" in move) {
        const steps = trial.merged.slice(0, move.land);
        const changes = steps.map(({ change }) => change);
        result.head = JSON.parse(steps.at(-1).commit);
        result.landed.push(...changes);
        settle({ moved: result.head, changes }, changes);
        trial = afterLanding(trial, move.land);
      } else if ("blame" in move) {
        result.blamed.push(move.blame.change);
        settle({ blamed: move.blame.change }, [move.blame.change]);
        trial = afterBlame(trial);
      } else if ("redHead" in move) result.red = move.redHead.found.check;
      else trial = undefined;
    }
  }

  function takeRun() {
    const opening = wantsMoreChanges(trial, commits()) && openingIn(trial);
    const added = opening
      ? queued().filter((change) => !opening.kept.merged.some((step) => step.change === change))
      : [];
    if (added.length > 0) trial = withChanges(opening.kept, merge(opening.onto, added));
    const assignment = nextRun(trial, commits());
    if (!assignment) return false;
    if (running.length > 0) trial = { ...trial, isShared: true };
    const number = ++result.runs;
    if (number > MAX_RUNS) throw new Error("The queue does not end.");
    running.push({ assignment, number, from: result.time, until: result.time + lasts(number) });
    return true;
  }

  function report({ assignment, number, from, until }) {
    const { checks } = assignment;
    const commit = JSON.parse(assignment.commit);
    const failed = checks.find((check) => fails(commit, number, check, { from, until }));
    result.log.push({ commit, checks, failed });
    result.events.push({ ran: commit, checks, failed, from, time: until });
    trial = withRun(trial, assignment, failed && failureOf(failed));
  }

  for (;;) {
    makeMoves();
    if (result.red) return result;
    while (trial && running.length < runners && takeRun());
    const times = waiting.flatMap((change) => [arrives(change), leaves(change)]).filter((time) => time > result.time);
    const next = Math.min(...times, ...running.map(({ until }) => until));
    if (next === Infinity) return result;
    result.time = next;
    const ended = running.find(({ until }) => until === next);
    running = running.filter((run) => run !== ended);
    if (ended && !isLost(ended.number)) report(ended);
  }
}
