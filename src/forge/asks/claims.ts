import { accountOf } from "../../protocol/names.ts";
import { ASK_KINDS, type Ask, type AskRecord, type Claim, changesetOf, isHeld } from "../../protocol/nouns/ask.ts";
import { budgetProblem } from "../../protocol/rules/budgets.ts";
import {
  type AskFacts,
  checkNotRecalled,
  claim,
  type Holding,
  heldClaim,
  release,
  renewedUntilMs,
} from "../../protocol/rules/claims.ts";
import type { Turn } from "../../protocol/rules/turn.ts";
import { setTimer } from "../../store/indexes/records.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { checkBoardAllows } from "../board/binding.ts";
import type { SomeHandlers } from "../call.ts";
import { isExhausted } from "../governance/budgets.ts";
import { askFacts, findAsk, findLane } from "../lookup.ts";
import { checkNotLanding } from "../queue/intents.ts";
import { waitFor } from "../waiting.ts";
import { chooseAsk, defaultKinds, type Wanted, whyNone } from "./choosing.ts";
import { type Look, waitInLine } from "./line.ts";
import { askView, claimView } from "./view.ts";

/** A viewer's managed agents are viewers too, so they share its allowance of claims. */
async function claimsOfViewer(tx: Transaction, viewer: string): Promise<number> {
  const account = accountOf(viewer);
  const held = await tx.asks.select("AND holder IS NOT NULL AND holder >= ? AND holder < ?", account, `${account}\\`);
  let count = 0;
  for (const { claim } of held) {
    if (claim && accountOf(claim.holder) === account && (await tx.roleOf(claim.holder)) === "viewer") count++;
  }
  return count;
}

async function take(
  tx: Transaction,
  turn: Turn,
  facts: AskFacts,
  ttlSeconds: number | undefined,
): Promise<{ ask: Ask; claim: Claim }> {
  const held = turn.role === "viewer" ? await claimsOfViewer(tx, turn.agent) : 0;
  const drafts = claim(turn, { ...facts, held }, ttlSeconds);
  const overspent = (await isExhausted(tx, tx.nowMs)) && budgetProblem(turn, facts);
  if (overspent) throw overspent;
  await checkBoardAllows(tx, turn, facts.ask);
  if (facts.ask.kind === "submit_changeset") await checkNotLanding(tx, changesetOf(facts.ask));
  await tx.append(drafts);
  const ask = await askView(tx, facts.ask.id);
  return { ask, claim: ask.claim as Claim };
}

export const claimHandlers = {
  ask_claim: (call, { ask, ttl_seconds }) =>
    call.commit(async (tx, turn) => take(tx, turn, await askFacts(tx, ask), ttl_seconds)),

  async ask_claim_next(call, { kinds, lane, mine, except, wait_seconds, ttl_seconds }) {
    const wanted: Wanted = {
      kinds: [...new Set(kinds ?? defaultKinds(call.repo.settings.policy))],
      lane,
      mine,
      except,
    };
    async function attempt(): Promise<Look<{ ask: Ask; claim: Claim }>> {
      const look: Look<never> = { others: true };
      const taken = await call.commit(async (tx, turn) => {
        // Nobody would hear of this claim, and so nobody would end it.
        if (call.signal?.aborted) return undefined;
        if (lane) await findLane(tx, lane);
        const chosen = await chooseAsk(tx, turn, wanted);
        Object.assign(look, { others: chosen.others, seq: tx.repo.seq });
        return chosen.best && take(tx, turn, await askFacts(tx, chosen.best.id), ttl_seconds);
      });
      return { ...look, taken };
    }
    const taken = wait_seconds > 0 ? await waitInLine(call, wanted, wait_seconds, attempt) : (await attempt()).taken;
    if (taken) return taken;
    // A worker who names no kinds passes over reviews all day, and needs no telling.
    const mayBeBarred = kinds?.some((kind) => ASK_KINDS[kind].scope !== "open") && !call.signal?.aborted;
    const reason = mayBeBarred && (await call.rehearse((state, turn) => whyNone(state, turn, wanted)));
    return { ask: null, claim: null, ...(reason && { reason }) };
  },

  async ask_renew(call, input) {
    async function stillHeld(
      state: RepoState,
      turn: Turn,
      claim: string | undefined,
    ): Promise<AskRecord & { claim: Holding }> {
      const ask = await findAsk(state, input.ask);
      const holding = heldClaim(turn, ask, claim);
      checkNotRecalled(ask);
      return { ...ask, claim: holding };
    }
    const { id, renewed } = await call.write(async (tx, turn) => {
      const ask = await stillHeld(tx, turn, input.claim);
      const untilMs = renewedUntilMs(turn, ask.claim, input.ttl_seconds);
      if (untilMs !== null && !isHeld(ask)) setTimer(tx, "lease", ask.id, untilMs);
      return { id: ask.id, renewed: (await claimView(tx, ask)) as Claim };
    });
    const look = () => call.rehearse((state, turn) => stillHeld(state, turn, renewed.id));
    if (input.wait_seconds > 0) await waitFor(call, `claim:${id}`, input.wait_seconds, look, () => false);
    return renewed;
  },

  ask_release: (call, input) =>
    call.commit(async (tx, turn) => {
      const facts = await askFacts(tx, input.ask);
      const task = facts.ask.task ? await tx.tasks.need(facts.ask.task) : undefined;
      await tx.append(release(turn, { ...facts, task }, input));
      return askView(tx, facts.ask.id);
    }),
} satisfies SomeHandlers;
