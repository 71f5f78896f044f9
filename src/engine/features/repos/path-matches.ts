import { isExclusion, READINGS } from "../../../protocol/globs.ts";
import { headOf } from "../../core/repo/git.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { yieldToEventLoop } from "../../sleep.ts";

const EXAMPLES = 3;
/** How many times a pattern is matched against a file before other requests get to run. */
const TRIES_AT_ONCE = 5_000;

export const pathMatchHandlers = {
  async paths_match({ engine, repo, git, signal }, { patterns, as }) {
    const head = await headOf(engine, repo);
    const files = head ? await git.log.filesAt(head) : [];
    const matching = READINGS[as];
    const step = Math.ceil(TRIES_AT_ONCE / patterns.length);
    const found = { files: files.length, matched: 0, examples: [] as string[] };
    let unmatched = patterns.filter((pattern) => !isExclusion(pattern));
    for (let start = 0; start < files.length; start += step) {
      const some = files.slice(start, start + step);
      const matched = matching(patterns, some);
      found.matched += matched.length;
      found.examples = [...found.examples, ...matched].slice(0, EXAMPLES);
      unmatched = unmatched.filter((pattern) => matching([pattern], some).length === 0);
      await yieldToEventLoop();
      signal?.throwIfAborted();
    }
    return { ...found, unmatched };
  },
} satisfies SomeHandlers;
