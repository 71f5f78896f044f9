import type { ReactNode } from "react";
import type { Lane } from "../../src/protocol/nouns/lane.ts";
import { usdText } from "../../src/protocol/words/plain.ts";

const WARN_FROM = 0.8;

/** What a Lane and those below it have spent. */
export function Budget({ budget }: Pick<Lane, "budget">): ReactNode {
  if (!budget) return null;
  const { spent_usd, cap_usd } = budget;
  if (cap_usd === null) return usdText(spent_usd);
  return (
    <>
      <meter aria-label="Budget spent" value={spent_usd} max={cap_usd} high={cap_usd * WARN_FROM} optimum={0} />{" "}
      {usdText(spent_usd)} <span className="muted">of {usdText(cap_usd)}</span>
    </>
  );
}
