import { accountOf } from "../../../protocol/names.ts";
import { atLeast } from "../../../protocol/nouns/role.ts";
import type { Page } from "../../../protocol/operations/define.ts";
import type { Output } from "../../../protocol/operations/registry.ts";
import { heldClaim } from "../../../protocol/rules/claims.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import { requireRole } from "../../../protocol/rules/context.ts";
import { timeOf } from "../../../protocol/text.ts";
import type { PageBounds } from "../../ports/storage.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { boundsOf, findPage, numberCursor, pageFrom, parsePage } from "../../runtime/paging.ts";
import { waitFor } from "../../runtime/waiting.ts";
import type { RunOutput } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { findAsk } from "../repo/lookup.ts";

const SCANNED_AT_ONCE = 200;

/** Yields the output about a subject after a position, reading a page at a time. */
async function* outputAfter(
  state: RepoState,
  subject: string,
  position: number,
  bounds: PageBounds,
): AsyncGenerator<RunOutput> {
  for (let cursor: string | null = String(position); cursor !== null; ) {
    const page: Page<RunOutput> = await outputPage(state, subject, Number(cursor), bounds);
    yield* page.items;
    cursor = page.next_cursor;
  }
}

async function outputPage(
  state: RepoState,
  subject: string,
  after: number,
  bounds: PageBounds,
): Promise<Page<RunOutput>> {
  return parsePage<RunOutput>(
    await findPage(state, "output", bounds, "after", subject, after),
    ({ position }) => position,
  );
}

/** Output can hold secrets from the worker's machine, so only maintainers and the worker's own account read it. */
async function readableOutput(
  state: RepoState,
  context: ActorContext,
  subject: string,
  after: number,
  bounds: PageBounds,
): Promise<Page<RunOutput>> {
  if (atLeast(context.role, "maintainer")) return outputPage(state, subject, after, bounds);
  const isOwn = (chunk: RunOutput): boolean => accountOf(chunk.agent) === accountOf(context.agent);
  const scan = { ...bounds, limit: SCANNED_AT_ONCE };
  const own: RunOutput[] = [];
  let bytes = 0;
  for await (const chunk of outputAfter(state, subject, after, scan)) {
    if (!isOwn(chunk)) continue;
    bytes += Buffer.byteLength(JSON.stringify(chunk));
    if (own.push(chunk) > bounds.limit || (bytes > bounds.bytes && own.length > 1)) break;
  }
  if (own.length > 0) return pageFrom(own, bounds, ({ position }) => position);

  let hasOthers = false;
  for await (const chunk of outputAfter(state, subject, 0, scan)) {
    if (isOwn(chunk)) return { items: [], next_cursor: null };
    hasOthers = true;
  }
  if (hasOthers) requireRole(context, "maintainer", "Reading someone else's runs");
  return { items: [], next_cursor: null };
}

export const logHandlers = {
  ask_log_append: (call, { ask: given, claim, text, folder }) =>
    call.commit(async (tx, context) => {
      const ask = await findAsk(tx, given);
      const run = await tx.rows("runs").get(claim);
      // A run's last output may arrive just after its claim has ended.
      if (run?.agent !== context.agent || run.ask !== ask.id) heldClaim(context, ask, claim);
      const at = timeOf(context.nowMs);
      const bytes = (run?.bytes ?? 0) + Buffer.byteLength(text);
      tx.rows("runs").put({
        claim,
        ask: ask.id,
        agent: context.agent,
        folder: folder ?? run?.folder ?? null,
        bytes,
        last_output_at: at,
      });
      if (text === "") return { bytes };

      const output = tx.rows("output");
      const subject = ask.task ?? ask.id;
      const [last] = await output.find("newest", subject);
      output.put({
        subject,
        position: (last?.position ?? 0) + 1,
        ask: ask.id,
        claim,
        agent: context.agent,
        at,
        text,
        end_bytes: bytes,
      });
      // The end of a run's output says why it failed, so the size limit drops the oldest output.
      for (const { position } of await output.find("endingBy", claim, bytes - call.engine.limits.log_bytes)) {
        output.delete(`${subject} ${position}`);
      }
      tx.topics.add("logs");
      return { bytes };
    }),

  ask_log(call, { ask: given, after, cursor, limit, wait_seconds }) {
    const look = (): Promise<Output<"ask_log">> =>
      call.precheck(async (state, context) => {
        const ask = await findAsk(state, given);
        const from = numberCursor(cursor, after);
        const page = await readableOutput(state, context, ask.task ?? ask.id, from, boundsOf(call, limit));
        return { ...page, items: page.items.map(({ subject: _subject, end_bytes: _end, ...chunk }) => chunk) };
      });
    return waitFor(call, "logs", wait_seconds, look, ({ items }) => items.length > 0);
  },
} satisfies SomeHandlers;
