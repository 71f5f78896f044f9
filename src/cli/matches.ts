import { Refusal } from "../protocol/refusal.ts";
import { matchesText, type Patterns } from "../protocol/words/matches.ts";
import type { Context } from "./context.ts";

/** Says how many files each of the patterns that were just saved matches, so that a mistyped one shows at once. */
export async function noteMatches(context: Context, saved: readonly Partial<Patterns>[]): Promise<void> {
  const { client, repo } = await context.inRepo();
  for (const { patterns, as } of saved) {
    if (!patterns?.length) continue;
    try {
      context.output.note(matchesText(patterns, await client.call("paths_match", { repo, patterns, as })));
    } catch (error) {
      // The setting is already saved, so the command must not fail. The caller may just have given up the Role that
      // counting needs.
      if (!(error instanceof Refusal)) throw error;
      return context.output.note(`It is saved, but the files that it matches were not counted: ${error.message}`);
    }
  }
}
