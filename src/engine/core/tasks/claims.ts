import { accountOf } from "../../../protocol/names.ts";
import { ASK_KINDS, type Ask, type AskRecord, type Claim, changesetOf, isHeld } from "../../../protocol/nouns/ask.ts";
import { budgetProblem } from "../../../protocol/rules/budgets.ts";
import {
  type AskFacts,
  checkNotRecalled,
  claim,
  type Holding,
  heldClaim,
  release,
  renewedUntilMs,
} from "../../../protocol/rules/claims.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { checkIsTarget } from "../../../protocol/rules/targets.ts";
import { sha1 } from "../../digest.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { nextSlice } from "../../runtime/slices.ts";
import { waitFor } from "../../runtime/waiting.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { setTimer } from "../indexes/records.ts";
import { checkNotLanding } from "../repo/in-flight.ts";
import { askFacts, findAsk, findLane } from "../repo/lookup.ts";
import { bookmarksOf } from "./bookmarks.ts";
import { isExhausted } from "./budgets.ts";
import { type Choice, chooseAsk, defaultKinds, type Wanted, whyNone } from "./choosing.ts";
import { footingOf } from "./footing.ts";
import { CLAIM_GUARDS, checkWorkGuards } from "./hooks.ts";
import { askView, claimView } from "./view.ts";
import { type ClaimAttempt, waitInLine } from "./waiting-line.ts";

/** How many Asks one look may read: the first in a write, and each later one. */
const READS_AT_FIRST = 48;
const READS_IN_A_SLICE = 256;

type Claimed = { ask: Ask; claim: Claim };

/** Counts the claims against a viewer's limit, which an account shares with its managed agents. */
async function claimsOfViewer(tx: Transaction, viewer: string): Promise<number> {
  const account = accountOf(viewer);
  const held = await tx.asks.find("claimedByNamesLike", account);
  // If only the token limits the caller to viewer, count every claim, since claims don't record their token.
  const isLimited = (await tx.roleOf(viewer)) !== "viewer";
  let count = 0;
  for (const { claim } of held) {
    if (!claim || accountOf(claim.holder) !== account) continue;
    if (isLimited || (await tx.roleOf(claim.holder)) === "viewer") count++;
  }
  return count;
}

async function claimAsk(
  tx: Transaction,
  context: ActorContext,
  facts: AskFacts,
  ttlSeconds: number | undefined,
  chosen?: Claim["on"],
): Promise<Claimed> {
  const held = context.role === "viewer" ? await claimsOfViewer(tx, context.agent) : 0;
  const drafts = claim(context, { ...facts, held, on: chosen ?? (await footingOf(tx, facts.ask)) }, ttlSeconds);
  if (facts.ask.task) checkIsTarget(context, facts.ask.target as string);
  const overspent = (await isExhausted(tx, tx.nowMs)) && budgetProblem(context, facts);
  if (overspent) throw overspent;
  if (facts.ask.task) await checkWorkGuards(tx, context, facts.ask);
  for (const guard of tx.hooks.of(CLAIM_GUARDS)) await guard(tx, context, facts.ask);
  if (facts.ask.kind === "submit_changeset") await checkNotLanding(tx, changesetOf(facts.ask));
  await tx.append(drafts);
  const ask = await askView(tx, facts.ask.id);
  return { ask, claim: ask.claim as Claim };
}

/**
 * Claims the best Ask that the caller may take. If there are many to skip first, it gets past them in short reads, which
 * keep no write waiting.
 */
