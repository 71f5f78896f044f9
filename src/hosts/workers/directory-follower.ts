import type { Database } from "../../adapters/sql/database.ts";
import { newDirectoryVersion } from "../../adapters/sql/repos.ts";
import { SqlStorage } from "../../adapters/sql/storage.ts";
import type { Engine } from "../../engine/runtime/engine.ts";
import type { Timer } from "../../engine/schema/working-tables.ts";
import { sharingRounds } from "../../engine/store/shared-rounds.ts";
import type { Pass } from "./objects.ts";

interface Options {
  repoId: string;
  engine: Engine;
  database: Database;
  d1: Database;
}

/**
 * Keeps a repo's object up with the directory. Each request brings the version that the Worker has just read in D1. If the
 * object has not seen that version, it forgets the tokens that it knew, and takes in its notices, before the request runs.
 */
export class DirectoryFollower {
  readonly #options: Options;
  /** The tokens that D1 is known to list as waiting here. */
  readonly #listed = new Set<string>();
  #version: string | undefined;
  /** Catches up with whatever D1 had when this was called. */
  readonly catchUp: () => Promise<void> = sharingRounds<void, void>(() => this.#catchUp());

  constructor(options: Options) {
    this.#options = options;
  }

  async #catchUp(): Promise<void> {
    const { repoId, engine, database, d1 } = this.#options;
    const [{ directory: version }, notices] = await new SqlStorage(d1).read((db) =>
      Promise.all([db.repos.versions([]), db.rows.find(repoId, "timers", "dueBy", [0])]),
    );
    const repo = notices.length > 0 && (await engine.store.storage.read((db) => db.repos.withId(repoId)));
    if (repo) {
      await engine.store.write(repo, async (tx) => {
        for (const { doc } of notices) tx.rows("timers").put(JSON.parse(doc) as Timer);
      });
    }
    const taken = notices.map(({ key }) => ({ key, before: undefined, after: undefined }));
    await new SqlStorage(d1).write(async (db) => db.rows.write(repoId, "timers", taken), { locksItsRows: true });
    if (version !== (await engine.store.memories.refresh()).version)
      await database.write(async (sql) => newDirectoryVersion(sql, version));
    this.#version = version;
  }

  /** Does for the engine what checking the token would have. */
  async admit(pass: Pass | undefined): Promise<void> {
    if (!pass) return;
    const { memories } = this.#options.engine.store;
    this.#version ??= (await memories.refresh()).version;
    if (pass.version !== this.#version) await this.catchUp();
    const directory = await memories.refresh();
    if (directory.version === pass.version) directory.tokens.set(pass.secret, pass.bearer);
  }

  /** Has D1 note that a token may be waiting here, so that the directory tells this object if it is revoked. */
  async listen(token: string | undefined): Promise<void> {
    if (token === undefined || this.#listed.has(token)) return;
    const { repoId, d1 } = this.#options;
    const statement = "INSERT OR IGNORE INTO listeners (token, repo_id) VALUES (?, ?)";
    await d1.write((sql) => sql.run(statement, token, repoId), { locksItsRows: true });
    // It may have been revoked before D1 had the note.
    await this.catchUp();
    this.#listed.add(token);
  }

  /** Reads many tokens in one query, so that the calls which bear them need make none. */
  async readTokens(secrets: readonly string[]): Promise<void> {
    await this.catchUp();
    const directory = await this.#options.engine.store.memories.refresh();
    await new SqlStorage(this.#options.d1).read((db) =>
      Promise.all(secrets.map((secret) => directory.token(secret, () => db.tokens.withSecret(secret)))),
    );
  }
}
