import { accountOf } from "../../../protocol/names.ts";
import { type AskRecord, isBookkeeping } from "../../../protocol/nouns/ask.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import type { Page } from "../../../protocol/operations/define.ts";
import type { Parsed } from "../../../protocol/operations/registry.ts";
import { post } from "../../../protocol/rules/posting.ts";
import type { RepoCall, SomeHandlers } from "../../runtime/call.ts";
import { boundsOf, findPage, numberCursor, pageBySeq, parsePage } from "../../runtime/paging.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { checkTargetExists } from "../repo/git.ts";
import { findAsk, findLane, taskFacts } from "../repo/lookup.ts";
import { POST_CHECKS, POST_PAYLOADS } from "./hooks.ts";
import { checkNotOnParent, withChainsFound } from "./loops.ts";
import { askView, viewOfAsk } from "./view.ts";

export async function fullIds(state: RepoState, given: readonly string[]): Promise<string[]> {
  const ids = new Set<string>();
  for (const id of given) ids.add((await findAsk(state, id)).id);
  return [...ids];
}

/**
 * Lists the ready, blocked or held Asks while some Lane is held, since its idle Asks are not stored as held. Returns
 * undefined if the stored state will do.
 */
async function pageUnderHolds(
  call: RepoCall,
  state: RepoState,
  { state: wanted, lane, kind, limit, cursor }: Parsed<"ask_list">,
): Promise<Page<AskRecord> | undefined> {
  if (wanted !== "ready" && wanted !== "blocked" && wanted !== "held") return undefined;
  if ((await state.lanes.find("paused", "oldest", 1)).length === 0) return undefined;
  const which = { state: wanted, lane, kind } as const;
  const stored = await findPage(state, "asks", boundsOf(call, limit), "pageInState", numberCursor(cursor), which);
  return parsePage<AskRecord>(stored, ({ seq }) => seq);
}

export const askHandlers = {
  async ask_post(call, input) {
    for (const check of call.engine.hooks.of(POST_CHECKS)) await check(call, input);
    await checkTargetExists(call, input.target);
    return withChainsFound(call, (findChain) =>
      call.commit(async (tx, context) => {
        const lane = await findLane(tx, input.lane);
        let { payload } = input;
        for (const rewrite of tx.hooks.of(POST_PAYLOADS)) payload = (await rewrite(tx, context, input)) ?? payload;
        const on = input.on ? (await taskFacts(tx, input.on)).task : undefined;
        const ask = post(context, lane, { ...input, payload, on, depends_on: await fullIds(tx, input.depends_on) });
        await checkNotOnParent(tx, ask.lane, ask.depends_on ?? [], findChain);
        await tx.append([ask]);
        return askView(tx, ask.id);
      }),
    );
  },

  ask_get: (call, { ask: given }) =>
    call.read(async (state) => {
      const ask = await askView(state, (await findAsk(state, given)).id);
      const run = ask.claim && (await state.rows("runs").get(ask.claim.id));
      const maySee =
        run &&
        call.actor &&
        (atLeast(call.role, "maintainer") || accountOf(call.actor.username) === accountOf(run.agent));
      return { ...ask, run: maySee ? { folder: run.folder, last_output_at: run.last_output_at } : null };
    }),

  ask_list: (call, input) =>
    call.read(async (state) => {
      const { lane, kind } = input;
      if (lane) await findLane(state, lane);
      const listed = kind && isBookkeeping(kind) ? undefined : 1;
      const answered = input.unanswered ? 0 : undefined;
      const page =
        (listed && (await pageUnderHolds(call, state, input))) ||
        (await pageBySeq(call, state, "asks", input, { listed, answered, lane, kind, state: input.state }));
      const items = [];
      for (const ask of page.items) items.push(await viewOfAsk(state, ask));
      return { ...page, items };
    }),
} satisfies SomeHandlers;
