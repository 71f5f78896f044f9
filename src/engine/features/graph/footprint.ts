import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import { type Footprint, unanalysedFootprint } from "../../../protocol/nouns/footprint.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";

const SHOW_WITHIN_MS = 3_000;

export async function footprintOf(
  engine: Engine,
  repo: RepoRow,
  base: string | null,
  head: string,
): Promise<Footprint> {
  return (await engine.code()).footprintOf(engine.git(repo), base, head);
}

/**
 * Returns a footprint for display. After an error or a timeout, it returns one that is marked as not analysed. A
 * timeout does not stop the analysis.
 */
export function footprintWithTimeout(
  engine: Engine,
  repo: RepoRow,
  { base, head, write_set }: Changeset,
): Promise<Footprint> {
  return new Promise((resolve) => {
    const giveUp = (why: string): void => resolve(unanalysedFootprint(write_set, why));
    const timer = setTimeout(giveUp, SHOW_WITHIN_MS, "It is still being analysed.");
    footprintOf(engine, repo, base, head)
      .then(resolve, (error: unknown) => {
        if (!engine.closing.aborted) engine.onError(error);
        giveUp("Its analysis failed.");
      })
      .finally(() => clearTimeout(timer));
  });
}
