import { bindingIn } from "../../adapters/bucket/binding.ts";
import { openBucketStorage } from "../../adapters/bucket/open.ts";
import type { Repository } from "../../adapters/git/repository.ts";
import type { Home } from "../../adapters/home/home.ts";
import { HomeRepositories } from "../../adapters/home/repositories.ts";
import type { Database } from "../../adapters/sql/database.ts";
import { SqlStorage } from "../../adapters/sql/storage.ts";
import { assert } from "../../engine/assert.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";

/** The home, database and git repos behind an engine's ports, which maintenance uses directly. */
export interface Disk {
  home: Home;
  database: Database;
  repositories: HomeRepositories;
}

export function diskOf({ repositories, store: { storage } }: Engine): Disk {
  assert(repositories instanceof HomeRepositories && storage instanceof SqlStorage, "maintenance runs on a home");
  return { home: repositories.home, database: storage.database, repositories };
}

export function repositoryOf({ engine, repo }: { engine: Engine; repo: RepoRow }): Repository {
  return diskOf(engine).repositories.of(repo);
}

/** Lends out a home's repos, wherever its database says that they are, to work that needs no engine. */
export async function withRepositories<T>(
  home: Home,
  database: Database,
  work: (repositories: HomeRepositories) => Promise<T>,
): Promise<T> {
  const binding = await database.read(bindingIn);
  if (!binding) return work(new HomeRepositories(home));
  const opened = await openBucketStorage({ home, database, binding });
  return work(opened.repositories).finally(() => opened.close());
}
