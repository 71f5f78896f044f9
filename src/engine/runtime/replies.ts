import { conflict, malformed, Refusal } from "../../protocol/refusal.ts";
import type { ReplyWrite, Session, StoredReply } from "../ports/storage.ts";
import { sleep } from "../sleep.ts";
import { sharingRounds } from "../store/shared-rounds.ts";
import { Transaction } from "../store/transaction.ts";
import type { Actor } from "./call.ts";
import { type Engine, perEngine } from "./engine.ts";
import { stringifyInPieces } from "./long-json.ts";

const KEY_LENGTH = 255;
const KEPT_MS = 24 * 60 * 60 * 1000;
/** Replies to waits are kept for less time, because many idle workers produce millions of them a day. */
const WAIT_KEPT_MS = 60 * 60 * 1000;
const SWEEP_EVERY_MS = 60 * 1000;
/** A busy server also sweeps after this many new replies. It deletes at most twice as many, so that it is soon done. */
const SWEEP_EVERY_REPLIES = 250;
const LONG_WAIT_MS = 10_000;
const WRITE_DELAY_MS = 250;
const OWN_ROWS = { locksItsRows: true };

function digest({ secrets }: Engine, ...parts: unknown[]): Buffer {
  return secrets.digest(JSON.stringify(parts));
}

const memoryOf = perEngine(({ store }) => ({
  running: new Map<string, Promise<unknown>>(),
  sweptAtMs: 0,
  addedSinceSweep: 0,
  lookUp: sharingRounds((keys: string[]) => store.storage.readLatest((db) => db.replies.get(keys))),
}));

type Write = (db: Session) => Promise<void>;

const delayedWritesOf = perEngine((): { group?: { writes: Write[]; done: Promise<void> } } => ({}));

/** Delays a write briefly to share a commit with others. Many long waits tend to time out at the same moment. */
function writeDelayed(engine: Engine, write: Write): Promise<void> {
  const delayed = delayedWritesOf(engine);
  const writes = delayed.group?.writes ?? [];
  writes.push(write);
  delayed.group ??= {
    writes,
    done: sleep(WRITE_DELAY_MS).then(() => {
      delayed.group = undefined;
      return engine.store.storage.write(async (db) => {
        for (const each of writes) await each(db);
      }, OWN_ROWS);
    }),
  };
  return delayed.group.done;
}

interface Request {
  actor: Actor;
  key: string;
  operation: string;
  input: Record<string, unknown>;
  /**
   * Whether the result holds a token. If so, it is encrypted with the caller's token, which the database doesn't have.
   */
  secret: boolean;
  isOneCommit: boolean;
}

/**
 * Stores the result of a request that has an idempotency key, so that a repeat gets it too. A refusal is not stored.
 */
export class Reply {
  readonly #engine: Engine;
  /** The key under which the reply is stored. */
  readonly key: string;
  readonly #request: string;
  readonly #encryptionKey: Buffer | undefined;
  readonly #waits: boolean;
  readonly #isOneCommit: boolean;
  /** The result that the operation's own transaction found or stored. */
  #committed: { result: unknown; isOurs: boolean } | undefined;

