import { LRUCache } from "lru-cache";
import { Refusal } from "../protocol/refusal.ts";
import { noSuchRepo } from "../protocol/rules/access.ts";
import { Changes } from "./changes.ts";
import { type Database, runAhead, type Writing } from "./database.ts";
import { RecentRows } from "./recent-rows.ts";
import { RepoState, type RoleCache } from "./repo-state.ts";
import { insertRepo, type RepoRow, selectRepos, updateRepo } from "./repos.ts";
import { IdTaken, type Sources, Transaction } from "./transaction.ts";

const GROUP_COMMANDS = 256;
const CACHED_ROLES = 5_000;
const REPOS_WITH_RECENT_ROWS = 8;

type Work<T> = (tx: Transaction) => Promise<T>;
type Outcome = { value: unknown } | { error: unknown };

export type RepoRef = Pick<RepoRow, "id" | "slug">;

interface Command {
  work: Work<unknown>;
  settle(outcome: Outcome): void;
}

/** A group's progress: the repo's row as its commands have left it, and what they changed. */
interface Group {
  sql: Writing;
  repo: RepoRow;
  topics: Set<string>;
  recent: RecentRows;
}

interface StoreOptions extends Sources {
  database: Database;
  /** Runs ahead of each group of commands, to record whatever has come due. */
  prelude: Work<void>;
  /** Runs after each command, and stands or falls with it. */
  postlude?: Work<void>;
}

/** Reads and writes repos. Commands that arrive together share one durable commit, and each has its own savepoint. */
export class Store {
  readonly database: Database;
  readonly changes: Changes;
  readonly roles: RoleCache = new LRUCache({ max: CACHED_ROLES });
  readonly #options: StoreOptions;
  readonly #waiting = new Map<string, Command[]>();
  readonly #recent = new LRUCache<string, RecentRows>({
    max: REPOS_WITH_RECENT_ROWS,
    memoMethod: () => new RecentRows(),
  });

  constructor(options: StoreOptions) {
    this.#options = options;
    this.database = options.database;
    this.changes = new Changes(options.database);
    // A rebuild changes the indexes and not the `seq`.
    this.changes.subscribe(null, (change) => (!change || change.topics.has("rebuilt")) && this.#recent.clear());
  }

  read<T>({ id, slug }: RepoRef, work: (state: RepoState) => Promise<T>): Promise<T> {
    return this.database.read(async (sql) => {
      const [repo] = await selectRepos(sql, "WHERE id = ?", id);
      if (!repo) throw noSuchRepo(slug);
      return work(new RepoState(sql, repo, { roles: this.roles, rows: this.#recent.get(id)?.at(repo.seq) }));
    });
  }

  /** Resolves once the work is durable. The work may be run again, so it must have no effect outside `tx`. */
  write<T>(repo: RepoRef, work: Work<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const command: Command = {
        work,
        settle: (outcome) => ("error" in outcome ? reject(outcome.error) : resolve(outcome.value as T)),
      };
      const waiting = this.#waiting.get(repo.id);
      if (waiting) waiting.push(command);
      else void this.#serve(repo, [command]);
    });
  }

  /** Adds a repo together with its first entries. False if the slug is taken. */
  create(repo: RepoRow, work: Work<void>): Promise<boolean> {
    return this.database.write(async (sql) => {
      if (!(await insertRepo(sql, repo))) return false;
      const tx = new Transaction(sql, repo, this.#options);
      await work(tx);
      await tx.flush();
      await updateRepo(sql, repo, tx.repo);
      return true;
    });
  }

  async #serve(repo: RepoRef, waiting: Command[]): Promise<void> {
    this.#waiting.set(repo.id, waiting);
    while (waiting.length > 0) {
      // Lets the requests that have already arrived join this group.
      await new Promise((resolve) => setImmediate(resolve));
      await this.#commit(repo, waiting.splice(0, GROUP_COMMANDS));
    }
    this.#waiting.delete(repo.id);
  }

  async #commit({ id, slug }: RepoRef, commands: Command[]): Promise<void> {
    try {
      const run = async (sql: Writing): Promise<{ outcomes: Outcome[]; group: Group }> => {
        const [repo] = await selectRepos(sql, `WHERE id = ? ${this.database.dialect.forUpdate}`, id);
        if (!repo) throw noSuchRepo(slug);
        const group: Group = { sql, repo, topics: new Set(), recent: this.#recent.memo(id) };
        group.recent.begin(repo.seq);
        const prelude = await this.#attempt(group, this.#options.prelude);
        if ("error" in prelude) throw prelude.error;
        const outcomes: Outcome[] = [];
        for (const { work } of commands) {
          outcomes.push(group.topics.has("deleted") ? { error: noSuchRepo(slug) } : await this.#attempt(group, work));
        }
        await updateRepo(sql, repo, group.repo);
        if (group.topics.size > 0) await sql.announce({ repoId: id, topics: group.topics });
        return { outcomes, group };
      };
      const { outcomes, group } = await this.database.write(run, { locksItsRows: true });
      const { repo, topics, recent } = group;
      recent.committed(repo.seq);
      for (const [index, outcome] of outcomes.entries()) commands[index]?.settle(outcome);
      if (topics.size > 0) this.changes.emit({ repoId: id, topics });
    } catch (error) {
      for (const command of commands) command.settle({ error });
    }
  }

  async #attempt(group: Group, work: Work<unknown>): Promise<Outcome> {
    const { sql, recent } = group;
    const tx = new Transaction(sql, group.repo, this.#options, { roles: this.roles, rows: recent });
    const { writes } = recent;
    await runAhead(sql, "SAVEPOINT command");
    try {
      const value = await work(tx);
      if (tx.topics.has("rebuilt")) recent.forget();
      await this.#options.postlude?.(tx);
      await tx.flush();
      await sql.run("RELEASE SAVEPOINT command");
      group.repo = tx.repo;
      for (const topic of tx.topics) group.topics.add(topic);
      return { value };
    } catch (error) {
      // A refusal nearly always comes before any write, and then leaves the rows as they were.
      if (recent.writes !== writes || !(error instanceof Refusal)) recent.forget();
      // A full disk or a lost connection ends the whole transaction, and is the cause worth reporting.
      await sql
        .run("ROLLBACK TO SAVEPOINT command")
        .catch((failure) => Promise.reject(error instanceof Refusal ? failure : error));
      await sql.run("RELEASE SAVEPOINT command");
      return error instanceof IdTaken ? this.#attempt(group, work) : { error };
    }
  }
}
