import { changesetRef, ROOT_LANE } from "../../../protocol/names.ts";
import type { CascadeRecord } from "../../../protocol/nouns/cascade.ts";
import type { Reverted } from "../../../protocol/nouns/revert.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { requestReview } from "../../../protocol/rules/review-request.ts";
import { findDecision } from "../../core/repo/lookup.ts";
import { isPublic } from "../../core/repo/view.ts";
import { sha1 } from "../../digest.ts";
import type { Engine } from "../../runtime/engine.ts";
import { type Message, send } from "../../runtime/messages.ts";
import { whyReadOnly } from "../../runtime/read-only.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { planRoll, roll } from "../reverts/roll.ts";
import type { RollOrder } from "../reverts/targets.ts";
import { matcherOf } from "../reverts/targets.ts";
import { reachedBy } from "./repos.ts";

/** Derives the id from what is reverted, so that a repeated ROLL does not propose the same revert twice. */
export function proposalId(
  repo: RepoRow,
  { commit, part, target }: Pick<Reverted, "commit" | "part" | "target">,
): string {
  const where = target === repo.default_branch ? "" : ` on ${target}`;
  return `cs-${sha1(`revert ${part ?? commit}${where}`).slice(0, 10)}`;
}

/** The cascades that the order's Agent started, or that are in its Lane. */
async function cascadesOf(state: RepoState, { target }: RollOrder): Promise<CascadeRecord[]> {
  const isTargets = await matcherOf(state, target);
  const all = await state.rows("cascades").find("newestFirst");
  return all.filter(({ id, from, source }) => source === state.repo.id && isTargets(from, id));
}

/** An order as it applies in a repo that the cascade from `source` reached. */
interface Downstream {
  source: string;
  cascade: string;
  repo: RepoRow;
  order: RollOrder;
}

async function ordersOf(state: RepoState, order: RollOrder): Promise<Downstream[]> {
  const orders = [];
  const since = !order.since || order.since.includes(":") ? order.since : (await findDecision(state, order.since)).at;
  for (const { id } of await cascadesOf(state, order)) {
    // The reason may be shown only to those who can read the source.
    const reason = isPublic(state.repo) ? order.reason : `${id} was rolled back.`;
    for (const repo of await reachedBy(state.db, state.repo.id, id))
      orders.push({
        source: state.repo.id,
        cascade: id,
        repo,
        order: { ...order, target: { lane: id }, reason, since },
      });
  }
  return orders;
}

export const ordersMessage: Message<RollOrder, Downstream[]> = {
  name: "cascade_orders",
  run: (engine, repo, order) => engine.store.read(repo, (state) => ordersOf(state, order)),
};

/**
 * Yields the order for each downstream repo, recursively. A dependent's own cascades are newer, so this always ends.
 */
export async function* ordersBelow(engine: Engine, source: RepoRow, order: RollOrder): AsyncGenerator<Downstream> {
  for (const below of (await send(engine, source.id, ordersMessage, order)) ?? []) {
    yield below;
    yield* ordersBelow(engine, below.repo, below.order);
  }
}

/** Proposes reverts for review. No ROLL is recorded, so nobody's Trust changes, and an owner can still order one. */
async function proposeReverts(engine: Engine, repo: RepoRow, order: RollOrder): Promise<void> {
  const git = engine.git(repo);
  const plan = await planRoll(engine, repo, order, ({ commit, branch, changeset, decisions }) =>
    proposalId(repo, { commit, target: branch, part: decisions.length === 0 ? changeset?.id : undefined }),
  );
  for (const planned of plan.reverts.filter(({ landing }) => !landing.pending)) {
    const { revert } = planned;
    const { id } = revert;
    if (!(await git.readRef(changesetRef(id)))) await plan.store([planned]);
    // After a crash the ref may exist already, with a commit that has an earlier timestamp.
    const head = (await git.readRef(changesetRef(id))) as string;
    const base = (await git.readCommit(head)).parents[0] ?? null;
    const changeset = { ...revert, base, head, reverts: { ...revert.reverts, ordered: false } };
    await engine.store.write(repo, async (tx) => {
      if (await tx.changesets.get(id)) return;
      const by = { lane: ROOT_LANE, from: order.from };
      const asks = requestReview(tx.context, changeset, { ...by, priority: 0 });
      await tx.append([automatic({ type: "CHANGESET", ...by, changeset }), ...asks.map(automatic)]);
    });
  }
}

async function endCascades(engine: Engine, source: RepoRow, order: RollOrder): Promise<void> {
  const cascades = await engine.store.read(source, (state) => cascadesOf(state, order));
  if (cascades.length === 0) return;
  await engine.store.write(source, async (tx) => {
    for (const { id, rolled, targets, seq } of await cascadesOf(tx, order)) {
      if (rolled || !(await isRecent(tx, seq, order.since))) continue;
      const queued = targets.filter(({ state }) => state === "queued");
      const ended = Object.fromEntries(queued.map((target) => [target.id, { state: "closed" as const }]));
      await tx.append([
        automatic({ type: "CASCADE_UPDATE", lane: id, from: order.from, targets: ended, rolled: true }),
      ]);
    }
  });
}

/** Reverts what a cascade landed in a repo: at once if the order comes from an owner, and otherwise by review. */
export const rollMessage: Message<RollOrder, void> = {
  name: "cascade_roll",
  async run(engine, repo, order) {
    if (await whyReadOnly(engine, repo)) return;
    if ((await engine.store.read(repo, (state) => state.roleOf(order.from))) === "owner") {
      await endCascades(engine, repo, order);
      await roll(engine, repo, order, (work) => engine.store.write(repo, work));
    } else await proposeReverts(engine, repo, order);
  },
};

/** Ends the order's cascades, and reverts what they landed. */
export async function rollDownstream(engine: Engine, source: RepoRow, order: RollOrder): Promise<void> {
  await endCascades(engine, source, order);
  for await (const below of ordersBelow(engine, source, order))
    await send(engine, below.repo.id, rollMessage, below.order);
}

/** Whether an entry is after a ROLL's `since`. An older cascade has its recent landings reverted, but is not ended. */
async function isRecent(state: RepoState, seq: number, since: string | undefined): Promise<boolean> {
  if (since === undefined) return true;
  if (!since.includes(":")) return seq > (await findDecision(state, since)).seq;
  const [entry] = await state.entries({ after: seq - 1, limit: 1 });
  return Date.parse(entry?.at ?? "") >= Date.parse(since);
}
