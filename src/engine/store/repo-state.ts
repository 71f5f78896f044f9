import { accountOf, isManaged } from "../../protocol/names.ts";
import type { Entry } from "../../protocol/nouns/entry.ts";
import type { Policy } from "../../protocol/nouns/policy.ts";
import type { Upstream } from "../../protocol/nouns/pull-request.ts";
import { atLeast, type Grant, type PathRoles, type Role, roleEverywhere } from "../../protocol/nouns/role.ts";
import { roleOf } from "../../protocol/rules/access.ts";
import { cappedAt, type Holder, pathRolesFrom } from "../../protocol/rules/path-roles.ts";
import { assert } from "../assert.ts";
import type { Hooks } from "../hooks.ts";
import type { Bearer } from "../ports/directory.ts";
import type { Session } from "../ports/storage.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { LinkKind, TableName } from "../schema/tables.ts";
import { WriteBuffer } from "./buffer.ts";
import type { DirectoryMemory } from "./directory-memory.ts";
import type { RowsOf } from "./rows.ts";
import { Rows } from "./rows.ts";

/** Caches Roles. The key includes the `seq` of the repo's settings, which determine the Roles, so it is never stale. */
export interface RoleCache {
  get(key: string): Holder | undefined;
  set(key: string, value: Holder): unknown;
}

/** The hooks and caches that the store shares with a transaction. A plain read of another repo's rows needs none. */
export interface Shared {
  hooks?: Hooks;
  roles?: RoleCache;
  /** It must be of a version that was read after the transaction's callers had arrived. */
  directory?: DirectoryMemory;
  /** The commands of a group share one. */
  buffer?: WriteBuffer;
}

/** One repo, as one transaction sees it. */
export class RepoState {
  repo: RepoRow;
  /** What this transaction changed. Waiters and jobs subscribe to these topics. */
  readonly topics = new Set<string>();
  /** The Agents whose Trust this transaction changed. */
  readonly trustChanged = new Set<string>();
  /** The Lanes whose status may have changed with that of a task. */
  readonly workChanged = new Set<string>();
  /** The previous value of each grant that this transaction changed. */
  readonly grantsBefore = new Map<string, Grant | undefined>();
  protected readonly buffer: WriteBuffer;
  readonly #open = new Map<string, Rows<unknown>>();
  /** The Roles that depend on grants which are not committed yet. */
  readonly #newRoles: RoleCache = new Map();
  readonly #shared: Shared;

  /** `db` may be left out only if `shared` has a buffer. */
  constructor(db: Session | undefined, repo: RepoRow, shared: Shared = {}) {
    this.buffer = shared.buffer ?? new WriteBuffer(db, repo.id);
    this.#shared = shared;
    this.repo = repo;
  }

  /** The database, with every write so far sent to it. A command that uses it is costly to undo. */
  get db(): Session {
    return this.buffer.sendAll();
  }

  get hooks(): Hooks {
    assert(this.#shared.hooks, "this view of the repo came from the store");
    return this.#shared.hooks;
  }

  get policy(): Policy {
    return this.repo.settings.policy;
  }

  get defaultBranch(): string {
    return this.repo.default_branch;
  }

  get upstream(): Upstream | undefined {
    return this.repo.settings.upstream;
  }

  rows<Name extends TableName>(name: Name): RowsOf<Name> {
    let rows = this.#open.get(name);
    if (!rows) {
      rows = new Rows(name, this.buffer);
      this.#open.set(name, rows);
    }
    return rows as RowsOf<Name>;
  }

  get asks(): RowsOf<"asks"> {
    return this.rows("asks");
  }

  get tasks(): RowsOf<"tasks"> {
    return this.rows("tasks");
  }

  get lanes(): RowsOf<"lanes"> {
    return this.rows("lanes");
  }

  get changesets(): RowsOf<"changesets"> {
    return this.rows("changesets");
  }

  /** An Agent's Role in the whole repo. */
  async roleOf(agent: string): Promise<Role | null> {
    return (await this.rolesOf(agent)).role;
  }

  /** An Agent's Role in the whole repo, and any Roles that it has on particular paths. */
  async rolesOf(agent: string): Promise<Holder> {
    if (this.repo.settings.disabled?.includes(accountOf(agent))) return { role: null };
    const key = `${this.repo.id} ${this.repo.settings.seq} ${agent}`;
    const isCommitted = this.repo.settings.seq <= this.buffer.committedSeq;
    const roles = (isCommitted && this.#shared.roles) || this.#newRoles;
    const known = roles.get(key);
    if (known) return known;
    const grants = this.rows("grants");
    const own = isManaged(agent) ? await grants.get(agent) : undefined;
    const family = await this.buffer.send(["grants"]).rows.highestRole(this.repo.id, accountOf(agent));
    const role = roleOf(agent, { own: own ? roleEverywhere(own) : null, family }, this.policy.visibility);
    const byPath = own ? pathRolesFrom([own], false) : await this.#familyPathRoles(agent, family);
    roles.set(key, { role, byPath });
    return { role, byPath };
  }

  async #familyPathRoles(agent: string, family: Role | null): Promise<PathRoles | undefined> {
    if (family === null || atLeast(family, "maintainer")) return undefined;
    if (isManaged(agent)) return cappedAt((await this.rolesOf(accountOf(agent))).byPath, "contributor");
    // A grant with paths is indexed at the lowest level, since that is the Role that it has in the whole repo.
    const lowest = await this.rows("grants").find("lowestOfAccount", agent);
    return pathRolesFrom(lowest, family !== "viewer");
  }

  tokenWith(secret: string): Promise<Bearer | undefined> {
    const read = (): Promise<Bearer | undefined> => this.buffer.unsynced.tokens.withSecret(secret);
    return this.#shared.directory?.token(secret, read) ?? read();
  }

  /** Entries after a `seq`, oldest first. */
  entries(which: { after: number; lane?: string; limit: number }): Promise<Entry[]> {
    return this.db.history.after(this.repo.id, which);
  }

  async linked(kind: LinkKind, source: string): Promise<string[]> {
    return (await this.buffer.linked(kind, [source]))[0] as string[];
  }

  linkedFromEach(kind: LinkKind, sources: readonly string[]): Promise<string[][]> {
    return this.buffer.linked(kind, sources);
  }

  async link(kind: LinkKind, source: string, target: string): Promise<void> {
    this.buffer.setLink({ kind, source, target, isLinked: true });
  }

  async unlink(kind: LinkKind, source: string, target: string): Promise<void> {
    this.buffer.setLink({ kind, source, target, isLinked: false });
  }

  /** Adds to a running total that no table keeps. */
  count(key: string, step: number): void {
    this.buffer.count(key, step);
  }

  /** The running totals that tables keep; see `Table.tallies`. */
  tallies(): Promise<(key: string) => number> {
    return this.buffer.tallies();
  }

  /** Drops the rows that have been read. Call it after changing tables without going through this object. */
  forgetRows(): void {
    this.buffer.forget();
  }

  /** Sends what has been written. The store does this for its own transactions. */
  flush(): void {
    this.buffer.sendAll();
  }
}

/** An Agent's Role in any repo, as this transaction sees it. */
export function roleIn(db: Session, repo: RepoRow, agent: string): Promise<Role | null> {
  return new RepoState(db, repo).roleOf(agent);
}
