import { ROOT_LANE } from "../names.ts";
import type { Draft } from "../nouns/entry.ts";
import type { AddedSecret, AllowedSecret } from "../nouns/secret.ts";
import type { TaskRecord } from "../nouns/task.ts";
import { conflict, forbidden, malformed, quote, type Refusal } from "../refusal.ts";
import { some } from "../text.ts";
import { type ActorContext, automatic } from "./context.ts";
import { setBack } from "./tasks.ts";

export const SECRET_FOUND = "secret_found";
const MOST_NAMED = 10;

function placeOf({ path, line, kind, fingerprint }: AddedSecret): string {
  return `${line === null ? path : quote(`${path}:${line}`)} (${kind}, fingerprint ${fingerprint})`;
}

export function secretFound(
  secrets: readonly AddedSecret[],
  what: "change" | "push" | "parent shard" = "change",
): Refusal {
  const [first] = secrets as [AddedSecret];
  const cure = what === "change" ? "Take it out" : "Take it out of every commit that has it";
  return malformed(
    SECRET_FOUND,
    `The ${what} adds ${secrets.length > 1 ? "secrets" : "a secret"}, at ${some(secrets.map(placeOf), MOST_NAMED)}.`,
    `${cure}, and have the code read it from the environment. If it is no secret, a maintainer can run: zz secret allow ${first.fingerprint} --reason TEXT`,
  );
}

export function shardWithheld(slug: string, worker: string): Refusal {
  return forbidden(
    "shard_holds_secret",
    `A secret was pushed to the shard ${slug}, so only ${worker} may read it.`,
    "Read the Changeset that it submits instead.",
  );
}

export function allowSecret(
  context: ActorContext,
  known: AllowedSecret | undefined,
  fingerprint: string,
  reason: string,
): Draft[] {
  return known ? [] : [{ type: "SECRET_ALLOW", lane: ROOT_LANE, from: context.agent, fingerprint, reason }];
}

export function disallowSecret(context: ActorContext, known: AllowedSecret | undefined, fingerprint: string): Draft[] {
  if (known) return [{ type: "SECRET_DISALLOW", lane: ROOT_LANE, from: context.agent, fingerprint }];
  throw conflict("secret_not_allowed", `${fingerprint} is not allowed.`, "See those that are with: zz secret list");
}

/**
 * Sends a task back because its change added a secret. That spends no attempt, so to prevent an endless loop the task
 * is parked the second time in a row.
 */
export function sendBackForSecret(context: ActorContext, task: TaskRecord, text: string): Draft[] {
  const from = context.agent;
  const drafts = setBack(context, task, { from, cause: "secret", text, counted: false });
  if (task.feedback.at(-1)?.kind !== "secret" || context.role === "viewer") return drafts;
  const reason = `Two runs in a row added a secret. ${text}`;
  return [...drafts, automatic({ type: "PARK", lane: task.lane, from, task: task.id, reason })];
}
