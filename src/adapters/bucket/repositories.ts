import { folderNames, type Home } from "../home/home.ts";
import type { Eraser, PurgeState } from "../home/purging.ts";
import type { Database } from "../sql/database.ts";
import type { CacheAccess } from "./cache.ts";
import { CachedRepositories } from "./cached-repositories.ts";
import { Catalog } from "./catalog.ts";
import { purgeStateOf, withBucketEraser } from "./purging.ts";

/** The repos of a bucket, for a process that has the catalog's database itself, and so can list and purge them. */
export class BucketRepositories extends CachedRepositories {
  declare readonly catalog: Catalog;
  readonly database: Database;

  constructor(home: Home, database: Database, cache: CacheAccess) {
    super(home, new Catalog(database), cache);
    this.database = database;
  }

  override async reserve(slug: string): Promise<string> {
    const names = folderNames(slug);
    for (;;) {
      const folder = names.next().value;
      if (await this.catalog.add(folder)) return folder;
    }
  }

  override async folders(): Promise<string[]> {
    return (await this.catalog.list()).map(({ folder }) => folder);
  }

  override purgeState(folder: string): Promise<PurgeState> {
    return purgeStateOf(this.database, folder);
  }

  override withEraser<T>(root: string, _signal: AbortSignal, work: (eraser: Eraser) => Promise<T>): Promise<T> {
    const { database, ownCache: cache } = this;
    return withBucketEraser({ database, cache, root, open: (folder) => this.open(folder) }, work);
  }
}
