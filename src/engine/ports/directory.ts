import type { Account, Token } from "../../protocol/operations/identity.ts";
import type { TokenLimits } from "../../protocol/rules/token-limits.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { ShardRecord } from "../schema/working-tables.ts";

/**
 * What belongs to no one repo: accounts, their tokens and sign-ins, and the list of repos. A transaction's changes to
 * accounts, tokens and sign-ins may wait for its commit, so it must not rely on reading them back.
 */
export interface Directory {
  readonly repos: Repos;
  readonly accounts: Accounts;
  readonly tokens: Tokens;
  readonly signIns: SignIns;
}

/** Someone who reads the public repos, and those in which their account has a grant. */
export interface RepoReader {
  account: string;
  /** The ids of the repos to which their token is limited, if it is limited. */
  only?: readonly string[];
}

/** Picks the repos that an Agent watches and, if asked, those in which it is a voter in an open vote. */
export interface Watcher {
  agent: string;
  orVoting: boolean;
}

/** A page of a list that is sorted by name. */
export interface NamePage {
  after: string;
  limit: number;
}

/**
 * The kinds of unfinished work that a query of the stored rows can find. Each belongs to one of the scheduler's jobs.
 */
export type WorkKind =
  | "timers"
  | "intents"
  | "settings"
  | "runbooks"
  | "cascades"
  | "landings"
  | "bin"
  | "checks"
  | "checkpoint"
  | "mirror"
  | "webhooks";

export interface UndoneWork {
  repoId: string;
  kind: WorkKind;
  /** When the work is due. Zero means at once. */
  dueMs: number;
}

/** A version is any text that differs from all the earlier ones. It tells a process whether its memory still holds. */
export interface VersionedRepo {
  repo: RepoRow;
  version: string;
  directoryVersion: string;
}

/** Lists of repos are sorted by slug, ignoring letter case. */
export interface Repos {
  withId(id: string): Promise<RepoRow | undefined>;
  withVersion(id: string): Promise<VersionedRepo | undefined>;
  /** Like `withVersion`, and locks the repo against other writers until this transaction ends. */
  lock(id: string): Promise<VersionedRepo | undefined>;
  /** The versions of the directory, and of those of these repos that exist. */
  versions(ids: readonly string[]): Promise<{ directory: string; repos: Map<string, string> }>;
  /** The repo with this slug, or the root of the shard with it. Letter case is ignored. */
  withSlug(slug: string): Promise<{ repo: RepoRow; shard?: ShardRecord } | undefined>;
  all(): Promise<RepoRow[]>;
  readableBy(reader: RepoReader, page?: NamePage, watchedBy?: Watcher): Promise<RepoRow[]>;
  /** The repos in which the account may have a grant, a claim or other state. It may include a few more. */
  concerning(account: string): Promise<RepoRow[]>;
  /** The repos that have not yet processed a notice of a change to an account. */
  withNotices(): Promise<RepoRow[]>;
  /** The repos that the account or one of its managed agents owns. */
  ownedBy(account: string): Promise<RepoRow[]>;
  granting(agent: string): Promise<RepoRow[]>;
  withLane(lane: string): Promise<RepoRow[]>;
  /** Work of these kinds that is due by `byMs`, in one repo or in all. */
  undoneWork(kinds: readonly WorkKind[], byMs: number, repoId?: string): Promise<UndoneWork[]>;
  /** An Agent's Trust counts in each repo that has any. */
  trustOf(agent: string): Promise<{ good: number; bad: number }[]>;

  /** Returns false if the slug is taken. */
  insert(repo: RepoRow): Promise<boolean>;
  update(before: RepoRow, after: RepoRow, newVersion?: string): void;
  /** Deletes the repo, with its history and all its rows. */
  delete(id: string): Promise<void>;
}

/** An account or a managed agent. Only the account's row records that it is disabled. */
export type AgentRow = Account;

