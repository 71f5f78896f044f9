import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { assign, forget, giveUp, handOver, heartbeat, type ServerRow, SILENCE_MS } from "../adapters/bucket/leases.ts";
import type { Database } from "../adapters/sql/database.ts";
import { SqlStorage } from "../adapters/sql/storage.ts";

const HEARTBEAT_MS = SILENCE_MS / 6;
/** A server gives up a repo that has had no request and no job for this long, so that only busy repos are counted. */
const IDLE_MS = 5 * 60_000;
/** A name may pass to another repo. A request that goes to the wrong server meanwhile is still answered rightly. */
const SLUG_MS = 60_000;

/** Another server. */
export interface Peer {
  id: string;
  address: string;
  /** Aborted once it has gone silent. */
  gone: AbortSignal;
}

/** This server's view of all that share a bucket, and of which has which repo. It is up to half a second old. */
export class Fleet {
  readonly id = randomUUID();
  /** The secret that they share. */
  readonly key: string;
  readonly #database: Database;
  readonly #onGained: (repoId?: string) => void;
  readonly #peers = new Map<string, Peer & { end(): void }>();
  readonly #assigning = new Map<string, Promise<string | undefined>>();
  /** For each of this server's repos, when it was last used. */
  readonly #own = new Map<string, number>();
  readonly #repoIds: LRUCache<string, string>;
  readonly #leaving = new AbortController();
  #holders = new Map<string, string>();
  #beating: Promise<void> | undefined;

  /**
   * `onGained` is called with each repo that this server gains. It is called with no repo when this server joins or
   * another goes, since some repos may then have no server.
   */
  constructor(database: Database, key: string, onGained: (repoId?: string) => void) {
    this.#database = database;
    this.key = key;
    this.#onGained = onGained;
    const storage = new SqlStorage(database);
    this.#repoIds = new LRUCache({
      max: 50_000,
      ttl: SLUG_MS,
      ignoreFetchAbort: true,
      fetchMethod: async (slug) => (await storage.readLatest((db) => db.repos.withSlug(slug)))?.repo.id,
    });
  }

  get repos(): number {
    return this.#own.size;
  }

  /** From now on this server is given repos. `address` is where the others reach it. */
  async join(address: string): Promise<void> {
    const { signal } = this.#leaving;
    await forget(this.#database, this.id);
    await this.#beat(address);
    this.#onGained();
    this.#beating = (async () => {
      // While the database is down, every request fails and says so.
      while (await sleep(HEARTBEAT_MS, true, { signal, ref: false }).catch(() => false))
        await this.#beat(address).catch(() => {});
    })();
  }

  /** If this fails, the others take over once they miss this server. */
  async leave(): Promise<void> {
    this.#leaving.abort();
    await this.#beating;
    await forget(this.#database, this.id).catch(() => {});
  }

  async #beat(address: string): Promise<void> {
    const servers = await heartbeat(this.#database, { id: this.id, address });
    const alive = new Set(servers.map(({ id }) => id));
    for (const peer of [...this.#peers.values()].filter(({ id }) => !alive.has(id))) {
      this.#peers.delete(peer.id);
      peer.end();
      this.#onGained();
    }
    for (const { id, address } of servers.filter(({ id }) => id !== this.id && !this.#peers.has(id))) {
      const gone = new AbortController();
      setMaxListeners(0, gone.signal);
      this.#peers.set(id, { id, address, gone: gone.signal, end: () => gone.abort() });
    }
    this.#holders = new Map(servers.flatMap(({ id, repos }) => (repos ?? []).map((repo) => [repo, id] as const)));
    for (const repo of this.#own.keys()) if (this.#holders.get(repo) !== this.id) this.#own.delete(repo);
    for (const [repo, id] of this.#holders) if (id === this.id) this.#gain(repo);
    await this.#shed(servers);
  }

  #gain(repoId: string): void {
    if (this.#own.has(repoId)) return;
    this.#own.set(repoId, performance.now());
    this.#onGained(repoId);
  }

  /** Gives up idle repos. If this server has the most, it hands one to a server that has at least two fewer. */
  async #shed(servers: ServerRow[]): Promise<void> {
    const idle = [...this.#own].filter(([, usedAtMs]) => performance.now() - usedAtMs > IDLE_MS).map(([repo]) => repo);
    if (idle.length > 0) return giveUp(this.#database, idle, this.id);
    const count = ({ repos }: ServerRow): number => repos?.length ?? 0;
    const sorted = servers.toSorted((one, other) => count(one) - count(other));
    const [least, most] = [sorted[0], sorted.at(-1)];
    if (!least || most?.id !== this.id || count(most) - count(least) < 2) return;
    const [quietest] = [...this.#own].reduce((one, other) => (other[1] < one[1] ? other : one));
    await handOver(this.#database, quietest, this.id, least.id);
  }

  async #holderOf(repoId: string): Promise<string | undefined> {
    if (!this.#beating || this.#leaving.signal.aborted) return undefined;
    let holder = this.#holders.get(repoId);
    if (!holder) {
      const assigning = this.#assigning.get(repoId) ?? assign(this.#database, repoId, this.id);
      this.#assigning.set(repoId, assigning);
      holder = await assigning.finally(() => this.#assigning.delete(repoId));
      if (holder) this.#holders.set(repoId, holder);
    }
    if (holder !== this.id) return holder;
    this.#gain(repoId);
    this.#own.set(repoId, performance.now());
    return holder;
  }

  /** Whether this server had the repo when it last looked. */
  owns(repoId: string): boolean {
    return this.#own.has(repoId);
  }

  /** Like `owns`, but first gives the repo to some server if none has it. */
  async has(repoId: string): Promise<boolean> {
    return (await this.#holderOf(repoId)) === this.id;
  }

  /** The other server that has a repo, or a shard's root. Undefined if this one should answer. */
  async peerFor(slug: string): Promise<Peer | undefined> {
    const repoId = await this.#repoIds.fetch(slug);
    return this.#peers.get((repoId && (await this.#holderOf(repoId))) || "");
  }

  /** The server with this id or, if it has gone, the one that every server would choose in its place. */
  peerAt(id: string): Peer | undefined {
    const ids = [this.id, ...this.#peers.keys()].sort();
    return this.#peers.get(ids.find((each) => each >= id) ?? (ids[0] as string));
  }
}
