import { splitSlug } from "../../protocol/names.ts";
import type { Draft, Entry } from "../../protocol/nouns/entry.ts";
import type { RuleContext } from "../../protocol/rules/context.ts";
import { timeOf } from "../../protocol/text.ts";
import type { ReplyWrite, Session, StoredReply } from "../ports/storage.ts";
import type { Sources } from "../ports.ts";
import type { RepoRow } from "../schema/repo-row.ts";
import { applyEntry } from "./indexer.ts";
import type { Shared } from "./repo-state.ts";
import { RepoState } from "./repo-state.ts";

/** Thrown when a new id repeats an old one, which can happen because ids are short. The store retries the command. */
export class IdTaken extends Error {}

export function ruleContextOf(
  { repo, policy, defaultBranch, upstream }: RepoState,
  sources: Sources,
  nowMs = sources.clock(),
): RuleContext {
  return { owner: splitSlug(repo.slug).owner, policy, defaultBranch, upstream, nowMs, newId: sources.newId };
}

/** The stored reply, or the lack of one, under each key that has been looked up. */
export type KnownReplies = ReadonlyMap<string, StoredReply | undefined>;

/** One command's write access to a repo. The repo is locked against other writers meanwhile. */
export class Transaction extends RepoState {
  readonly nowMs: number;
  readonly appended: Entry[] = [];
  readonly #sources: Sources;
  readonly #replies: KnownReplies | undefined;

  constructor(db: Session, repo: RepoRow, sources: Sources, shared: Shared, replies?: KnownReplies) {
    super(db, repo, shared);
    this.#replies = replies;
    this.#sources = sources;
    this.nowMs = sources.clock();
  }

  get context(): RuleContext {
    return ruleContextOf(this, this.#sources, this.nowMs);
  }

  /** Adds entries to the history, and brings the indexes up to date with them. */
  async append(drafts: readonly Draft[]): Promise<void> {
    const at = timeOf(this.nowMs);
    for (const draft of drafts) {
      if (draft.type === "ASK") {
        if (!this.asks.assumeNew(draft.id)) throw new IdTaken();
        this.buffer.assumeUnlinked("waits", draft.id);
      }
      const id = draft.type === "ASK" ? draft.id : this.#sources.newId(draft.type.toLowerCase().replaceAll("_", "-"));
      const entry: Entry = { seq: this.repo.seq + 1, id, ...draft, at };
      await this.#record(entry);
      this.appended.push(entry);
    }
  }

  /** Adds the next entry of a history that was written elsewhere. Tripwires are not tested again. */
  async adopt(entry: Entry): Promise<void> {
    if (entry.seq !== this.repo.seq + 1) throw new Error(`Entry ${this.repo.seq + 1} is missing.`);
    if (entry.type === "ASK" && (await this.asks.get(entry.id))) throw new Error("Its id is taken.");
    await this.#record(entry);
  }

  async storedReply(key: string): Promise<StoredReply | undefined> {
    return (this.#replies?.has(key) ? this.#replies : await this.db.replies.get([key])).get(key);
  }

  storeReply(reply: ReplyWrite): void {
    this.buffer.addReply(reply);
  }

  #record(entry: Entry): Promise<void> {
    this.buffer.append(entry);
    this.repo = { ...this.repo, seq: entry.seq };
    this.topics.add("entries");
    return applyEntry(this, entry);
  }
}
