import { beforeAll, describe, expect, test } from "vitest";
import { RELEASE, WORKERS } from "./cast.ts";
import { problemsIn } from "./checker.ts";
import { CRASH_POINTS } from "./mortal-forge.ts";
import { replayHint, simulate } from "./simulate.ts";

/** Any change to zz changes what a seed plays, so the run takes more seeds until it has reached every point. */
const SEEDS = { least: 2, most: 25 };
const STEPS = 150;
const ALL_SEEDS_TIMEOUT_MS = 600_000;
const POSTGRES_URL = process.env.ZZ_TEST_DATABASE_URL;

const runs = [];
const unreached = () => CRASH_POINTS.filter((point) => !runs.some(({ crashes }) => point in crashes));

/** The entry that submitted a worker's Changeset which then landed by review. */
function reviewedSubmission({ history }) {
  // A ROLL's revert is right to land under a hold, so it would prove nothing.
  const reverts = history.flatMap(({ type, commits }) => (type === "ROLL" ? commits.map(({ revert }) => revert) : []));
  const reviewed = history.flatMap(({ decision }) => (decision?.merged_via === "review" ? decision.changeset : []));
  // Stopping a reviewer would also void its approvals, which is another fault.
  return history.find(
    ({ changeset, from }) =>
      reviewed.includes(changeset?.id) && !reverts.includes(changeset.id) && WORKERS.includes(from),
  );
}

/** A run that has what the tests of the checker tamper with. */
const sample = () => runs.find(({ evidence }) => reviewedSubmission(evidence));

const stackedLanding = ({ history }) =>
  history.find(
    ({ changeset }) => changeset?.on && history.some(({ decision }) => decision?.changeset === changeset.id),
  );
const carriedApproval = ({ history }) => history.find(({ carried }) => carried);
const releaseLanding = ({ commits }) => commits.find(({ target, changeset }) => target === RELEASE && changeset);
const runWith = (wanted) => runs.find(({ evidence }) => wanted(evidence));
const lacksSamples = () => ![reviewedSubmission, stackedLanding, carriedApproval, releaseLanding].every(runWith);

beforeAll(async () => {
  for (let seed = 1; seed <= (unreached().length > 0 || lacksSamples() ? SEEDS.most : SEEDS.least); seed++)
    runs.push({ seed, ...(await simulate({ seed, steps: STEPS })) });
}, ALL_SEEDS_TIMEOUT_MS);

test("every promise holds through crashes, races, lost replies and repeats", () => {
  for (const { seed, problems } of runs) expect(problems, replayHint({ seed, steps: STEPS })).toEqual([]);
});

test("the quick run crashes at every point between git and the database", () => {
  expect(unreached()).toEqual([]);
});

test("a seed replays the same history, commits and crashes", async () => {
  const { seed, ...first } = runs[0];
  expect(await simulate({ seed, steps: STEPS })).toEqual(first);
});

test.runIf(POSTGRES_URL)("a seed gives the same history on PostgreSQL", async () => {
  const { problems, evidence } = await simulate({ seed: runs[0].seed, steps: STEPS, database: POSTGRES_URL });
  expect(problems).toEqual([]);
  expect(evidence.history).toEqual(runs[0].evidence.history);
});

