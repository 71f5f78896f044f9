import { isShardSlug } from "../protocol/names.ts";
import type { Operation } from "../protocol/operations/define.ts";
import { operations } from "../protocol/operations/registry.ts";
import { missing } from "../protocol/refusal.ts";
import { checkIdentity, enterRepo } from "./core/repo/admit.ts";
import { checkLimitsOutsideRepo } from "./core/repo/token-limits.ts";
import type { Call, Caller, SomeHandlers } from "./runtime/call.ts";
import { Effect } from "./runtime/effect.ts";
import type { Engine } from "./runtime/engine.ts";
import { operationNamed, parseInSlices } from "./runtime/input.ts";
import { hasLongList, withListsDigested } from "./runtime/long-json.ts";
import { maskResults } from "./runtime/masking.ts";
import { overtakenByPurge, wasOvertakenByPurge } from "./runtime/purged.ts";
import { Reply } from "./runtime/replies.ts";

/** Checks a call's input and access, and runs its handler. Every interface runs operations through this function. */
export async function invoke(
  engine: Engine,
  handlers: SomeHandlers,
  requested: string,
  given: unknown,
  caller: Caller,
): Promise<unknown> {
  const name = operationNamed(requested);
  const operation: Operation = operations[name];
  const found = handlers[name] as ((call: Call, input: unknown) => Promise<unknown>) | undefined;
  if (!found) throw missing("unknown_operation", `This host does not offer ${name}.`, "Ask whoever runs it.");
  const handler = found;
  const effect = operation.writes ? new Effect() : undefined;
  const call: Call = { ...caller, engine, effect, isStoppable: operation.writes && !operation.despiteStop };
  checkIdentity(call, operation.access);
  if (!("repo" in operation.input.shape)) checkLimitsOutsideRepo(caller.actor?.limits, name, operation.access);
  const input = await maskResults(engine.secrets, name, await parseInSlices(engine, name, given));
  const { actor, idempotencyKey: key } = caller;
  const digested =
    key && hasLongList(input) ? await withListsDigested(input, (text) => engine.secrets.digest(text)) : input;
  const reply =
    operation.writes && actor && key
      ? new Reply(engine, {
          actor,
          key,
          operation: name,
          isOneCommit: !!operation.oneCommit,
          input: operation.secretInput ? { ...input, key } : digested,
          secret: !!operation.secret,
        })
      : undefined;

  async function run(): Promise<unknown> {
    if (typeof input.repo !== "string") return handler({ ...call, reply }, input);
    const access = (isShardSlug(input.repo) && operation.shardAccess) || operation.access;
    const inRepo = await enterRepo(call, {
      slug: input.repo,
      access,
      byPath: operation.byPath,
      doing: name,
      reply,
      writes: operation.writes,
      despiteStop: operation.despiteStop,
    });
    const { commit } = inRepo;
    if (effect) inRepo.commit = async (work) => effect.note(await commit(work));
    async function handle(): Promise<unknown> {
      try {
        return await handler(inRepo, input);
      } catch (error) {
        throw name !== "purge" && (await wasOvertakenByPurge(engine, inRepo.repo, error)) ? overtakenByPurge() : error;
      }
    }
    return engine.aroundOperation ? engine.aroundOperation(inRepo.repo, operation.writes, handle) : handle();
  }

  const settle = effect ? () => effect.around(call, run) : run;
  return reply ? reply.around(settle) : settle();
}
