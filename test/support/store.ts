import { SqlStorage } from "../../src/adapters/sql/storage.ts";
import { FEATURES } from "../../src/engine/features.ts";
import { hooksOf } from "../../src/engine/runtime/feature.ts";
import { Store } from "../../src/engine/store/store.ts";

/** A store with every indexer, in which nothing follows from a command and no timer fires. */
export function bareStore(database, sources) {
  const hooks = hooksOf(FEATURES.map(({ indexers }) => ({ indexers })));
  return new Store({ storage: new SqlStorage(database), hooks, ...sources });
}
