import type { ReactNode } from "react";
import { useLocation, useSearchParams } from "wouter";
import { inWords } from "../../src/protocol/words/plain.ts";
import { withQuery } from "../paths.ts";
import type { Tone } from "../ui/badge.tsx";

export function optionsOf(values: readonly string[]): ReactNode {
  return values.map((value) => (
    <option key={value} value={value}>
      {inWords(value)}
    </option>
  ));
}

/** Returns the state filter from the URL, which defaults to the first state, and the buttons that change it. */
export function useStateFilter<State extends string>(states: readonly [State, ...State[]]): [State, ReactNode] {
  const [location, navigate] = useLocation();
  const [query] = useSearchParams();
  const chosen = states.find((state) => state === query.get("state")) ?? states[0];
  const buttons = states.map((state) => (
    <button
      key={state}
      type="button"
      aria-pressed={state === chosen}
      onClick={() => navigate(withQuery(location, { state }))}
    >
      {state}
    </button>
  ));
  return [chosen, buttons];
}

/** A bar that shows a fraction. It is hidden from screen readers, since the number is shown beside it. */
export function Gauge({ share, tone }: { share: number; tone?: Tone }): ReactNode {
  return (
    <span className="gauge" data-tone={tone} aria-hidden>
      <span style={{ width: `${Math.min(share, 1) * 100}%` }} />
    </span>
  );
}
