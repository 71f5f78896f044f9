import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DEFAULT_LIMITS } from "../../protocol/limits.ts";
import { conflict, Refusal, unavailable } from "../../protocol/refusal.ts";
import type { Home } from "../home/home.ts";
import { inTime } from "../home/in-time.ts";
import type { Database } from "../sql/database.ts";
import { type Binding, bindNew, readKey } from "./binding.ts";
import { type Bucket, parseBucketAddress } from "./bucket.ts";
import { Cache, type CacheAccess, TIDY_EVERY_MS } from "./cache.ts";
import { claimPlace, touch } from "./cache-place.ts";
import { Catalog } from "./catalog.ts";
import { BucketRepositories } from "./repositories.ts";
import { sweepDue } from "./sweeping.ts";

const SWEEP_EVERY_MS = 60_000;
/** A store charges for each write, and a load balancer asks often. */
const HEALTHY_FOR_MS = 10_000;

export interface BucketOptions {
  home: Home;
  database: Database;
  /** The bucket that was asked for, and the one that the database names. There is at least one. */
  url?: string;
  binding?: Binding;
  cacheBytes?: number;
  /** A server keeps its cache for the next start, and sweeps the bucket. */
  isServer?: boolean;
  intercept?(real: Bucket): Bucket;
  onError?(error: unknown): void;
}

export interface OpenBucket extends CachePlace {
  repositories: BucketRepositories;
  cache: Cache;
  checkHealth(): Promise<void>;
  close(): Promise<void>;
}

export async function openBucket(url: string): Promise<Bucket> {
  const address = parseBucketAddress(url);
  return (await import("./s3.ts")).openS3(address);
}

/** Where a process keeps its cache, and the secret that all servers share. */
export interface CachePlace {
  place: string;
  key: string;
}

function homeIn(home: Home, { place, key }: CachePlace): Home {
  return { ...home, repos: join(place, "repos"), sharedKey: key };
}

/** For a second thread, which uses the first one's cache and never reaches the bucket itself. */
export function repositoriesThrough(
  home: Home,
  database: Database,
  place: CachePlace,
  cache: CacheAccess,
): BucketRepositories {
  return new BucketRepositories(homeIn(home, place), database, cache);
}

/** Makes a cache for a bucket, whether or not the database names that bucket yet. */
export async function openCache(options: BucketOptions, bucket: Bucket, key: string): Promise<OpenBucket> {
  const { database, isServer = false, cacheBytes = DEFAULT_LIMITS.cache_bytes, onError = () => {} } = options;
  const place = claimPlace(options.home.path, isServer);
  const home = homeIn(options.home, { place, key });
  const origin = { catalog: new Catalog(database), bucket };
  const cache = new Cache({ ...origin, home: home.path, place, limitBytes: cacheBytes, onError });
  await cache.takeOver();

  const closer = new AbortController();
  async function repeat(ms: number, work: () => Promise<void>): Promise<void> {
    const { signal } = closer;
    // An outage shows in the requests that it fails, and the work is done next time.
    while (await sleep(ms, true, { signal, ref: false }).catch(() => false))
      await work().catch((error) => (error instanceof Refusal && error.kind === "unavailable") || onError(error));
  }
  const repeating = [
    repeat(TIDY_EVERY_MS, () => cache.tidy()),
    isServer && repeat(SWEEP_EVERY_MS, () => sweepDue({ database, bucket }, closer.signal)),
  ];

  let healthyUntilMs = 0;
  return {
    repositories: new BucketRepositories(home, database, cache),
    cache,
    place,
    key,
    async checkHealth() {
      if (performance.now() < healthyUntilMs) return;
      await inTime(bucket.put("health", Buffer.alloc(0)), () =>
        unavailable("bucket_unavailable", `The bucket ${bucket.url} does not answer.`, "Check the store."),
      );
      healthyUntilMs = performance.now() + HEALTHY_FOR_MS;
    },
    async close() {
      closer.abort();
      await Promise.all([...repeating, cache.idle()]);
      bucket.close();
      if (isServer) touch(place, new Date(0));
      else await rm(place, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export async function openBucketStorage(options: BucketOptions): Promise<OpenBucket> {
  const { database, intercept = (real) => real } = options;
  const bucket = intercept(await openBucket(options.url ?? (options.binding as Binding).url));
  try {
    const binding = options.binding ?? (await bindNew(database, bucket));
    if (binding.url !== bucket.url) {
      throw conflict(
        "wrong_bucket",
        `This database's repos are in ${binding.url}, and not in ${bucket.url}.`,
        "Correct --storage or ZZ_STORAGE. To change buckets, use `zz storage move`, by way of a disk.",
      );
    }
    return await openCache(options, bucket, await readKey(bucket, binding));
  } catch (error) {
    bucket.close();
    throw error;
  }
}
