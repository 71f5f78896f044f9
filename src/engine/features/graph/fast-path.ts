import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import { type Footprint, unanalysedFootprint } from "../../../protocol/nouns/footprint.ts";
import {
  type FastPathAnalysis,
  fastPathObstacle,
  fastPathOutcome,
  offersFastPath,
  overlapWith,
  whyFastPathApplies,
} from "../../../protocol/rules/fast-path.ts";
import { whyNotFastPath } from "../../../protocol/rules/gate.ts";
import { waive } from "../../../protocol/rules/review.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import type { Candidate } from "../../../protocol/rules/trial.ts";
import { changesetFacts } from "../../core/changesets/facts.ts";
import type { SubmissionStep } from "../../core/changesets/hooks.ts";
import { topicsOf } from "../../core/changesets/topics.ts";
import { signedIn } from "../../core/repo/admit.ts";
import { headOf } from "../../core/repo/git.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { targetsOf } from "../../schema/repo-row.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { footprintOf } from "./footprint.ts";

/** With more Changesets than this in flight, a new one goes to review unanalysed. */
const MAX_RIVALS = 500;
const LANDED = "what has landed since its base";

type Change = Pick<Changeset, "base" | "head" | "target">;

/** The slow analysis behind a fast-path decision. It is done outside any transaction. */
interface Survey {
  own: Footprint;
  /** How the change overlaps with what has landed since its base, if it does. */
  obstacle: string | undefined;
  /** The footprints of the Changesets in flight, by id. */
  rivals: Map<string, Footprint>;
}

/** If the analysis fails, the change just gets a review. The failure must not stop a submission or the queue. */
async function footprint(
  engine: Engine,
  repo: RepoRow,
  { base, head }: Pick<Change, "base" | "head">,
): Promise<Footprint> {
  return footprintOf(engine, repo, base, head).catch((error: unknown) => {
    if (engine.closing.aborted) throw error;
    engine.onError(error);
    return unanalysedFootprint([], "Its analysis failed.");
  });
}

async function againstLanded(
  engine: Engine,
  repo: RepoRow,
  change: Change,
  head: string | null,
): Promise<Omit<Survey, "rivals">> {
  const own = await footprint(engine, repo, change);
  const landed =
    head === null || head === change.base
      ? { read_set: [], write_set: [], read_symbols: [], write_symbols: [], unanalysed: null }
      : await footprint(engine, repo, { base: change.base, head });
  return { own, obstacle: overlapWith(own, landed, LANDED) };
}

/** Only earlier Changesets count as rivals. So of two that overlap, exactly the later one loses the fast path. */
function inFlightBefore(state: RepoState, seq: number): Promise<Changeset[]> {
  return state.changesets.find("liveBefore", seq, MAX_RIVALS + 1);
}

async function survey({ engine, repo }: RepoCall, change: Change, inFlight: Changeset[]): Promise<Survey> {
  // Read the head after `inFlight`, so that a change which lands in between is seen twice rather than missed.
  const found = await againstLanded(engine, repo, change, await headOf(engine, repo, change.target));
  const rivals = new Map<string, Footprint>();
  if (!found.obstacle && inFlight.length <= MAX_RIVALS)
    for (const rival of inFlight)
      if (rival.target === change.target) rivals.set(rival.id, await footprint(engine, repo, rival));
  return { ...found, rivals };
}

/** Surveys a change that is about to be submitted, unless the Policy or its author's Trust rules out the fast path. */
async function surveySubmission(call: RepoCall, change: Change, topics: string[]): Promise<Survey | undefined> {
  if (!offersFastPath(policyOn(targetsOf(call.repo), change.target))) return undefined;
  const inFlight = await call.read(async (state) => {
    const trust = await state.rows("trust").get(signedIn(call).username);
    return fastPathObstacle(policyOn(state, change.target), { trust, topics })
      ? undefined
      : inFlightBefore(state, state.repo.seq + 1);
  });
  return inFlight && survey(call, change, inFlight);
}

