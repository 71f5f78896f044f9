import { isRepoGone } from "../../../core/repo/admit.ts";
import { readerOf } from "../../../core/repo/view.ts";
import type { SearchScope } from "../../../ports/storage.ts";
import type { Call, SomeHandlers } from "../../../runtime/call.ts";
import { isInRepo } from "../../../runtime/call.ts";
import { boundsOf, numberCursor, pageFrom } from "../../../runtime/paging.ts";
import { catchUpLadder } from "../follow.ts";
import { READ_WAIT_MS } from "../handlers.ts";
import { search } from "./find.ts";

/** The total time that a local search across repos waits for their Ladders to catch up. */
const OTHERS_WAIT_MS = 10_000;

/** How many of the index's best files are read, to find the text itself. */
const FILES_OPENED = 50;

function scopeOf(call: Call): SearchScope {
  return { reader: readerOf(call.actor), repoId: isInRepo(call) ? call.repo.id : undefined };
}

async function catchUp(call: Call): Promise<void> {
  const { engine } = call;
  if (isInRepo(call)) await catchUpLadder(engine, call.repo, READ_WAIT_MS);
  if (isInRepo(call) || engine.isServer) return;
  const untilMs = performance.now() + OTHERS_WAIT_MS;
  for (const repo of await engine.store.storage.read((db) => db.repos.readableBy(readerOf(call.actor)))) {
    const leftMs = untilMs - performance.now();
    if (leftMs > 0)
      await catchUpLadder(engine, repo, leftMs).catch((error) => isRepoGone(error) || engine.onError(error));
  }
}

export const searchHandlers = {
  async ladder_search(call, { query, kinds, limit, cursor }) {
    const [scope, start] = [scopeOf(call), numberCursor(cursor)];
    const end = start + limit;
    await catchUp(call);
    const repo = isInRepo(call) ? call.repo : undefined;
    const hits = await search(call.engine, { scope, query, kinds, limit: end + 1 }, repo);
    return pageFrom(hits.slice(start), boundsOf(call, limit), (_last, count) => start + count);
  },

  async code_search(call, { query, limit }) {
    await catchUp(call);
    const repo = isInRepo(call) ? call.repo : undefined;
    const files = await search(
      call.engine,
      { scope: scopeOf(call), query, kinds: ["file"], limit: FILES_OPENED },
      repo,
    );
    const items = await (await import("./lines.ts")).matchingLines(call.engine, { query, files, repo });
    return { items: items.slice(0, limit) };
  },

  ladder_reindex: async (call) => (await import("./reindex.ts")).reindex(call),
} satisfies SomeHandlers;
