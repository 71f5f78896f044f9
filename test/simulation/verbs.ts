import { OWNER, RELEASE, REVIEWERS, SIDE_LANE, WORKERS } from "./cast.ts";
import { GOVERNING, liftRestraints } from "./governing.ts";
import { LEAKING } from "./leaking.ts";
import { PURGING } from "./purging.ts";
import type { Random } from "./random.ts";
import { REMOVING } from "./removing.ts";
import { SITTING } from "./sitting.ts";
import { headOf, STACKING } from "./stacking.ts";

export { OWNER, REVIEWERS, WORKERS };
export const REPO = `${OWNER}/hello`;
/** The scripted runner fails a commit that adds a file here. */
export const BROKEN = "broken/";

const CHECKS = [{ name: "test", run: "true" }];
/** With these, some changes need one check, some both and some none. */
const CHECKS_WITH_PATHS = [
  { name: "contested", run: "true", paths: ["contested.txt"] },
  { name: "test", run: "true", paths: [BROKEN, "work/"] },
];

/** With these, some changes are a grant's in whole, some in part and some not at all. */
const GRANT_PATHS = [["work/"], ["contested.txt", "twin.txt"], ["**", "!contested.txt"], undefined];

/** Where verbs are played: the simulation, or real servers. */
export interface Stage {
  random: Random;
  /**
   * Repeats a request until it is answered, and gives undefined for a refusal. `leaves` is part of the entry that it must
   * leave in the history: exactly one if it succeeds, and none if it is refused.
   */
  call(agent: string, operation: string, input?: object, leaves?: object | ((result) => object | undefined));
  /** Lets a new Agent make calls. */
  signIn(credentials: { username: string; token: string }): Promise<void>;
  /** Pushes one commit, which adds this file, to a branch. A new one starts from `main`. By default the owner pushes. */
  push(path: string, agent?: string, branch?: string): Promise<void>;
  pass(seconds: number): Promise<void>;
  /** The paths in which a commit differs from where it left a branch. */
  pathsAhead(commit: string, branch: string): Promise<string[]>;
}

/** A stage, with what one play of a verb needs. `mark` is a text that no other play uses. */
function playOn(stage: Stage) {
  const { random, call } = stage;
  return {
    ...stage,
    mark: `m${random.hex(12)}`,
    worker: random.pick(WORKERS),
    reviewer: random.pick(REVIEWERS),
    /** Acts on one of the unanswered Asks that `wanted` accepts, if there is one. */
    async withAsk(wanted, act) {
      const { items } = await call(OWNER, "ask_list", { unanswered: true, limit: 200 });
      const ask = random.pick(items.filter(wanted));
      if (ask) await act(ask);
    },
  };
}

export type Play = ReturnType<typeof playOn>;
export type Verbs = Record<string, [weight: number, play: (play: Play) => Promise<unknown>]>;

const any = () => true;
const isTask = (ask) => ask.task !== undefined;
const isOffered = (ask) => isTask(ask) && ask.state !== "blocked";
const isHeld = (ask) => ask.claim !== null;
const isReview = (ask) => ask.kind === "changeset_review";
const isQueued = (ask) => ask.kind === "submit_changeset" && ask.state !== "blocked";
const grantOf = ({ claim }) => claim && { type: "ANSWER", payload: { grant: claim.id } };

function post({ call, mark, worker, random }: Play, more = {}) {
  const payload = { description: mark };
  const paths = random.chance(0.25) ? { paths: ["contested.txt"] } : {};
  const input = { kind: "work", payload: { ...payload, ...paths }, priority: random.below(2), ...more };
  return call(worker, "ask_post", input, { type: "ASK", kind: "work", from: worker, payload, task: undefined });
}

function release({ call, withAsk, mark }: Play, more = {}) {
  return withAsk(isHeld, ({ id, claim }) =>
    call(
      claim.holder,
      "ask_release",
      { ask: id, reason: mark, ...more },
      { kind: "claim_release", payload: { reason: mark } },
    ),
  );
}

async function submit(play: Play, agent: string, ask = undefined) {
  const { call, mark, random } = play;
  const files = [{ path: `${random.chance(0.15) ? BROKEN : "work/"}${mark}.txt`, content: mark }];
  // Some changes conflict, and some are already there.
  if (random.chance(0.3)) files.push({ path: "contested.txt", content: `${mark}\n` });
  if (random.chance(0.1)) files.splice(0, 2, { path: "twin.txt", content: `${random.below(2)}\n` });
  const input = { base: ask?.claim?.on?.head ?? (await headOf(play, ask?.target)), message: mark, files, ask: ask?.id };
  return call(agent, "changeset_submit", input, { type: "CHANGESET", from: agent, changeset: { message: mark } });
}

