import type { Page } from "../protocol/operations/define.ts";
import { type OperationName, type Output, operations } from "../protocol/operations/registry.ts";
import { parse } from "../protocol/parse.ts";
import { briefWithTools } from "./briefs.ts";
import {
  diffReply,
  failuresField,
  fieldReply,
  fits,
  listReply,
  objectReply,
  PAGE_ITEMS,
  PAGE_LINES,
  type Reply,
  Window,
} from "./replies.ts";
import type { Fields, Scope } from "./scope.ts";
import { LONGEST_LEASE_SECONDS, type Session } from "./session.ts";
import { withWholeFiles } from "./submit.ts";
import { settingsOf } from "./tool-sets.ts";

const LEASING: readonly OperationName[] = ["ask_claim", "ask_claim_next", "ask_renew"];
const ENDING_A_CLAIM: readonly OperationName[] = ["ask_release", "ask_answer", "ask_decompose", "changeset_submit"];

/** For operations whose result is mainly one long text, the field that holds it. */
const TEXT_FIELD: Partial<Record<OperationName, string>> = { file_read: "content", ask_brief: "text" };

export interface ToolCall {
  scope: Scope;
  session: Session;
  name: OperationName;
  /** Aborted when the client cancels the call, or leaves. */
  signal: AbortSignal;
}

function takes(name: OperationName, field: string): boolean {
  return field in operations[name].input.shape;
}

function invoke({ scope, session, name, signal }: ToolCall, input: Fields): Promise<Fields> {
  const waits = name === "queue_drain" || Number(input.wait_seconds) > 0;
  const options = { signal: waits ? AbortSignal.any([signal, session.ending]) : signal };
  return scope.client.call(name, input as never, options) as Promise<Fields>;
}

async function query(call: ToolCall, input: Fields): Promise<Fields> {
  const result = await invoke(call, input);
  if (call.name === "changeset_get") return { ...failuresField(result as Output<"changeset_get">), ...result };
  if (call.name !== "ask_brief") return result;
  return briefWithTools(call.scope, input.repo as string, result as Output<"ask_brief">);
}

async function lease(call: ToolCall, input: Fields): Promise<Fields> {
  const { scope, session, name, signal } = call;
  const { client } = scope;
  const asked = input.ttl_seconds ?? session.leaseSeconds;
  const ttl_seconds = typeof asked === "number" ? Math.min(asked, LONGEST_LEASE_SECONDS) : asked;
  const result = await invoke(call, { ...input, ttl_seconds });
  const repo = input.repo as string;
  const { ask, claim } =
    name === "ask_renew"
      ? { ask: await client.call("ask_get", { repo, ask: input.ask as string }), claim: result as Output<"ask_renew"> }
      : (result as Output<"ask_claim_next">);
  if (!ask || !claim) return result;
  if (signal.aborted && name !== "ask_renew") {
    // The call was cancelled, so the client will never learn of this claim.
    await client.call("ask_release", { repo, ask: ask.id, claim: claim.id, reason: "The call was cancelled." });
    throw signal.reason;
  }
  session.leases.keep(client, repo, ask.id, claim, ttl_seconds as number);
  return result;
}

/**
 * Looks up the known failures of a change that was just submitted. The submission has succeeded, so errors are ignored.
 */
function failuresOfSubmitted({ scope }: ToolCall, input: Fields, result: Fields): Promise<Fields> {
  const wanted = { repo: input.repo as string, changeset: result.id as string, analyse: false };
  return scope.client.call("changeset_get", wanted).then(failuresField, () => ({}));
}

async function write(call: ToolCall, given: Fields): Promise<Reply> {
  const { scope, session, name } = call;
  const input = name === "changeset_submit" ? await withWholeFiles(scope, given) : given;
  const claim = takes(name, "claim") ? session.leases.claimOn(input.repo, input.ask) : undefined;
  const fenced = claim ? { claim, ...input } : input;
  const result = await (LEASING.includes(name) ? lease(call, fenced) : invoke(call, fenced));
  if (claim && ENDING_A_CLAIM.includes(name)) session.leases.forget(claim);
  const custom = settingsOf(name).reply?.(result, input);
  if (custom) return custom;
  // The agent may have named whole folders, so list the files that were sent.
  const sent = given.checkout ? { files: (input.files as Fields[]).map(({ path }) => path) } : {};
  const failures = name === "changeset_submit" ? await failuresOfSubmitted(call, input, result) : {};
  return objectReply({ ...result, ...failures, ...sent }, { repeatable: false });
}

/** Only the server can create a cursor, so a page that is too long is requested again with half the limit. */
async function list(call: ToolCall, input: Fields): Promise<Reply> {
  const page = (await invoke(call, input)) as Fields & Page<unknown>;
  const reply = listReply(page);
  if (fits(reply)) return reply;
  if (page.items.length <= 1) return objectReply(page, { repeatable: true });
  return list(call, { ...input, limit: Math.floor(page.items.length / 2) });
}

async function read(call: ToolCall, given: Fields): Promise<Reply> {
  const { name } = call;
  if (name === "changeset_diff") {
    const page = await invoke(call, { max_lines: PAGE_LINES, ...given });
    return diffReply(page as Output<"changeset_diff">, Number(given.offset ?? 0));
  }
  const { field, start } = parse(Window, given, "The input", "Use field and start as left_out gave them.");
  const { field: _field, start: _start, ...rest } = given;
  const isList = takes(name, "cursor");
  const input = isList ? { limit: PAGE_ITEMS, ...rest } : rest;
  if (field !== undefined) return fieldReply(await query(call, input), field, start);
  if (isList) return list(call, input);
  const result = await query(call, input);
  const custom = settingsOf(name).reply?.(result, input, start);
  if (custom) return custom;
  const textField = TEXT_FIELD[name];
  if (!textField) return objectReply(result, { repeatable: true });
  // Leave out `task`, since a brief's text already includes it.
  const { [textField]: _text, task: _task, ...beside } = result;
  return fieldReply(result, textField, start, objectReply(beside, { repeatable: true }).json);
}

/** Runs one tool. A refusal is thrown. */
export function callTool(call: ToolCall, given: Fields): Promise<Reply> {
  const { scope, name } = call;
  const input = { ...given };
  if (scope.repo && takes(name, "repo")) input.repo ??= scope.repo;
  const { defaultsToLane } = settingsOf(name);
  if (scope.lane && (defaultsToLane === true || defaultsToLane?.(input))) input.lane ??= scope.lane;
  return operations[name].writes ? write(call, input) : read(call, input);
}