/** A person's identity at an OpenID provider. Unlike an email address, a subject is never reassigned. */
export interface ProviderSubject {
  issuer: string;
  id: string;
}

/** Accounts, and their managed agents. */
export interface Accounts {
  find(username: string): Promise<AgentRow | undefined>;
  /** Whether the account exists and is not disabled. */
  isActive(account: string): Promise<boolean>;
  /** Lists accounts, without their managed agents. */
  list(page?: NamePage): Promise<AgentRow[]>;
  agentsOf(account: string, page: NamePage): Promise<AgentRow[]>;
  /** The admins who are not disabled, oldest first. */
  activeAdmins(): Promise<AgentRow[]>;
  subjectOf(account: string): Promise<ProviderSubject | null>;

  /** Returns false if the name exists already. */
  insert(username: string, at: string): Promise<boolean>;
  makeAdmin(username: string): Promise<void>;
  /** Disables an account, or enables it if `how` is null. Disabling it again keeps the original time. */
  setDisabled(account: string, how: { at: string; cause: AgentRow["disabled_by"] } | null): Promise<void>;
  setSubject(account: string, subject: ProviderSubject | null): Promise<void>;
  delete(username: string): Promise<void>;
}

/** A token that was looked up by its secret. `admin` and `disabled_at` come from its account. */
export interface Bearer extends Pick<Token, "id" | "agent" | "expires_at" | "revoked_at"> {
  admin: number;
  disabled_at: string | null;
  limits: TokenLimits | undefined;
}

/** A token's secret is stored only as its SHA-256, in hex. Lists are sorted by id. */
export interface Tokens {
  withSecret(secret: string): Promise<Bearer | undefined>;
  ofAccount(account: string, page: NamePage): Promise<Token[]>;
  withIdPrefix(prefix: string, limit: number): Promise<Token[]>;
  /** The ids of the tokens that were revoked at or after this time. */
  revokedSince(at: string): Promise<string[]>;
  insert(token: Token, secretHash: string, limits?: TokenLimits): Promise<void>;
  revoke(id: string, at: string): Promise<void>;
  /** Revokes the live tokens of one Agent, or of an account and all its agents. Returns how many there were. */
  revokeAll(of: "agent" | "account", name: string, at: string): Promise<number>;
}

/** A short-lived step of signing in, such as a link or a code. Only the hash of its secret is stored. */
export interface SignInRow<Doc = unknown> {
  hash: string;
  kind: "link" | "invitation" | "provider" | "login" | "wrong_code";
  /** A second key for looking it up without the secret: a username, or a login's code. */
  name: string;
  /** The account or address whose limit on open sign-ins this counts against. */
  payer: string;
  expires_ms: number;
  doc: Doc;
}

/** Stores the steps of signing in. No method returns a row that has expired by `nowMs`. */
export interface SignIns {
  find<Doc>(
    nowMs: number,
    kinds: readonly SignInRow["kind"][],
    by: "hash" | "name" | "payer",
    value: string,
  ): Promise<SignInRow<Doc>[]>;
  invitations(nowMs: number, page: NamePage): Promise<SignInRow[]>;
  /** Replaces any row with the same hash. */
  put(nowMs: number, row: SignInRow): Promise<void>;
  delete(row: SignInRow): Promise<void>;
  deleteLinksOf(username: string): Promise<void>;

  /** What `--oidc-allow` was when a server last started with a provider. */
  allowList(): Promise<string[]>;
  setAllowList(entries: readonly string[]): Promise<void>;
  /** Where this home was last served, for the links that local mode makes. */
  servedUrl(): Promise<string | undefined>;
  setServedUrl(url: string): Promise<void>;
}

/** A token's limits as operations show them. */
export function limitsView(limits: TokenLimits | undefined): Pick<Token, "repos" | "max_role"> {
  return { repos: limits?.repos?.map(({ slug }) => slug) ?? null, max_role: limits?.max_role ?? null };
}