function answer({ call, mark }: Play, agent: string, ask, action: string, more = {}) {
  const input = { ask: ask.id, action, payload: { reason: mark, ...more } };
  const answered = { type: "ANSWER", ask: ask.id, from: agent, action, payload: { reason: mark } };
  if (action === "complete" && isQueued(ask)) return call(agent, "ask_answer", input, () => undefined);
  if (action !== "grant") return call(agent, "ask_answer", input, answered);
  return call(agent, "ask_answer", input, ({ answer }) => {
    // The change was sent back with a conflict just before.
    if (answer?.action === "deny") return undefined;
    return answer?.payload.reason === mark
      ? answered
      : { type: "APPROVAL", from: agent, reason: mark, carried: undefined };
  });
}

/** Up to `runners` runners each take a commit, and then they report in any order. False if there was none to take. */
async function runChecks({ call, random, pathsAhead }: Play, { isDown = false, runners = 1 } = {}) {
  const reports = [];
  while (reports.length < runners) {
    const { run } = await call(OWNER, "check_claim");
    if (!run) break;
    const isBroken = (await pathsAhead(run.commit, run.target)).some((path) => path.startsWith(BROKEN));
    const failing = run.checks.find(({ name }) => isDown || (name === "test" && isBroken) || random.chance(0.05));
    const failure = failing ? { check: failing.name, reason: "exited with code 1", output: "" } : null;
    reports.splice(random.below(reports.length + 1), 0, { run: run.id, failure });
  }
  for (const report of reports) await call(OWNER, "check_report", report);
  return reports.length > 0;
}

