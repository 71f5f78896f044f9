import { hash, randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { forwarding } from "../../adapters/calls.ts";
import { openD1 } from "../../adapters/cloudflare/d1.ts";
import { r2Bucket, r2Failed } from "../../adapters/cloudflare/r2.ts";
import { SqlStorage } from "../../adapters/sql/storage.ts";
import { agentOf, holderOf } from "../../directory/actors.ts";
import type { Sessions } from "../../directory/sessions.ts";
import { usableToken } from "../../engine/core/repo/tokens.ts";
import type { Storage } from "../../engine/ports/storage.ts";
import type { Actor, Caller } from "../../engine/runtime/call.ts";
import type { Limits } from "../../protocol/limits.ts";
import { Slug } from "../../protocol/names.ts";
import { isOperationName, operations } from "../../protocol/operations/registry.ts";
import type { Backend } from "../backend.ts";
import { cancelling } from "./cancellations.ts";
import type { Env } from "./env.ts";
import {
  type DirectoryCalls,
  directoryObject,
  type Invocation,
  type Pass,
  type RepoCalls,
  repoObject,
} from "./objects.ts";

const REMEMBERED = 10_000;
/** An object that never has a repo. It refuses a call for one that doesn't exist just as any engine would. */
export const NO_REPO = "repo-none";
/** These run in the object that the new repo will have. */
const MAKE_A_REPO = ["repo_create", "repo_restore", "repo_restore_preview"];

/** A repeated request gets the same id, and so reaches the object that has its reply. */
function newRepoId({ operation, input, caller: { actor, idempotencyKey } }: Invocation): string {
  const request = JSON.stringify([actor?.username, idempotencyKey ?? randomUUID(), operation, input.toString()]);
  return `repo-${hash("sha256", request).slice(0, 24)}`;
}

/** Checks tokens in D1, and takes each call to its object. What it remembers only saves queries. */
export class Router implements Backend {
  readonly limits: Limits;
  readonly sessions: Sessions;
  readonly directory: DirectoryCalls;
  readonly #env: Env;
  readonly #d1: Storage;
  readonly #passes = new WeakMap<object, Pass>();
  /** By slugs in lower case. A repo's object says if one is out of date. */
  readonly #repoIds = new LRUCache<string, string>({ max: REMEMBERED });
  /** For each managed agent, a version of the directory that has it. */
  readonly #agents = new LRUCache<string, string>({ max: REMEMBERED });

  constructor(env: Env, limits: Limits) {
    this.limits = limits;
    this.#env = env;
    this.#d1 = new SqlStorage(openD1(env.DATABASE, r2Bucket(env.BUCKET)));
    const directory = directoryObject(env);
    this.directory = directory;
    this.sessions = forwarding((name, args) => {
      if (name !== "whileSignedIn") return Reflect.get(directory, name)(...args);
      const [actor, signal] = args as Parameters<Sessions["whileSignedIn"]>;
      return cancelling(directory, signal, (id) => directory.whileSignedIn(actor, id));
    });
  }

  async authenticate(secret: string): Promise<Actor> {
    const [{ directory: version }, found] = await this.#d1.read((db) =>
      Promise.all([db.repos.versions([]), db.tokens.withSecret(secret)]),
    );
    const bearer = usableToken({ clock: Date.now }, found);
    const actor = holderOf(bearer, secret);
    if (actor.token) this.#passes.set(actor.token, { version, secret, bearer });
    return actor;
  }

  /** For an actor that `authenticate` or `actAs` has returned. */
  passOf(actor: Actor | null): Pass | undefined {
    return actor?.token && this.#passes.get(actor.token);
  }

  async actAs(actor: Actor, name: string): Promise<Actor> {
    const agent = agentOf(actor, name);
    const version = this.passOf(actor)?.version;
    if (agent === actor || (version && this.#agents.get(agent.username) === version)) return agent;
    if (await this.#d1.read((db) => db.accounts.find(agent.username))) this.#agents.set(agent.username, version);
    else await this.directory.ensureAgent(agent.username);
    return agent;
  }

  /** The id of the repo that has a slug now, or whose shard has. */
  async lookUp(given: unknown): Promise<string | undefined> {
    const slug = Slug.safeParse(given).data?.toLowerCase();
    const id = slug && (await this.#d1.read((db) => db.repos.withSlug(slug)))?.repo.id;
    if (slug) this.#repoIds.set(slug, id);
    return id;
  }

  repo(id: string | undefined): RepoCalls {
    return repoObject(this.#env, id ?? NO_REPO);
  }

  async invoke(operation: string, input: unknown, { signal, ...caller }: Caller): Promise<unknown> {
    const invocation: Invocation = {
      operation,
      input: Buffer.from(JSON.stringify(input ?? null)),
      caller,
      pass: this.passOf(caller.actor),
    };
    const { repo, wait_seconds } = (input ?? {}) as Record<string, unknown>;
    const mayWait = Number(wait_seconds) > 0 || operation === "queue_drain";
    function run<T>(object: RepoCalls | DirectoryCalls, call: (invocation: Invocation) => Promise<T>): Promise<T> {
      return signal && mayWait ? cancelling(object, signal, (id) => call({ ...invocation, id })) : call(invocation);
    }
    const inRepo = (id: string | undefined, slug?: string): Promise<Buffer | null> =>
      run(this.repo(id), (sent) => this.repo(id).invoke(sent, slug));

    let result: Buffer | null;
    if (MAKE_A_REPO.includes(operation) && caller.actor) result = await inRepo(newRepoId(invocation));
    else if (typeof repo === "string" && isOperationName(operation) && "repo" in operations[operation].input.shape) {
      const slug = repo.toLowerCase();
      const known = this.#repoIds.get(slug);
      // If the repo is gone, its object may still have the reply to a request that is being repeated.
      result = (known && (await inRepo(known, slug))) || (await inRepo((await this.lookUp(repo)) ?? known));
    } else result = await run(this.directory, this.directory.invoke);
    return JSON.parse(String(result));
  }

  /** It doesn't ask the git service, since a probe would then keep a container from ever sleeping. */
  async checkHealth(): Promise<void> {
    await Promise.all([this.#d1.read((db) => db.repos.versions([])), this.#env.BUCKET.head("health").catch(r2Failed)]);
  }
}
