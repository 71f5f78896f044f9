import { hash } from "node:crypto";
import { type Callee, callsTo } from "../../adapters/calls.ts";
import { messageOf, overPlatformLimit } from "../../adapters/cloudflare/platform-limits.ts";
import { type GitServiceCalls, repoIdOf } from "../../adapters/git-service/calls.ts";
import type { Sessions } from "../../directory/sessions.ts";
import type { Bearer } from "../../engine/ports/directory.ts";
import type { Actor, Caller } from "../../engine/runtime/call.ts";
import { type Refusal, unavailable } from "../../protocol/refusal.ts";
import { bearing, type CatalogCalls, INTERNAL, keyFor, type OperatorCalls, type ServiceCalls } from "../internal.ts";
import type { Env, Fetcher, Settings } from "./env.ts";

// How the Worker and the objects call each other, and the git service.

/** Only the path of these addresses means anything. */
export const INSIDE = "http://zz.invalid";

/** What the Worker has just read in D1, in one snapshot. It saves the repo's object from asking again. */
export interface Pass {
  /** The directory's. */
  version: string;
  secret: string;
  bearer: Bearer;
}

/** One operation. Its input and its result are JSON, which may hold any key and is quickest as it is. */
export interface Invocation {
  operation: string;
  input: Buffer;
  caller: Omit<Caller, "signal">;
  pass?: Pass;
  /** Set for a call that may wait, so that `cancel` can end it. */
  id?: string;
}

interface EngineCalls {
  /** An object doesn't always hear that its caller has gone. */
  cancel(id: string): Promise<void>;
}

export interface RepoCalls extends EngineCalls, CatalogCalls {
  /** If `slug` is given and is no longer this repo's, it does nothing, and returns null. */
  invoke(invocation: Invocation, slug?: string): Promise<Buffer | null>;
  admitGit(pass: Pass | undefined, ...args: Parameters<ServiceCalls["admitGit"]>): ReturnType<ServiceCalls["admitGit"]>;
  decidePush(
    pass: Pass | undefined,
    ...args: Parameters<ServiceCalls["decidePush"]>
  ): ReturnType<ServiceCalls["decidePush"]>;
  receive(message: string, input: unknown): Promise<unknown>;
  /** Ends the waits and streams of tokens that have been revoked. */
  checkTokens(): Promise<void>;
  rebuildCopies(): Promise<void>;
}

export interface DirectoryCalls extends EngineCalls, OperatorCalls, Omit<Sessions, "whileSignedIn"> {
  /** Resolves once D1 has this version's tables. */
  ready(): Promise<void>;
  invoke(invocation: Invocation): Promise<Buffer>;
  ensureAgent(username: string): Promise<void>;
  whileSignedIn(actor: Actor, id: string): Promise<void>;
}

export function objectUnavailable(what: string, cause: unknown): Refusal {
  return (
    overPlatformLimit(cause) ??
    unavailable(
      "outcome_unknown",
      `The Durable Object of ${what} did not answer, so a write may or may not have happened: ${messageOf(cause)}`,
      "Repeat the request with the same Idempotency-Key, or look at the result before you try again.",
    )
  );
}

/** A stub serves only the request in which it was made, and no call after one that has failed. */
function objectAt(what: string, stub: () => Fetcher, path = ""): Callee {
  return {
    post: (body) => stub().fetch(`${INSIDE}/${path}`, { method: "POST", body }),
    unanswered: (cause) => objectUnavailable(what, cause),
  };
}

export function repoObject({ REPOS }: Env, repoId: string): RepoCalls {
  return callsTo(objectAt("the repo", () => REPOS.getByName(repoId), repoId));
}

export function directoryObject({ DIRECTORY }: Env): DirectoryCalls {
  return callsTo(objectAt("the directory", () => DIRECTORY.getByName("directory")));
}

export function gitServiceUnavailable(cause: unknown): Refusal {
  return (
    overPlatformLimit(cause) ??
    unavailable(
      "git_service_unavailable",
      `The git service did not answer: ${messageOf(cause)}`,
      "Nothing was lost. Try again in a moment.",
    )
  );
}

export type GitServiceFetch = (
  repoId: string,
  path: string,
  init: RequestInit & { headers?: Record<string, string> },
) => Promise<Response>;

/** Any instance can serve any repo. A repo keeps to one, whose cache then has it. */
export function gitServiceFetch(env: Env, { secret, gitServices }: Settings): GitServiceFetch {
  const key = bearing(keyFor("git service", secret));
  return (repoId, path, init) => {
    const service =
      env.GIT_SERVICE ??
      env.GIT_CONTAINERS.getByName(String(hash("sha256", repoId, "buffer").readUInt32BE() % gitServices));
    return service.fetch(INSIDE + path, { ...init, headers: { ...init.headers, ...key } });
  };
}

export function gitService(env: Env, settings: Settings): GitServiceCalls {
  const send = gitServiceFetch(env, settings);
  return callsTo({
    post: (body, [folder]) => send(repoIdOf(folder as string), INTERNAL.gitCalls, { method: "POST", body }),
    unanswered: gitServiceUnavailable,
  });
}
