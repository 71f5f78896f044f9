import type { Incident } from "../../../protocol/operations/governance.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import { malformed } from "../../../protocol/refusal.ts";
import type { RuleContext } from "../../../protocol/rules/context.ts";
import { findLane } from "../../core/repo/lookup.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { rollDownstream } from "../cascades/roll.ts";
import { reportDownstream } from "../cascades/roll-report.ts";
import { previewRoll, roll, withOrders, withProgress } from "../reverts/roll.ts";
import { boundOf, type RollOrder } from "../reverts/targets.ts";
import { type Plan, planDrop, planStop } from "./drop.ts";
import { checkAtMostOne } from "./holds.ts";
import { findAgent } from "./reports.ts";
import { finishRunbooks, startRunbook } from "./runbook.ts";

type Input = Parsed<"runbook">;
type Planner = (state: RepoState, context: RuleContext, order: RollOrder) => Promise<Plan>;

const stopPlanner: Planner = (state, _context, order) => planStop(state, order);

function parseOrder(call: RepoCall, { agent, lane, reason, since }: Input): Promise<RollOrder> {
  return call.precheck(async (state, context) => {
    checkAtMostOne({ agent, lane });
    if (!agent && !lane)
      throw malformed("invalid_input", "Neither agent nor lane was given.", "Say whose work this is about.");
    await boundOf(state, since);
    const target = agent
      ? { agent: await findAgent(state, agent, context.agent) }
      : { lane: (await findLane(state, lane as string)).id };
    return { from: context.agent, target, reason, since };
  });
}

function incidentReply({ dry_run }: Input, ...parts: Partial<Incident>[]): Incident {
  return Object.assign(
    { dry_run, stopped: [], claims: [], seats: [], changesets: [], tasks: [], commits: [], downstream: [] },
    ...parts,
  );
}

async function runOrder(call: RepoCall, input: Input, order: RollOrder, planner: Planner): Promise<Incident> {
  const reportOf = ({ drafts: _drafts, ...done }: Plan): Incident => incidentReply(input, done);
  if (input.dry_run) return reportOf(await call.precheck((state, context) => planner(state, context, order)));
  return call.commit(async (tx, context) => {
    const plan = await planner(tx, context, order);
    await tx.append(plan.drafts);
    return reportOf(plan);
  });
}

/** Lands the reverts that need not wait for checks, and returns the state of each. */
async function landReverts({ engine, repo }: RepoCall, commits: Incident["commits"]): Promise<Partial<Incident>> {
  await engine.scheduler.catchUp(repo);
  return { commits: await withProgress(engine, repo, commits) };
}

export const incidentHandlers = {
  stop: async (call, input) => runOrder(call, input, await parseOrder(call, input), stopPlanner),

  drop: async (call, input) => runOrder(call, input, await parseOrder(call, input), planDrop),

  async roll(call, input) {
    const { engine, repo } = call;
    const order = await parseOrder(call, input);
    if (input.dry_run)
      return incidentReply(input, {
        commits: await previewRoll(engine, repo, order),
        downstream: await reportDownstream(engine, repo, order),
      });
    // Roll the dependent repos first. The reply is stored with the ROLL entry, so a retry after a crash would return
    // that reply and skip any later step.
    const downstream = await reportDownstream(engine, repo, order, () => rollDownstream(engine, repo, order));
    const commits = await roll(engine, repo, order, async (work) => {
      const reply = await call.commit(async (tx) => {
        const commits = await work(tx);
        return commits && incidentReply(input, { commits, downstream });
      });
      return reply?.commits;
    });
    return incidentReply(input, await landReverts(call, commits), { downstream });
  },

  async runbook(call, input) {
    const { engine, repo } = call;
    const order = await parseOrder(call, input);
    const commits = await previewRoll(engine, repo, order);
    if (input.dry_run)
      return incidentReply(
        input,
        await runOrder(call, input, order, planDrop),
        { stopped: (await runOrder(call, input, order, stopPlanner)).stopped },
        { commits, downstream: await reportDownstream(engine, repo, order) },
      );
    let started: Partial<Incident> = {};
    const downstream = await reportDownstream(engine, repo, order, async () => {
      // Store the reply with the STOP, so that a retry after a crash can't undo a RESUME that was given in between.
      started = await call.commit(async (tx, context) =>
        incidentReply(input, await startRunbook(tx, order, context.newId("runbook")), { commits }),
      );
      await finishRunbooks(engine, repo);
    });
    return incidentReply(input, started, await landReverts(call, await withOrders(engine, repo, commits)), {
      downstream,
    });
  },
} satisfies SomeHandlers;
