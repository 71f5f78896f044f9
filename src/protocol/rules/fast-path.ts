import type { Changeset } from "../nouns/changeset.ts";
import type { Draft } from "../nouns/entry.ts";
import type { Footprint } from "../nouns/footprint.ts";
import type { Policy } from "../nouns/policy.ts";
import { type TrustRecord, trustIn } from "../nouns/trust.ts";
import { quote } from "../refusal.ts";
import { collision } from "./overlap.ts";

/** What analysing a change has found. */
export interface FastPathAnalysis {
  topics: string[];
  /** A collision, or something that could not be analysed. */
  obstacle?: string;
}

export interface FastPathFacts extends FastPathAnalysis {
  /** The Trust of the change's author. */
  trust: TrustRecord | undefined;
}

/** Where review is not required at all, there is nothing for the fast path to skip. */
export function offersFastPath(policy: Policy): boolean {
  return policy.auto_merge.occ_fast_path && policy.require_changeset_review;
}

/** Rounded down, so that too little Trust never reads as enough. */
function trustText(trust: TrustRecord | undefined, topic: string): string {
  return `${Math.floor(trustIn(trust, topic) * 100 + 1e-9) / 100} in ${quote(topic)}`;
}

/** The conditions that are the fast path's own. `whyNotFastPath` adds those that it shares with any waiver of review. */
export function fastPathObstacle(policy: Policy, { trust, topics, obstacle }: FastPathFacts): string | undefined {
  const { occ_fast_path, min_trust_for_fast_path: least } = policy.auto_merge;
  if (!occ_fast_path) return "the Policy has it turned off";
  if (topics.length === 0) return "it changes nothing, so there is no topic to be trusted in";
  const weak = topics.find((topic) => trustIn(trust, topic) < least);
  return weak === undefined ? obstacle : `its author's Trust is ${trustText(trust, weak)}, and ${least} is needed`;
}

/** Returns why `own` may overlap with `other`, or undefined if it can't. `name` describes `other` in the message. */
export function overlapWith(own: Footprint, other: Footprint, name: string): string | undefined {
  const shared = collision(own, other);
  if (shared !== undefined) return `it collides with ${name} at ${quote(shared)}`;
  if (own.unanalysed) return `it can't be analysed: ${own.unanalysed.replace(/\.$/, "")}`;
  return other.unanalysed ? `${name} can't be analysed: ${other.unanalysed.replace(/\.$/, "")}` : undefined;
}

export function whyFastPathApplies(policy: Policy, { trust, topics }: FastPathFacts): string {
  const weakest = topics.reduce((least, topic) => (trustIn(trust, topic) < trustIn(trust, least) ? topic : least));
  return (
    `its author's lowest Trust is ${trustText(trust, weakest)}, and ${policy.auto_merge.min_trust_for_fast_path} is needed; ` +
    "no escalation rule or tripwire matches; and it collides with nothing landed since its base or in flight"
  );
}

export function fastPathOutcome({ id, lane, author }: Changeset, applies: boolean, why: string): Draft {
  return { type: "FAST_PATH", lane, from: author, automatic: true, changeset: id, applies, why };
}