/** Returns undefined if the survey does not cover every Changeset that is now in flight. */
async function clearanceOf(
  state: RepoState,
  { seq, topics, target, on }: Changeset,
  { own, obstacle, rivals }: Survey,
): Promise<FastPathAnalysis | undefined> {
  if (on && (await state.changesets.need(on)).state !== "merged") return { topics, obstacle: `it stands on ${on}` };
  if (obstacle) return { topics, obstacle };
  const inFlight = await inFlightBefore(state, seq);
  if (inFlight.length > MAX_RIVALS) return { topics, obstacle: `more than ${MAX_RIVALS} Changesets are in flight` };
  for (const { id } of inFlight.filter((rival) => rival.target === target).sort((a, b) => a.seq - b.seq)) {
    const theirs = rivals.get(id);
    if (!theirs) return undefined;
    const overlap = overlapWith(own, theirs, id);
    if (overlap) return { topics, obstacle: overlap };
  }
  return { topics };
}

/**
 * Records whether a new Changeset takes the fast path, and if so grants its review. Returns false if it needs a new
 * survey.
 */
async function decideFastPath(tx: Transaction, id: string, surveyed: Survey | undefined): Promise<boolean> {
  const changeset = await tx.changesets.need(id);
  const policy = policyOn(tx, changeset.target);
  if (!offersFastPath(policy)) return true;
  const review = await tx.asks.need(changeset.review_ask);
  if (review.answer || changeset.gathers) return true;
  const clearance = surveyed && (await clearanceOf(tx, changeset, surveyed));
  const fastPath = { topics: changeset.topics, ...clearance, trust: await tx.rows("trust").get(changeset.author) };
  const facts = { ...(await changesetFacts(tx, review)), fastPath };
  const why = whyNotFastPath(policy, facts, fastPath);
  if (why) await tx.append([fastPathOutcome(changeset, false, why)]);
  else if (!clearance) return false;
  else
    await tx.append([
      fastPathOutcome(changeset, true, whyFastPathApplies(policy, fastPath)),
      ...waive(tx.context, facts, review),
    ]);
  return true;
}

/**
 * Decides again after a rival arrived during the first survey. No earlier rival can still appear, so one retry is
 * enough.
 */
async function decideFastPathAgain(call: RepoCall, id: string): Promise<void> {
  const { engine, repo } = call;
  const [changeset, inFlight] = await engine.store.read(repo, async (state) => {
    const changeset = await state.changesets.need(id);
    return [changeset, await inFlightBefore(state, changeset.seq)] as const;
  });
  const surveyed = await survey(call, changeset, inFlight);
  await engine.store.write(repo, (tx) => decideFastPath(tx, id, surveyed));
}

/** Analyses each fast-path change of a candidate again, against all that is to come before it on the branch. */
export async function withClearances(
  engine: Engine,
  repo: RepoRow,
  candidate: Candidate,
  changesets: readonly Changeset[],
): Promise<Candidate> {
  const fast = new Map(changesets.filter(({ fast_path }) => fast_path?.applies).map((each) => [each.id, each]));
  const merged: Candidate["merged"] = [];
  for (const step of candidate.merged) {
    const changeset = fast.get(step.changeset);
    const parent = merged.at(-1)?.commit ?? candidate.head;
    if (!changeset || step.paths.length === 0) {
      merged.push(step);
      continue;
    }
    const { obstacle } = await againstLanded(engine, repo, changeset, parent);
    const topics = await topicsOf(engine.git(repo), [step.commit, parent], step.paths);
    merged.push({ ...step, clearance: { topics: [...new Set([...changeset.topics, ...topics])], obstacle } });
  }
  return { ...candidate, merged };
}

export async function prepareFastPath(
  call: RepoCall,
  { topics, ...change }: Change & { topics: string[] },
): Promise<SubmissionStep> {
  const surveyed = await surveySubmission(call, change, topics);
  let isDecided = true;
  return {
    async record(tx, id) {
      isDecided = await decideFastPath(tx, id, surveyed);
    },
    async afterwards(id) {
      if (!isDecided) await decideFastPathAgain(call, id);
    },
  };
}
