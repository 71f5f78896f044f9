import type { Role } from "../../protocol/nouns/role.ts";
import type { OperationName, Output, Parsed } from "../../protocol/operations/registry.ts";
import type { ActorContext } from "../../protocol/rules/context.ts";
import type { TokenLimits } from "../../protocol/rules/token-limits.ts";
import type { Git } from "../ports/git.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import type { ShardRecord } from "../schema/working-tables.ts";
import type { RepoState } from "../store/repo-state.ts";
import type { Transaction } from "../store/transaction.ts";
import type { Effect } from "./effect.ts";
import type { Engine } from "./engine.ts";
import type { Reply } from "./replies.ts";

/** Who is calling. */
export interface Actor {
  username: string;
  admin: boolean;
  /** Absent in local mode, which has no sign-in. */
  token?: { id: string; secret: string };
  /** The limits of the actor's token. They also apply when it acts as a managed agent. */
  limits?: TokenLimits;
}

export interface Caller {
  actor: Actor | null;
  /** The URL at which the caller reaches this server. Without it, clone addresses are paths. */
  baseUrl?: string;
  /** The IP address that the request came from. */
  address?: string;
  signal?: AbortSignal;
  idempotencyKey?: string;
  /** Asks for pages that are smaller than the limit `page_bytes`. */
  pageBytes?: number;
}

/** One operation being run. */
export interface Call extends Caller {
  engine: Engine;
  /** Set when the request has an idempotency key. */
  reply?: Reply;
  /** Set for an operation that writes. `commit` notes its result here, and any other main write must do so itself. */
  effect?: Effect;
  /** Whether a STOP on the caller refuses this operation, whatever the caller's Role. */
  isStoppable?: boolean;
}

/** One operation inside a repo. Each `read` and `write` checks the caller's access again, on its own snapshot. */
export interface RepoCall extends Call {
  /** The repo's row as it was when the call began. */
  repo: RepoRow;
  role: Role | null;
  /** Set when the caller named a shard of `repo`. */
  shard: ShardRecord | undefined;
  git: Git;
  read<T>(work: (state: RepoState) => Promise<T>): Promise<T>;
  /** Runs the rules on a snapshot without writing, so that a call can be refused before costly work in git. */
  precheck<T>(work: (state: RepoState, context: ActorContext) => Promise<T>): Promise<T>;
  write<T>(work: (tx: Transaction, context: ActorContext) => Promise<T>): Promise<T>;
  /**
   * Like `write`, for the operation's main write. If the request has an idempotency key, a result other than undefined
   * is stored in the same transaction. If the handler then returns a different result, that one replaces it. If the
   * handler fails instead, this result is the answer, so it must be a valid output of the operation.
   */
  commit<T>(work: (tx: Transaction, context: ActorContext) => Promise<T>): Promise<T>;
}

/** `invoke` has entered the repo if the caller named one. */
export function isInRepo(call: Call): call is RepoCall {
  return "repo" in call;
}

type CallFor<N extends OperationName> = Parsed<N> extends { repo: string } ? RepoCall : Call;

export type Handlers = { [N in OperationName]: (call: CallFor<N>, input: Parsed<N>) => Promise<Output<N>> };

/** The handlers of one feature, or of a part of one. */
export type SomeHandlers = Partial<Handlers>;
