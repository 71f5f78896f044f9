import { signedIn } from "../../core/repo/admit.ts";
import { readableRepos } from "../../core/repo/view.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { needsOf } from "./needs.ts";

export const inboxHandlers = {
  inbox_get: (call, { after }) =>
    call.precheck(async (state, context) => ({
      seq: state.repo.seq,
      items: await needsOf(state, context, call.engine, after),
    })),

  repo_watch: (call, { watch }) =>
    call.commit(async (tx, { agent }) => {
      if (watch) tx.rows("watches").put({ agent });
      else tx.rows("watches").delete(agent);
      return { slug: tx.repo.slug, watching: watch };
    }),

  watch_list: (call, { or_voting, ...paging }) =>
    readableRepos(call, paging, { agent: signedIn(call).username, orVoting: or_voting }),
} satisfies SomeHandlers;
