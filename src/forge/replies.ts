import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { conflict, malformed } from "../protocol/refusal.ts";
import { runAhead, type Sql } from "../store/database.ts";
import type { Actor } from "./call.ts";
import { type Core, perCore } from "./core.ts";

const KEY_LENGTH = 255;
const KEPT_MS = 24 * 60 * 60 * 1000;
/** An idle swarm ends millions of waits a day. */
const WAIT_KEPT_MS = 60 * 60 * 1000;
const SWEEP_EVERY_MS = 60 * 1000;
const LONG_WAIT_MS = 10_000;
const GATHER_MS = 250;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const OWN_ROWS = { locksItsRows: true };

function digest(...parts: unknown[]): Buffer {
  return hash("sha256", JSON.stringify(parts), "buffer");
}

function seal(key: Buffer, text: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", key, nonce);
  const sealed = Buffer.concat([cipher.update(text), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), sealed]).toString("base64");
}

function unseal(key: Buffer, text: string): string {
  const bytes = Buffer.from(text, "base64");
  const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, NONCE_BYTES));
  decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
  return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
}

const memoryOf = perCore(() => ({ running: new Map<string, Promise<unknown>>(), sweptAtMs: 0 }));

type Write = (sql: Sql) => Promise<void>;

const gatheringOf = perCore((): { group?: { writes: Write[]; done: Promise<void> } } => ({}));

/** Whoever has waited long can wait a moment more, so that a crowd whose waits end together costs one commit. */
function writeWithOthers(core: Core, write: Write): Promise<void> {
  const gathering = gatheringOf(core);
  const writes = gathering.group?.writes ?? [];
  writes.push(write);
  gathering.group ??= {
    writes,
    done: sleep(GATHER_MS).then(() => {
      gathering.group = undefined;
      return core.store.database.write(async (sql) => {
        for (const each of writes) await each(sql);
      }, OWN_ROWS);
    }),
  };
  return gathering.group.done;
}

interface Request {
  actor: Actor;
  key: string;
  operation: string;
  input: Record<string, unknown>;
  /** The result holds a token. It is sealed with the caller's own, which the database lacks. */
  secret: boolean;
}

/** The result of a request that has an idempotency key. A repeat gets the first result; a refusal is not kept. */
export class Reply {
  readonly #core: Core;
  readonly #key: string;
  readonly #request: string;
  readonly #seal: Buffer | undefined;
  readonly #waits: boolean;
  /** What the operation's own transaction found, or stored. */
  #kept: { result: unknown; isOurs: boolean } | undefined;

  constructor(core: Core, { actor, key, operation, input, secret }: Request) {
    if (key.length > KEY_LENGTH)
      throw malformed("bad_idempotency_key", `An Idempotency-Key has at most ${KEY_LENGTH} characters.`, "Use a UUID.");
    this.#core = core;
    this.#waits = Number(input.wait_seconds) > 0;
    this.#key = digest(actor.username, key).toString("base64url");
    this.#seal = secret ? digest("seal", key, actor.token?.secret) : undefined;
    this.#request = digest(operation, input, secret && actor.token?.id).toString("base64url");
  }

  /** Runs the operation, unless it has been run. A repeat that overtakes the first waits for it. */
  async around(operation: () => Promise<unknown>): Promise<unknown> {
    const { running } = memoryOf(this.#core);
    while (running.has(this.#key)) await running.get(this.#key)?.catch(() => {});
    const result = this.#run(operation).finally(() => running.delete(this.#key));
    running.set(this.#key, result);
    return result;
  }

  /** Runs `work` and stores its result in one transaction, so that it happens once even across servers. */
  async once<T>(sql: Sql, work: () => Promise<T>): Promise<T> {
    const first = await this.#find(sql);
    const result = first === undefined ? await work() : (first as T);
    if (result === undefined) return result;
    if (first === undefined) await this.#store(sql, result);
    this.#kept = { result, isOurs: first === undefined };
    return result;
  }

  async #run(operation: () => Promise<unknown>): Promise<unknown> {
    const { database } = this.#core.store;
    const first = await database.read((sql) => this.#find(sql));
    if (first !== undefined) return first;
    const startMs = performance.now();
    const result = await operation();
    const kept = this.#kept;
    if (kept && (!kept.isOurs || kept.result === result)) return result;
    const remember: Write = async (sql) => {
      if (kept) await sql.run("DELETE FROM replies WHERE key = ?", this.#key);
      await this.#store(sql, result, this.#waits && !kept ? WAIT_KEPT_MS : KEPT_MS);
    };
    const isLong = performance.now() - startMs >= LONG_WAIT_MS;
    // The operation is done, so failing to remember that must not read as its failure.
    await (isLong ? writeWithOthers(this.#core, remember) : database.write(remember, OWN_ROWS)).catch(
      this.#core.onError,
    );
    return result;
  }

  async #find(sql: Sql): Promise<unknown> {
    const row = await sql.get<{ request: string; result: string }>(
      "SELECT request, result FROM replies WHERE key = ?",
      this.#key,
    );
    if (!row) return undefined;
    if (row.request !== this.#request) {
      throw conflict(
        "idempotency_key_reused",
        "That Idempotency-Key was used for a different request.",
        "Use a new key for each new request.",
      );
    }
    return JSON.parse(this.#seal ? unseal(this.#seal, row.result) : row.result);
  }

  async #store(sql: Sql, result: unknown, keptMs = KEPT_MS): Promise<void> {
    const nowMs = this.#core.clock();
    const memory = memoryOf(this.#core);
    if (nowMs - memory.sweptAtMs > SWEEP_EVERY_MS) {
      memory.sweptAtMs = nowMs;
      await sql.run("DELETE FROM replies WHERE at_ms < ?", nowMs - KEPT_MS);
    }
    const text = JSON.stringify(result);
    const statement = "INSERT INTO replies (key, request, result, at_ms) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
    // What is to be kept for less is dated earlier, so that one sweep does for all.
    const atMs = nowMs - (KEPT_MS - keptMs);
    await runAhead(sql, statement, this.#key, this.#request, this.#seal ? seal(this.#seal, text) : text, atMs);
  }
}
