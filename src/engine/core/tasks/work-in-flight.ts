import { type AskRecord, type Expected, isHeld } from "../../../protocol/nouns/ask.ts";
import { type Changeset, isLive } from "../../../protocol/nouns/changeset.ts";
import type { Holding } from "../../../protocol/rules/claims.ts";
import {
  type Collision,
  collisionOf,
  DEEPEST_AUTOMATIC_STACK,
  mayMeet,
  type Rival,
  sharedFile,
  withKnowledge,
} from "../../../protocol/rules/collisions.ts";
import { presumedFiles } from "../../../protocol/rules/hot-files.ts";
import { isQueued } from "../../../protocol/rules/landing.ts";
import { hasRoleSomewhere } from "../../../protocol/rules/path-roles.ts";
import { policyOn } from "../../../protocol/rules/targets.ts";
import { GUESSES_KEY } from "../../schema/working-tables.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { mayBuildOn, stackFrom } from "../indexes/stack-records.ts";
import { byRank } from "./ready.ts";

/** How many claims, and how many Changesets in each live state, a task is compared with. They are the newest. */
const RIVALS_READ = 200;

/**
 * A change is often approved just after it is submitted, and lands at once. So a caller who can wait is not given work
 * on top of one that is younger than this.
 */
export const SETTLE_MS = 1_000;

/** What is being worked on or waits to land, as one look for an Ask sees it. It reads nothing until it has to. */
export class WorkInFlight {
  readonly #state: RepoState;
  readonly #nowMs: number;
  readonly #canWait: boolean;
  #rivals: Promise<{ claims: AskRecord[]; changesets: Changeset[] }> | undefined;
  /** The waiting tasks that have been overtaken, and so keep their files from the tasks behind them. */
  readonly #reserved: { ask: AskRecord; expected: Expected }[] = [];
  /** Whether some change was too young to build on. */
  isSettling = false;

  constructor(state: RepoState, nowMs: number, canWait: boolean) {
    this.#state = state;
    this.#nowMs = nowMs;
    this.#canWait = canWait;
  }

  async judge(ask: AskRecord): Promise<Collision | undefined> {
    const expected = ask.area ? await this.#expectedOf(ask) : undefined;
    if (!expected || expected.files.length + expected.patterns.length === 0) return undefined;
    for (const { ask: ahead, expected: theirs } of this.#reserved) {
      const file = ahead.target === ask.target && byRank(ahead, ask) < 0 ? sharedFile(expected, theirs) : undefined;
      if (file !== undefined) return { is: "waiting", file, rival: ahead.task as string, isOvertaken: false };
    }
    const mayStack = (await this.#state.lanes.need(ask.lane)).review_gate !== "end_of_lane";
    const collision = collisionOf(
      { ...expected, seq: ask.seq, mayStack },
      await this.#rivalsOf(ask, expected),
      this.#nowMs,
    );
    if (collision?.is === "waiting" && collision.isOvertaken) this.#reserved.push({ ask, expected });
    return collision;
  }

  async #expectedOf({ expects, target, task }: AskRecord): Promise<Expected> {
    if (expects?.files.length) return expects;
    const hot = await this.#state.rows("hotFiles").get(target as string);
    const guesses = await this.#state.rows("guesses").get(GUESSES_KEY);
    return withKnowledge(expects, hot ? presumedFiles(hot) : [], guesses?.byTask[task as string]);
  }

  async #read(): Promise<{ claims: AskRecord[]; changesets: Changeset[] }> {
    const { asks, changesets } = this.#state;
    return {
      claims: (await asks.find("newestClaims", RIVALS_READ)).filter(({ task }) => task),
      changesets: [
        ...(await changesets.find("newestInState", "in_review", RIVALS_READ)),
        ...(await changesets.find("newestInState", "approved", RIVALS_READ)),
      ],
    };
  }

  /** A viewer's work is no rival, or anyone could keep a public repo's tasks waiting. Nor is work that is held. */
  async #rivalsOf({ target }: AskRecord, expected: Expected): Promise<Rival[]> {
    const state = this.#state;
    this.#rivals ??= this.#read();
    const { claims, changesets } = await this.#rivals;
    const rivals: Rival[] = [];
    for (const ask of claims.filter((claimed) => claimed.target === target)) {
      const [theirs, { holder, at }] = [await this.#expectedOf(ask), ask.claim as Holding];
      if (mayMeet(expected, theirs) && hasRoleSomewhere(await state.rolesOf(holder), "contributor"))
        rivals.push({ ...theirs, id: ask.task as string, seq: ask.seq, sinceMs: Date.parse(at) });
    }
    for (const changeset of changesets.filter((live) => live.target === target)) {
      const isNear = mayMeet(expected, { files: changeset.write_set, patterns: [] });
      const submit = isNear && (await mayBuildOn(state, changeset)) && (await state.asks.need(changeset.submit_ask));
      if (submit && !isHeld(submit)) rivals.push(await this.#rivalFrom(changeset, submit));
    }
    return rivals;
  }

  async #rivalFrom(changeset: Changeset, submit: AskRecord): Promise<Rival> {
    const state = this.#state;
    const { id, head, task, target, write_set } = changeset;
    const stack: string[] = [];
    for await (const below of stackFrom(state, id)) {
      if (!isLive(below) || stack.length === DEEPEST_AUTOMATIC_STACK) break;
      stack.push(below.id);
    }
    const sinceMs = Date.parse(changeset.at);
    const isSettling = this.#canWait && this.#nowMs - sinceMs < SETTLE_MS;
    this.isSettling ||= isSettling;
    const isLanding = isQueued(state, submit) && policyOn(state, target).checks.length === 0;
    return {
      id: task ?? id,
      seq: task ? (await state.tasks.need(task)).seq : changeset.seq,
      sinceMs,
      files: write_set,
      patterns: [],
      changeset: { id, head, stack, isWorthBuildingOn: !isSettling && !isLanding },
    };
  }
}
