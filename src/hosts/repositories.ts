import { existsSync } from "node:fs";
import { bindingIn } from "../adapters/bucket/binding.ts";
import { needsDatabase, parseBucketAddress } from "../adapters/bucket/bucket.ts";
import type { CacheAccess } from "../adapters/bucket/cache.ts";
import type { BucketOptions, CachePlace, OpenBucket } from "../adapters/bucket/open.ts";
import type { Repository } from "../adapters/git/repository.ts";
import { rememberedUrl } from "../adapters/home/database.ts";
import type { Home } from "../adapters/home/home.ts";
import { HomeRepositories } from "../adapters/home/repositories.ts";
import { conflict } from "../protocol/refusal.ts";

export type SharedCache = CachePlace & { access: CacheAccess };

interface Options extends Omit<BucketOptions, "binding"> {
  sharedCache?: SharedCache;
  interceptRepository?(real: Repository): Repository;
}

/** Opens the repos where the database says that they are: in a bucket, or else on the home's disk. */
export async function openRepositories(
  options: Options,
): Promise<{ repositories: HomeRepositories; bucket?: OpenBucket }> {
  const { home, database, url, sharedCache } = options;
  const binding = database.dialect.name === "postgres" ? await database.read(bindingIn) : undefined;
  if (!binding && url === undefined) return { repositories: new HomeRepositories(home, options.interceptRepository) };
  const { openBucketStorage, repositoriesThrough } = await import("../adapters/bucket/open.ts");
  if (sharedCache) return { repositories: repositoriesThrough(home, database, sharedCache, sharedCache.access) };
  const bucket = await openBucketStorage({ ...options, binding });
  return { repositories: bucket.repositories, bucket };
}

/** Refuses before anything is opened, so that a start which can't work leaves no SQLite file behind. */
export function checkMayUseBucket(home: Home, storage: string, database: string | undefined): void {
  const { url } = parseBucketAddress(storage);
  if (rememberedUrl(home) !== undefined) return;
  if (existsSync(home.database)) {
    const hint = `Stop what uses it, and run: zz storage move ${url} --database URL`;
    throw conflict(
      "repos_on_disk",
      `The home ${home.path} keeps its data in SQLite, and its repos on this disk.`,
      hint,
    );
  }
  if (database === undefined) throw needsDatabase();
}
