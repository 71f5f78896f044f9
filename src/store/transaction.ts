import { splitSlug } from "../protocol/names.ts";
import type { Draft, Entry } from "../protocol/nouns/entry.ts";
import type { Setting } from "../protocol/rules/turn.ts";
import { timeOf } from "../protocol/text.ts";
import { runAhead, type Sql } from "./database.ts";
import { applyEntry } from "./indexes/apply.ts";
import { type Memory, RepoState } from "./repo-state.ts";
import type { RepoRow } from "./repos.ts";

/** Time and randomness, passed in so that a seed can replay a run. */
export interface Sources {
  clock(): number;
  newId(prefix: string): string;
}

/** Ids are short, so in a long history a new one now and then repeats an old one. The command is then run again. */
export class IdTaken extends Error {}

export function settingOf({ repo, policy }: RepoState, sources: Sources, nowMs = sources.clock()): Setting {
  return { owner: splitSlug(repo.slug).owner, policy, nowMs, newId: sources.newId };
}

/** One command's hold on a repo. Nothing else writes to the repo meanwhile. */
export class Transaction extends RepoState {
  protected override readonly isCommitted = false;
  readonly nowMs: number;
  readonly appended: Entry[] = [];
  readonly #sources: Sources;

  constructor(sql: Sql, repo: RepoRow, sources: Sources, memory?: Memory) {
    super(sql, repo, memory);
    this.#sources = sources;
    this.nowMs = sources.clock();
  }

  get setting(): Setting {
    return settingOf(this, this.#sources, this.nowMs);
  }

  /** Adds entries to the history, and brings the indexes up to date with them. */
  async append(drafts: readonly Draft[]): Promise<void> {
    const at = timeOf(this.nowMs);
    for (const draft of drafts) {
      if (draft.type === "ASK" && (await this.asks.get(draft.id))) throw new IdTaken();
      const id = draft.type === "ASK" ? draft.id : this.#sources.newId(draft.type.toLowerCase().replaceAll("_", "-"));
      const entry: Entry = { seq: this.repo.seq + 1, id, ...draft, at };
      await this.#record(entry);
      this.appended.push(entry);
    }
  }

  /** Adds the next entry of a history that was written elsewhere. Tripwires have had their say on it there. */
  async adopt(entry: Entry): Promise<void> {
    if (entry.seq !== this.repo.seq + 1) throw new Error(`Entry ${this.repo.seq + 1} is missing.`);
    if (entry.type === "ASK" && (await this.asks.get(entry.id))) throw new Error("Its id is taken.");
    await this.#record(entry);
  }

  async #record(entry: Entry): Promise<void> {
    const statement = "INSERT INTO entries (repo_id, seq, lane, entry) VALUES (?, ?, ?, ?)";
    await runAhead(this.sql, statement, this.repo.id, entry.seq, entry.lane, JSON.stringify(entry));
    this.repo = { ...this.repo, seq: entry.seq };
    this.topics.add("entries");
    await applyEntry(this, entry);
  }
}
