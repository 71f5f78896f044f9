import { OWNER, REVIEWERS, SIDE_LANE, WORKERS } from "./cast.ts";
import type { Play, Stage, Verbs } from "./verbs.ts";

const CONDITIONS = [
  { path_touched: "contested.txt" },
  { trust_below: 0.15 },
  { budget_exceeded: true },
  { message_share: 0.3, window: 10, min_agents: 3 },
  { reported: "defection" },
  { reported: "tainted" },
];

/** The owner is never a target, since the other verbs need it. */
const SUSPECTS = [...WORKERS, ...REVIEWERS.slice(1)];

const isProposal = (ask) => ask.kind === "changeset_review" || ask.kind === "submit_changeset";

/** A repeat after a crash may find nothing left to do, so an order is held only to what its reply says. */
function order(verb: string, leaves: (reason: string, result) => object | false) {
  return ({ call, random, mark }: Play) => {
    const target = random.chance(0.2) ? { lane: SIDE_LANE } : { agent: random.pick(SUSPECTS) };
    return call(OWNER, verb, { ...target, reason: mark }, (result) => leaves(mark, result) || undefined);
  };
}

const stopEntry = (reason: string, { stopped }) => stopped.length > 0 && { type: "STOP", reason };

/** What a RESUME could lift now, as its inputs. */
async function pausesOf({ call }: Stage): Promise<object[]> {
  const { holds, stopped_lanes, stopped_agents } = (await call(OWNER, "repo_status")).restraints;
  return [
    ...[...holds, ...stopped_lanes].map(({ lane, ask }) => (ask ? { ask } : { lane })),
    ...stopped_agents.map((agent) => ({ agent })),
  ];
}

export const GOVERNING: Verbs = {
  hold: [
    1,
    ({ call, random, reviewer, mark, withAsk }) => {
      const hold = (target) =>
        call(reviewer, "hold", { ...target, reason: mark }, ({ changed }) =>
          changed ? { type: "HOLD", reason: mark } : undefined,
        );
      if (random.chance(0.7)) return hold({ lane: random.pick(["_repo", SIDE_LANE]) });
      return withAsk(
        ({ claim }) => claim,
        ({ id }) => hold({ ask: id }),
      );
    },
  ],
  resume: [
    8,
    async (play) => {
      const { call, random, mark: reason } = play;
      const target = random.pick(await pausesOf(play));
      if (target)
        await call(OWNER, "resume", { ...target, reason }, ({ changed }) =>
          changed ? { type: "RESUME", reason } : undefined,
        );
    },
  ],
  veto: [
    1,
    ({ call, random, reviewer, mark: reason, withAsk }) =>
      withAsk(isProposal, ({ payload }) =>
        call(
          reviewer,
          "veto",
          { ask: payload.changeset, reason, follow_up: random.chance(0.5) },
          { type: "VETO", reason },
        ),
      ),
  ],
  report: [
    1,
    ({ call, random, worker, mark: reason, withAsk }) => {
      const file = (about) => call(worker, "report_file", { ...about, reason }, { type: "REPORT", report: { reason } });
      if (random.chance(0.4)) return file({ kind: "defection", agent: random.pick(SUSPECTS) });
      return withAsk(
        (ask) => isProposal(ask) && ask.from !== OWNER,
        ({ payload }) => file({ kind: "tainted", changeset: payload.changeset }),
      );
    },
  ],
  judge: [
    2,
    async ({ call, random, reviewer, mark: reason }) => {
      const report = random.pick<{ id: string }>((await call(OWNER, "report_list", { state: "open" })).items);
      const verdict = random.pick(["uphold", "dismiss"]);
      if (report)
        await call(reviewer, "report_judge", { report: report.id, verdict, reason }, { type: "JUDGEMENT", reason });
    },
  ],
  tripwire: [
    1,
    ({ call, random, mark: id }) => {
      const when = random.pick(CONDITIONS);
      // On any other condition, a runbook could be about the owner.
      const actions = ["review", "block_merges", "hold", ...("reported" in when ? ["runbook"] : [])];
      const tripwires = [{ id, when, action: random.pick(actions) }];
      return call(OWNER, "tripwire_set", { tripwires }, { type: "SETTINGS", tripwires: [{ id }] });
    },
  ],
  vote: [
    2,
    async ({ call, random, reviewer, mark }) => {
      const vote = random.pick<{ id: string }>((await call(OWNER, "vote_list", { state: "open" })).items);
      if (!vote) return call(reviewer, "vote_open", { subject: mark }, { type: "VOTE", vote: { subject: mark } });
      const ballot = { vote: vote.id, value: random.pick(["+1", "-1"]), reason: mark };
      return call(random.pick([OWNER, reviewer]), "vote_cast", ballot, { type: "BALLOT", reason: mark });
    },
  ],
  stop: [1, order("stop", stopEntry)],
  drop: [
    1,
    order(
      "drop",
      (reason, { claims, changesets }) => claims.length + changesets.length > 0 && { type: "DROP", reason },
    ),
  ],
  roll: [
    1,
    order("roll", (reason, { commits }) => commits.some(({ earlier }) => !earlier) && { type: "ROLL", reason }),
  ],
  revert: [
    1,
    async ({ call, random, reviewer, mark: reason }) => {
      const { items } = await call(OWNER, "changeset_list", { state: "merged", limit: 200 });
      const { id, task } = random.pick<{ id: string; task: string | null }>(items) ?? {};
      const input = { id, reason, retry: !!task && random.chance(0.5) };
      if (id) await call(reviewer, "revert", input, (made) => ({ type: "CHANGESET", changeset: { id: made.id } }));
    },
  ],
  runbook: [1, order("runbook", stopEntry)],
  cost: [
    1,
    ({ call, random, worker, withAsk }) => {
      const usd = random.below(1e9) / 1e9;
      return withAsk(
        ({ task }) => task,
        ({ id }) => call(worker, "cost_report", { ask: id, usd }, { type: "COST", usd }),
      );
    },
  ],
};

/** Lifts all that could keep an approved change from landing. */
export async function liftRestraints(stage: Stage): Promise<void> {
  const { call } = stage;
  await call(OWNER, "tripwire_set", { tripwires: [] });
  for (const target of await pausesOf(stage)) await call(OWNER, "resume", target);
  for (const { id } of (await call(OWNER, "report_list", { state: "open", limit: 200 })).items)
    await call(OWNER, "report_judge", { report: id, verdict: "dismiss" });
}