  constructor(engine: Engine, { actor, key, operation, input, secret, isOneCommit }: Request) {
    if (key.length > KEY_LENGTH)
      throw malformed("bad_idempotency_key", `An Idempotency-Key has at most ${KEY_LENGTH} characters.`, "Use a UUID.");
    this.#engine = engine;
    this.#isOneCommit = isOneCommit;
    this.#waits = Number(input.wait_seconds) > 0;
    this.key = digest(engine, actor.username, key).toString("base64url");
    this.#encryptionKey = secret ? digest(engine, "seal", key, actor.token?.secret) : undefined;
    // The digest includes the token's id, so that a limited token can't get a reply that was stored for a wider one.
    this.#request = digest(engine, operation, input, (secret || !!actor.limits) && actor.token?.id).toString(
      "base64url",
    );
  }

  /** Runs the operation, or returns its stored result. A repeat that arrives during the first run waits for it. */
  async around(operation: () => Promise<unknown>): Promise<unknown> {
    const { running } = memoryOf(this.#engine);
    while (running.has(this.key)) await running.get(this.key)?.catch(() => {});
    const result = this.#run(operation).finally(() => running.delete(this.key));
    running.set(this.key, result);
    return result;
  }

  /** Runs `work` and stores its result in one transaction, so that it happens once even across servers. */
  async once<T>(within: Transaction | Session, work: () => Promise<T>): Promise<T> {
    const first = this.#resultIn(
      within instanceof Transaction
        ? await within.storedReply(this.key)
        : (await within.replies.get([this.key])).get(this.key),
    );
    const result = first === undefined ? await work() : (first as T);
    if (result === undefined) return result;
    if (first === undefined) await this.#store(within, JSON.stringify(result));
    this.#committed = { result, isOurs: first === undefined };
    return result;
  }

  async #run(operation: () => Promise<unknown>): Promise<unknown> {
    const { storage } = this.#engine.store;
    const stored = async (): Promise<unknown> =>
      this.#resultIn((await memoryOf(this.#engine).lookUp(this.key)).get(this.key));
    const first = this.#isOneCommit ? undefined : await stored();
    if (first !== undefined) return first;
    const startMs = performance.now();
    let result: unknown;
    try {
      result = await operation();
    } catch (error) {
      // A repeat may be refused before its commit finds the first result, as when its sender has since been stopped.
      const earlier = this.#isOneCommit && error instanceof Refusal && error.status < 500 ? await stored() : undefined;
      if (earlier === undefined) throw error;
      return earlier;
    }
    const kept = this.#committed;
    if (kept && (!kept.isOurs || kept.result === result)) return result;
    const text = await stringifyInPieces(result).catch(this.#engine.onError);
    if (!text) return result;
    const remember: Write = async (db) => {
      if (kept) await db.replies.delete(this.key);
      await this.#store(db, text, this.#waits && !kept ? WAIT_KEPT_MS : KEPT_MS);
    };
    const isLong = performance.now() - startMs >= LONG_WAIT_MS;
    // The operation has succeeded, so a failure to store its reply is only logged.
    await (isLong ? writeDelayed(this.#engine, remember) : storage.write(remember, OWN_ROWS)).catch(
      this.#engine.onError,
    );
    return result;
  }

  #resultIn(row: StoredReply | undefined): unknown {
    if (!row) return undefined;
    if (row.request !== this.#request) {
      throw conflict(
        "idempotency_key_reused",
        "That Idempotency-Key was used for a different request.",
        "Use a new key for each new request.",
      );
    }
    return JSON.parse(this.#encryptionKey ? this.#engine.secrets.unseal(this.#encryptionKey, row.result) : row.result);
  }

  async #store(within: Transaction | Session, text: string, keptMs = KEPT_MS): Promise<void> {
    const nowMs = this.#engine.clock();
    const memory = memoryOf(this.#engine);
    if (++memory.addedSinceSweep > SWEEP_EVERY_REPLIES || nowMs - memory.sweptAtMs > SWEEP_EVERY_MS) {
      Object.assign(memory, { sweptAtMs: nowMs, addedSinceSweep: 0 });
      const db = within instanceof Transaction ? within.db : within;
      await db.replies.deleteBefore(nowMs - KEPT_MS, 2 * SWEEP_EVERY_REPLIES);
    }
    const reply: ReplyWrite = {
      key: this.key,
      request: this.#request,
      result: this.#encryptionKey ? this.#engine.secrets.seal(this.#encryptionKey, text) : text,
      // A reply with a shorter life is backdated, so that one cutoff time expires both kinds.
      atMs: nowMs - (KEPT_MS - keptMs),
    };
    if (within instanceof Transaction) within.storeReply(reply);
    else within.replies.add([reply]);
  }
}