describe("the checker finds", () => {
  const find = ({ history }, wanted) => history.find(wanted);
  const remove = (list, item) => list.splice(list.indexOf(item), 1);
  const landed = ({ commits }) => commits.find(({ changeset }) => changeset);

  /** Slips an entry in just after a Changeset that landed by review was submitted, and takes every RESUME away. */
  const slipIn = (entryFor) => (e) => {
    const submitted = reviewedSubmission(e);
    e.history = e.history.filter(({ type }) => type !== "RESUME");
    e.history.splice(e.history.indexOf(submitted) + 1, 0, { at: submitted.at, lane: "_repo", ...entryFor(submitted) });
  };

  test.each([
    [
      "a key that nobody allowed",
      /nobody had allowed/,
      (e) => find(e, ({ type }) => type === "CHANGESET").changeset.write_set.push("keys/other"),
    ],
    ["a landing under a HOLD", /held or stopped/, slipIn(() => ({ type: "HOLD" }))],
    ["a stopped Agent's landing", /held or stopped/, slipIn(({ from }) => ({ type: "STOP", agent: from }))],
    ["a landing after a VETO", /was vetoed/, slipIn(({ changeset }) => ({ type: "VETO", changeset: changeset.id }))],
    [
      "a revert that nobody ordered",
      /landed by roll/,
      (e) => (find(e, ({ decision }) => decision?.merged_via === "review").decision.merged_via = "roll"),
    ],
    [
      "a Decision that names a check which did not apply",
      /landed unapproved/,
      (e) => find(e, ({ decision }) => decision?.changeset).decision.checks.push("other"),
    ],
    [
      "a removed person's agent that keeps its grant",
      /kept a grant/,
      (e) =>
        e.history.push(
          ...[
            { principal: "x@y[bot]", role: "owner" },
            { principal: "x@y", role: null },
          ].map((change) => ({ ...e.history.at(-1), type: "ROLE", ...change })),
        ),
    ],
    [
      "a write by a disabled account",
      /after being removed/,
      slipIn(({ from }) => ({ type: "ACCOUNT", from, automatic: true, account: from.split("[")[0], disabled: true })),
    ],
    ...["submitted", "pushed"].map((verb) => [
      `a change that was ${verb} outside a grant's paths`,
      new RegExp(`${verb} \\S+ outside its paths`),
      (e) => {
        for (const entry of e.history) if (entry.type === "ROLE") entry.paths = ["elsewhere/"];
      },
    ]),
    ["a gap", /lacks entry/, (e) => e.history.splice(20, 1)],
    ["a second Answer", /answered twice/, (e) => e.history.push(find(e, ({ type }) => type === "ANSWER"))],
    [
      "a second holder",
      /two holders/,
      (e) => {
        const at = e.history.findIndex(({ kind }) => kind === "claim_request");
        e.history.splice(at + 2, 0, { ...e.history[at], id: "rival" }, { ...e.history[at + 1], ask: "rival" });
      },
    ],
    ["a lost write", /ask_post left 0/, (e) => (find(e, ({ kind }) => kind === "work").payload.description = "")],
    [
      "a write made twice",
      /ask_post left 2/,
      (e) => e.history.push({ ...find(e, ({ kind }) => kind === "work"), id: "again" }),
    ],
    ["a change that landed twice", /landed twice/, (e) => e.commits.push({ ...landed(e), id: "0".repeat(40) })],
    ["a landing that git lacks", /not on the branch/, (e) => remove(e.commits, landed(e))],
    [
      "a commit with no Decision",
      /its own Decision/,
      (e) =>
        remove(
          e.history,
          find(e, ({ decision }) => decision?.changeset),
        ),
    ],
    [
      "approvals with no authority",
      /landed unapproved/,
      (e) => {
        for (const entry of e.history) if (entry.type === "ROLE") entry.role = "viewer";
      },
    ],
    [
      "an approved change that never lands",
      /stuck in the queue/,
      (e) =>
        remove(
          e.history,
          find(e, ({ type, payload }) => type === "ANSWER" && payload.commit),
        ),
    ],
    ["a Changeset with no ref", /lost its ref/, (e) => delete e.refs[`refs/zz/changesets/${landed(e).changeset}`]],
    [
      "a purge that left its text",
      /still in git/,
      (e) => e.history.push({ type: "PURGE_END", reason: "left" }) && e.secretsInGit.push("secret-left"),
    ],
    ["a task that vanished", /shows as nothing/, (e) => e.shownTasks.pop()],
    [
      "a task shown as done",
      /shows as landed/,
      (e) => (e.shownTasks.find(({ state }) => state !== "landed").state = "landed"),
    ],
    ["settings that are not published", /zz-meta is at/, (e) => (e.publishedSeq = 1)],
    ["a checkpoint ahead of the history", /zz-meta is at/, (e) => (e.publishedSeq = e.history.length + 1)],
  ])("%s", (_, expected, doctor) => {
    const evidence = structuredClone(sample().evidence);
    doctor(evidence);
    expect(problemsIn(evidence)).toContainEqual(expect.stringMatching(expected));
  });

  test.each([
    [
      "a change that landed before the one below it",
      /landed without/,
      stackedLanding,
      ({ changeset }) => (changeset.on = changeset.id),
    ],
    ["an approval that nobody gave", /never gave/, carriedApproval, (approval) => (approval.from = "eve@example.org")],
    [
      "an approval carried to other lines",
      /of other lines/,
      carriedApproval,
      ({ carried }, e) => e.changedLines[carried.from].push("+more"),
    ],
    ["a landing on the wrong branch", /and landed on main/, releaseLanding, (commit) => (commit.target = "main")],
    [
      "a landing on a retired target",
      /landed unapproved/,
      releaseLanding,
      (_, e) => {
        for (const { policy } of e.history) if (policy?.targets) policy.targets = [];
      },
    ],
  ])("%s", (_, expected, wanted, doctor) => {
    const evidence = structuredClone(runWith(wanted).evidence);
    doctor(wanted(evidence), evidence);
    expect(problemsIn(evidence)).toContainEqual(expect.stringMatching(expected));
  });
});