async function claimBest(
  call: RepoCall,
  wanted: Wanted,
  ttlSeconds: number | undefined,
): Promise<ClaimAttempt<Claimed>> {
  const kept = bookmarksOf(call.engine);
  const except = wanted.except.length > 0 ? sha1(wanted.except.join()) : "";
  const key = [call.repo.id, call.actor?.username, wanted.lane, wanted.mine, except].join(" ");
  let bookmarks = kept.get(key);
  for (let reads = READS_AT_FIRST; ; reads = READS_IN_A_SLICE) {
    let choice: Choice = { others: true, isFinished: true };
    let seq: number | undefined;
    const taken = await call.commit(async (tx, context) => {
      // The caller has gone, so it would never learn of a claim or release it.
      if (call.signal?.aborted) return undefined;
      if (wanted.lane) await findLane(tx, wanted.lane);
      choice = await chooseAsk(tx, context, wanted, { reads, bookmarks });
      seq = tx.repo.seq;
      const { best } = choice;
      return best && claimAsk(tx, context, await askFacts(tx, best.ask.id), ttlSeconds, best.on);
    });
    // Bookmarks are kept only now, when the history that they were made from is durable.
    if (choice.bookmarks) kept.set(key, choice.bookmarks);
    if (taken || choice.isFinished) return { taken, others: choice.others, withheld: choice.withheld, seq };
    while (!choice.isFinished && !call.signal?.aborted) {
      await nextSlice(call.engine);
      const from = { reads: READS_IN_A_SLICE, bookmarks: choice.bookmarks };
      choice = await call.precheck((state, context) => chooseAsk(state, context, wanted, from));
      if (choice.bookmarks) kept.set(key, choice.bookmarks);
    }
    bookmarks = choice.bookmarks;
  }
}

export const claimHandlers = {
  ask_claim: (call, { ask, ttl_seconds }) =>
    call.commit(async (tx, context) => claimAsk(tx, context, await askFacts(tx, ask), ttl_seconds)),

  async ask_claim_next(call, { kinds, lane, mine, except, wait_seconds, ttl_seconds }) {
    const wanted: Wanted = {
      kinds: [...new Set(kinds ?? defaultKinds(call.repo.settings.policy))],
      lane,
      mine,
      except,
      canWait: wait_seconds > 0,
    };
    let withheld: Choice["withheld"];
    async function attempt(): Promise<ClaimAttempt<Claimed>> {
      const result = await claimBest(call, wanted, ttl_seconds);
      withheld = result.withheld;
      return result;
    }
    const taken = wait_seconds > 0 ? await waitInLine(call, wanted, wait_seconds, attempt) : (await attempt()).taken;
    if (taken) return taken;
    // Explain only when the caller named the kinds. A general worker routinely skips reviews that it may not answer.
    const mayBeBarred = kinds?.some((kind) => ASK_KINDS[kind].scope !== "open") && !call.signal?.aborted;
    const barred = mayBeBarred && (await call.precheck((state, context) => whyNone(state, context, wanted)));
    const reason = barred || withheld?.reason;
    return { ask: null, claim: null, ...(reason && { reason }) };
  },

  async ask_renew(call, input) {
    async function stillHeld(
      state: RepoState,
      context: ActorContext,
      claim: string | undefined,
    ): Promise<AskRecord & { claim: Holding }> {
      const ask = await findAsk(state, input.ask);
      const holding = heldClaim(context, ask, claim);
      checkNotRecalled(ask);
      return { ...ask, claim: holding };
    }
    const { id, lane, renewed } = await call.write(async (tx, context) => {
      const ask = await stillHeld(tx, context, input.claim);
      const untilMs = renewedUntilMs(context, ask.claim, input.ttl_seconds);
      if (untilMs !== null && !isHeld(ask)) setTimer(tx, "lease", ask.id, untilMs);
      return { id: ask.id, lane: ask.lane, renewed: (await claimView(tx, ask)) as Claim };
    });
    const look = (): Promise<AskRecord> => call.precheck((state, context) => stillHeld(state, context, renewed.id));
    if (input.wait_seconds > 0)
      await waitFor(call, { topics: [`claim:${id}`], lane }, input.wait_seconds, look, () => false);
    return renewed;
  },

  ask_release: (call, input) =>
    call.commit(async (tx, context) => {
      const facts = await askFacts(tx, input.ask);
      const task = facts.ask.task ? await tx.tasks.need(facts.ask.task) : undefined;
      await tx.append(release(context, { ...facts, task }, input));
      return askView(tx, facts.ask.id);
    }),
} satisfies SomeHandlers;
