import type { FileFacts, SourceFile } from "../../code/describe.ts";
import type {
  ConflictedFile,
  MergeResult,
  MergeSides,
  NewRef,
  NewShard,
  Published,
  RemoteTarget,
  TreeChange,
} from "../../engine/ports/git.ts";
import type { GraphNode } from "../../engine/schema/working-tables.ts";
import type { GitObject } from "../../git-objects/objects.ts";
import type { RawName } from "../../git-objects/tree.ts";
import type { LfsObject } from "../../protocol/lfs-pointer.ts";
import type { Footprint } from "../../protocol/nouns/footprint.ts";
import type { AddedSecret } from "../../protocol/nouns/secret.ts";

/** The methods of `Git` itself that the service runs just as they are called. */
export const PLAIN_METHODS = [
  "readRef",
  "listRefs",
  "moveRefs",
  "readBlob",
  "resolveCommit",
  "isAncestor",
  "firstParents",
  "diff",
  "changes",
] as const;

/** A small question about one object. For a tree, the answer is its bytes. */
export type Lookup = [method: "readTree" | "readCommit" | "objectType" | "objectSize", oid: string];

/**
 * The service can't call a function of the engine's. It returns what it would have asked instead, and is called again with
 * the answer under that key.
 */
export type Asking<Result, Question> = { result: Result } | { key: string; question: Question };
export type Answers<Answer> = ReadonlyMap<string, Answer>;
type PublishedAnswers = Answers<Awaited<ReturnType<Published>>>;

/** A result, and the objects that it added to the batch. */
export type Made<Result> = { outcome: Result; added: GitObject[] };

/**
 * What an engine asks of the git service, which keeps nothing between calls but a cache. So a batch travels with each call,
 * as `pending`. The first argument of every call is a folder, which decides the instance that gets it.
 */
export interface GitServiceCalls {
  create(folder: string, defaultBranch: string): Promise<void>;
  createShard(folder: string, shard: NewShard): Promise<void>;
  setDefaultBranch(folder: string, branch: string): Promise<void>;
  move(from: string, to: string): Promise<void>;
  remove(folder: string): Promise<void>;

  /** Calls a method of a `Git`, or of a part of one, whose arguments and result are plain data. */
  plain(folder: string, part: "log" | "largeFiles" | "secrets" | null, name: string, args: unknown[]): Promise<unknown>;
  remote(folder: string, target: Omit<RemoteTarget, "signal">, name: string, args: unknown[]): Promise<unknown>;
  lookUp(folder: string, lookups: Lookup[]): Promise<PromiseSettledResult<unknown>[]>;
  store(folder: string, pending: GitObject[], refs: readonly NewRef[]): Promise<void>;
  takeFromShard(folder: string, shard: string, what: { base: string | null; head: string; ref: string }): Promise<void>;
  filtersOf(
    folder: string,
    pending: GitObject[],
    tree: string,
    paths: readonly RawName[],
  ): Promise<Map<RawName, string>>;
  submodulePaths(folder: string, pending: GitObject[], tree: string | null): Promise<Set<RawName>>;
  /** Without `settled`, nothing is asked, and git's conflicts stand. */
  merge(
    folder: string,
    pending: GitObject[],
    sides: MergeSides,
    settled?: Answers<Buffer | null>,
  ): Promise<Asking<Made<MergeResult>, ConflictedFile>>;
  apply(folder: string, pending: GitObject[], change: TreeChange, tree: string): Promise<Made<MergeResult>>;
  applyWhatFits(folder: string, pending: GitObject[], change: TreeChange, tree: string): Promise<Made<string>>;
  secretsInTree(
    folder: string,
    pending: GitObject[],
    published: PublishedAnswers,
    from: string | null,
    to: string,
  ): Promise<Asking<AddedSecret[], undefined>>;
  secretsInCommits(
    folder: string,
    published: PublishedAnswers,
    revisions: readonly string[],
  ): Promise<Asking<AddedSecret[], undefined>>;
  objectOfBlob(folder: string, pending: GitObject[], blob: string): Promise<LfsObject>;
  storeBlob(folder: string, pending: GitObject[], blob: string, object: LfsObject): Promise<void>;
  /** Returns the report of `git fsck` if the repo is damaged. */
  damage(folder: string): Promise<string | undefined>;

  describeFiles(folder: string, files: readonly SourceFile[]): Promise<FileFacts[]>;
  keepBothAdditions(folder: string, file: ConflictedFile): Promise<Buffer | null>;
  footprintOf(folder: string, base: string | null, head: string): Promise<Footprint>;
  nodesAt(folder: string, commit: string | null, paths: string[]): Promise<(GraphNode | undefined)[]>;
}

/** The name and the id of a folder start with the id of its repo, and a slash. */
export function repoIdOf(folder: string): string {
  return folder.split("/")[0] as string;
}

/** Repeats a call until the service has no more to ask. */
export async function answering<Result, Question, Answer>(
  answer: (question: Question) => Promise<Answer>,
  call: (answers: Answers<Answer>) => Promise<Asking<Result, Question>>,
): Promise<Result> {
  const answers = new Map<string, Answer>();
  for (;;) {
    const reply = await call(answers);
    if ("result" in reply) return reply.result;
    answers.set(reply.key, await answer(reply.question));
  }
}

class Unanswered extends Error {}

/** The service's side of `answering`. `work` ends at the first question that has no answer yet. */
export async function asking<Result, Question, Answer>(
  answers: Answers<Answer>,
  work: (ask: (key: string, question: Question) => Promise<Answer>) => Promise<Result>,
): Promise<Asking<Result, Question>> {
  let open: { key: string; question: Question } | undefined;
  async function ask(key: string, question: Question): Promise<Answer> {
    if (answers.has(key)) return answers.get(key) as Answer;
    open ??= { key, question };
    throw new Unanswered();
  }
  try {
    return { result: await work(ask) };
  } catch (error) {
    if (open && error instanceof Unanswered) return open;
    throw error;
  }
}
