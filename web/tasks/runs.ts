import { useQueries } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { LONG_WAIT_SECONDS } from "../../src/client/client.ts";
import { escapeControls } from "../../src/protocol/words/plain.ts";
import { client, isRefusal } from "../data/client.ts";
import type { ItemOf } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";

/** Only this much of the end of a run's output is kept, since the end says why it failed. */
const KEPT_CHARACTERS = 100_000;
const KEPT_RUNS = 10;
const GAP_MS = 200;
const RETRY_MS = 2_000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's CSI and OSC sequences
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))/g;

/** One run's output. An escape may be split between chunks, so they are joined before they are cleaned. */
export type Run = ItemOf<"ask_log"> & { isCut?: boolean };

/**
 * Strips colours and cursor movements, keeps only the last state of a redrawn line, and escapes other control
 * characters.
 */
export function plainOutput(text: string): string {
  const lines = text.replace(ESCAPES, "").split("\n");
  return escapeControls(lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n"));
}

function withChunk(runs: Run[], chunk: Run): Run[] {
  const run = runs.find(({ claim }) => claim === chunk.claim);
  const text = (run?.text ?? "") + chunk.text;
  const grown = { ...(run ?? chunk), text: text.slice(-KEPT_CHARACTERS), isCut: text.length > KEPT_CHARACTERS };
  return run ? runs.with(runs.indexOf(run), grown) : [...runs, grown].slice(-KEPT_RUNS);
}

interface Runs {
  runs: Run[];
  error: Error | null;
}

async function follow(repo: string, ask: string, signal: AbortSignal, show: (now: Runs) => void): Promise<void> {
  let runs: Run[] = [];
  for (let after = 0; !signal.aborted; ) {
    let pauseMs = RETRY_MS;
    try {
      const input = { repo, ask, after, limit: 1_000, wait_seconds: LONG_WAIT_SECONDS };
      const { items, next_cursor } = await client.call("ask_log", input, { signal });
      runs = items.reduce(withChunk, runs);
      after = items.at(-1)?.position ?? after;
      pauseMs = next_cursor ? 0 : GAP_MS;
      show({ runs, error: null });
    } catch (error) {
      if (signal.aborted) return;
      // The page header already shows when the server is unreachable.
      if (!isRefusal(error, "unavailable")) show({ runs, error: error as Error });
      if (isRefusal(error, "forbidden") || isRefusal(error, "unauthenticated") || isRefusal(error, "missing")) return;
    }
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

/** Streams the output of the runs on an Ask. Output writes no entries, so this has its own long poll. */
export function useRuns(repo: string, ask: string): Runs {
  const [now, setNow] = useState<Runs>({ runs: [], error: null });
  useEffect(() => {
    let following: AbortController | undefined;
    // A browser has six connections to a server, and a wait in each hidden tab would use them up.
    function restart(): void {
      following?.abort();
      following = new AbortController();
      if (!document.hidden) void follow(repo, ask, following.signal, setNow);
    }
    restart();
    document.addEventListener("visibilitychange", restart);
    return () => {
      following?.abort();
      document.removeEventListener("visibilitychange", restart);
    };
  }, [repo, ask]);
  return now;
}

/** Returns the claim of the last run that had submitted a change by `madeAt`. */
export function useRunThatSubmitted(runs: readonly Run[], madeAt: string | undefined): string | undefined {
  const { repo } = useRepo();
  const asks = useQueries({
    queries: (madeAt ? [...new Set(runs.map(({ ask }) => ask))] : []).map((ask) => ({
      queryKey: ["answer", repo, ask],
      queryFn: () => client.call("ask_get", { repo, ask }),
    })),
  });
  const submitted = asks.findLast(
    ({ data }) => data?.answer?.payload.changeset && data.answer.at <= (madeAt as string),
  );
  return runs.findLast(({ ask }) => ask === submitted?.data?.id)?.claim;
}