/** Each verb, with how often it is played. A new operation that writes gets an entry here. */
export const VERBS: Verbs = {
  ...GOVERNING,
  ...SITTING,
  ...PURGING,
  ...LEAKING,
  ...REMOVING,
  ...STACKING,
  "post for the release": [2, (p) => post(p, { target: RELEASE })],
  "post on another": [
    3,
    (p) =>
      p.withAsk(
        ({ task, payload }) => task ?? payload.task,
        ({ task, payload }) => post(p, { on: task ?? payload.task }),
      ),
  ],
  "post in the side Lane": [2, (p) => post(p, { lane: SIDE_LANE })],
  post: [7, (p) => post(p)],
  "post behind another": [1, (p) => p.withAsk(isTask, ({ task }) => post(p, { depends_on: [task] }))],
  claim: [4, (p) => p.withAsk(any, ({ id }) => p.call(p.worker, "ask_claim", { ask: id, ttl_seconds: 60 }, grantOf))],
  "claim next": [
    3,
    (p) => p.call(p.random.pick([p.worker, p.reviewer]), "ask_claim_next", { ttl_seconds: 2 }, grantOf),
  ],
  renew: [
    1,
    (p) => p.withAsk(isHeld, ({ id, claim }) => p.call(claim.holder, "ask_renew", { ask: id, ttl_seconds: 30 })),
  ],
  release: [1, (p) => release(p)],
  fail: [1, (p) => release(p, { failed: true })],
  "find a secret": [1, (p) => release(p, { secret_found: "In config.txt" })],
  question: [1, (p) => release(p, { question: "Which way?" })],
  close: [1, (p) => p.withAsk(isOffered, (ask) => answer(p, p.worker, ask, p.random.pick(["complete", "deny"])))],
  submit: [10, (p) => p.withAsk(isOffered, (ask) => submit(p, ask.claim?.holder ?? p.worker, ask))],
  "submit unasked": [4, (p) => submit(p, p.random.pick([p.worker, p.reviewer]))],
  approve: [22, (p) => p.withAsk(isReview, (ask) => answer(p, ask.claim?.holder ?? p.reviewer, ask, "grant"))],
  deny: [
    2,
    (p) => p.withAsk(isReview, (ask) => answer(p, p.reviewer, ask, "deny", { follow_up: p.random.chance(0.6) })),
  ],
  "land or stop": [
    3,
    (p) => p.withAsk(isQueued, (ask) => answer(p, p.reviewer, ask, p.random.pick(["complete", "deny"]))),
  ],
  revise: [
    1,
    ({ call, withAsk, reviewer, mark }) =>
      withAsk(
        (ask) => isReview(ask) || isQueued(ask),
        ({ payload: { changeset } }) =>
          call(
            reviewer,
            "changeset_revise",
            { changeset, text: mark },
            { automatic: undefined, payload: { reason: mark, revise: true } },
          ),
      ),
  ],
  edit: [
    1,
    ({ call, withAsk, mark }) =>
      withAsk(isTask, ({ id }) =>
        call(OWNER, "ask_edit", { ask: id, description: mark }, { type: "EDIT", description: mark }),
      ),
  ],
  cancel: [
    2,
    ({ call, withAsk, mark, random }) =>
      withAsk(
        (ask) => ask.task ?? ask.payload.task,
        ({ task, payload }) => {
          const input = { ask: task ?? payload.task, reason: mark, unblock: random.chance(0.5) };
          return call(OWNER, "ask_cancel", input, { type: "CANCEL", reason: mark });
        },
      ),
  ],
  retry: [
    2,
    async ({ call, random, mark }) => {
      const { items } = await call(OWNER, "task_list", { state: random.pick(["needs_attention", "closed"]) });
      const task = random.pick<{ id: string }>(items);
      if (task) await call(OWNER, "ask_retry", { ask: task.id, note: mark }, { type: "RETRY", note: mark });
    },
  ],
  push: [2, (p) => p.push(`pushed/${p.mark}.txt`)],
  role: [
    2,
    ({ call, random }) => {
      const role = random.pick(["maintainer", "maintainer", "contributor", "viewer"]);
      return call(OWNER, "role_grant", { principal: random.pick(REVIEWERS.slice(1)), role });
    },
  ],
  "push as a reviewer": [2, (p) => p.push(`${p.random.pick(["pushed", "work"])}/${p.mark}.txt`, p.reviewer)],
  "role by path": [
    3,
    ({ call, random }) => {
      const principal = random.pick([...REVIEWERS.slice(1), ...WORKERS.slice(0, 3)]);
      const role = REVIEWERS.includes(principal) ? "maintainer" : "contributor";
      return call(OWNER, "role_grant", { principal, role, paths: random.pick(GRANT_PATHS) });
    },
  ],
  policy: [
    3,
    ({ call, random, mark }) => {
      const policy = {
        require_changeset_review: random.chance(0.8),
        review: { reviewers_required: random.pick([1, 1, 1, 2]), max_attempts: 2 },
        auto_merge: { on_approval: random.chance(0.7) },
        checks: random.chance(0.4) ? random.pick([CHECKS, CHECKS_WITH_PATHS]) : [],
        cascade: { priority_override: mark },
      };
      return call(OWNER, "policy_set", { policy }, { type: "SETTINGS", policy: { cascade: policy.cascade } });
    },
  ],
  "fail checks in an outage": [
    1,
    async (p) => {
      for (let runs = 1 + p.random.below(4); runs > 0; runs--) await runChecks(p, { isDown: true });
    },
  ],
  check: [4, async (p) => (await runChecks(p)) && runChecks(p)],
  "check with several runners": [4, async (p) => (await runChecks(p, { runners: 4 })) && runChecks(p, { runners: 3 })],
  "abandon a check": [1, (p) => p.call(OWNER, "check_claim")],
  wait: [3, (p) => p.pass(p.random.pick([5, 40, 600]))],
  drain: [3, (p) => p.call(OWNER, "queue_drain", { as_coordinator: p.random.chance(0.5), wait_seconds: 0 })],
};

const DECK = Object.entries(VERBS).flatMap(([name, [weight]]) => Array<string>(weight).fill(name));

export async function playOne(stage: Stage): Promise<void> {
  await VERBS[stage.random.pick(DECK)][1](playOn(stage));
}

export async function setUpRepo({ call, push, random }: Stage): Promise<void> {
  await call(OWNER, "repo_create", { name: "hello" });
  for (const principal of [...REVIEWERS.slice(1), ...WORKERS.slice(0, 2)])
    await call(OWNER, "role_grant", { principal, role: REVIEWERS.includes(principal) ? "maintainer" : "contributor" });
  await push("README.md");
  await call(OWNER, "policy_set", { policy: { targets: [RELEASE] } });
  await push("VERSION", OWNER, RELEASE);
  await call(OWNER, "lane_create", { id: SIDE_LANE, name: "Side", objective: "Side", budget: { cap_usd: 0.5 } });
  if (random.chance(0.5))
    await call(OWNER, "policy_set", { policy: { checks: random.pick([CHECKS, CHECKS_WITH_PATHS]) } });
}

/** Lets whatever is approved land, so that the checker can insist that nothing is stuck. */
export async function windDown(stage: Stage): Promise<void> {
  const { call } = stage;
  await liftRestraints(stage);
  await call(OWNER, "policy_set", { policy: { checks: [], auto_merge: { on_approval: true }, targets: [RELEASE] } });
  await call(OWNER, "queue_drain", { wait_seconds: 0 });
}
