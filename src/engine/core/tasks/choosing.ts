import { mayOverlap } from "../../../protocol/globs.ts";
import { accountOf, ROOT_LANE } from "../../../protocol/names.ts";
import {
  ASK_KINDS,
  AskKind,
  type AskRecord,
  askState,
  type Claim,
  changesetOf,
  isBookkeeping,
  mayBeIdle,
  posterOf,
} from "../../../protocol/nouns/ask.ts";
import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import type { Policy } from "../../../protocol/nouns/policy.ts";
import type { Refusal } from "../../../protocol/refusal.ts";
import { quote } from "../../../protocol/refusal.ts";
import { budgetProblem } from "../../../protocol/rules/budgets.ts";
import { notInScope } from "../../../protocol/rules/claims.ts";
import type { Collision } from "../../../protocol/rules/collisions.ts";
import { type ActorContext, isInScope, mayAnswer } from "../../../protocol/rules/context.ts";
import { startsFromChangeset } from "../../../protocol/rules/gathering.ts";
import { hasRoleSomewhere, outsideGrants } from "../../../protocol/rules/path-roles.ts";
import { pathsOfTask } from "../../../protocol/rules/scope.ts";
import { everyPolicy, isTarget } from "../../../protocol/rules/targets.ts";
import { TOP_RANK } from "../../ports/questions.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { OFFER_CHANGES } from "../indexes/offers.ts";
import { lineageOf } from "../repo/lanes.ts";
import { type Bookmark, type Bookmarks, moveBackAbove, newBookmark, updateBookmark } from "./bookmarks.ts";
import { isExhausted } from "./budgets.ts";
import { OFFER_GUARDS, URGENT_TASKS } from "./hooks.ts";
import { byRank, readyAsks } from "./ready.ts";
import { WorkInFlight } from "./work-in-flight.ts";

/** How many further Asks to read in search of one that collides with nothing. */
const LOOK_AHEAD = 8;
/** Every look goes through the areas that wait, so past this many a task is offered whatever it collides with. */
const MOST_AREAS_WAITING = 256;

export interface Wanted {
  kinds: readonly AskKind[];
  /** Only Asks in this Lane or the Lanes below it. */
  lane?: string;
  mine: boolean;
  except: readonly string[];
  /** Whether the caller will wait if it is given nothing. */
  canWait: boolean;
}

/** The kinds that `ask_claim_next` looks for by default. They exclude Asks that the queue lands by itself. */
export function defaultKinds(policy: Policy): AskKind[] {
  return AskKind.options.filter(
    (kind) =>
      !isBookkeeping(kind) &&
      ASK_KINDS[kind].scope !== "addressed" &&
      !(kind === "submit_changeset" && everyPolicy(policy).every(({ auto_merge }) => auto_merge.on_approval)),
  );
}

async function isOutOfScope(state: RepoState, context: ActorContext, ask: AskRecord): Promise<boolean> {
  return ASK_KINDS[ask.kind].scope !== "open" && !mayAnswer(context, ask, await state.lanes.need(ask.lane));
}

/** Whether a task clearly needs paths that the caller may not change. The caller's work on it would be refused. */
async function isBeyondGrants(state: RepoState, context: ActorContext, ask: AskRecord): Promise<boolean> {
  if (!context.byPath?.confined || !ask.task) return false;
  const draft = startsFromChangeset(ask) ? await state.changesets.get(changesetOf(ask) ?? "") : undefined;
  if (draft) return outsideGrants(context, draft.write_set).length > 0;
  const allowed = context.byPath.grants.flatMap(({ paths }) => paths);
  const bounds = [pathsOfTask(await state.asks.need(ask.task)), (await state.lanes.need(ask.lane)).scope];
  return bounds.some((patterns) => !mayOverlap(patterns, allowed));
}

async function guardProblem(state: RepoState, context: ActorContext, ask: AskRecord): Promise<Refusal | undefined> {
  for (const guard of state.hooks.of(OFFER_GUARDS)) {
    const problem = await guard(state, context, ask);
    if (problem) return problem;
  }
  return undefined;
}

async function mayBeOffered(state: RepoState, context: ActorContext, ask: AskRecord, mine: boolean): Promise<boolean> {
  if (ask.cleared_by || (mine && posterOf(ask) !== accountOf(context.agent))) return false;
  if (ask.task && !isTarget(state, ask.target as string)) return false;
  if (await isOutOfScope(state, context, ask)) return false;
  return !(await isBeyondGrants(state, context, ask)) && !(await guardProblem(state, context, ask));
}

/** Whether a Lane is in the wanted family, and its Asks of this kind that are stored as ready really are. */
async function isOffering(state: RepoState, kind: AskKind, id: string, family: string | undefined): Promise<boolean> {
  if (mayBeIdle(kind) && (await state.lanes.need(id)).frozen) return false;
  return !family || (await lineageOf(state, id)).some((lane) => lane.id === family);
}

async function urgentAsk(state: RepoState, context: ActorContext, wanted: Wanted): Promise<AskRecord | undefined> {
  const { kinds, except, mine } = wanted;
  for (const urgentTask of kinds.includes("work") ? state.hooks.of(URGENT_TASKS) : []) {
    const ask = await urgentTask(state, context.agent);
    if (ask && kinds.includes(ask.kind) && !except.includes(ask.id) && (await mayBeOffered(state, context, ask, mine)))
      return ask;
  }
  return undefined;
}

interface Offer {
  ask: AskRecord;
  /** The change to build it on, since it would otherwise conflict with that. */
  on?: Claim["on"];
}

export interface Choice {
  best?: Offer;
  /** Set if a task is ready, but waits for other work on the same file. With `isBrief`, that may end with no entry. */
  withheld?: { reason: string; isBrief: boolean };
  /** Whether any Ask but `best` may be ready for another caller. */
  others: boolean;
  /** False if it ran out of reads. Choosing again with `bookmarks` carries on from there. */
  isFinished: boolean;
  bookmarks?: Bookmarks;
}

/** One look for the best Ask that a caller may take. */
class Chooser {
  readonly #state: RepoState;
  readonly #context: ActorContext;
  readonly #wanted: Wanted;
  readonly #exhausted: boolean;
  readonly #except: Set<string>;
  readonly #inFlight: WorkInFlight;
  /** The areas whose tasks all wait, or would all be stacked. */
  readonly #busyAreas = new Set<string>();
  #waitReason: string | undefined;
  #readsLeft: number;
  /** How many Asks it has seen that are ready for someone who wants the same kinds and Lane. */
  seen = 0;

  constructor(state: RepoState, context: ActorContext, wanted: Wanted, exhausted: boolean, reads: number) {
    this.#state = state;
    this.#context = context;
    this.#wanted = wanted;
    this.#exhausted = exhausted;
    this.#except = new Set(wanted.except);
    this.#inFlight = new WorkInFlight(state, context.nowMs, wanted.canWait);
    this.#readsLeft = reads;
  }

  get withheld(): Choice["withheld"] {
    return this.#waitReason ? { reason: this.#waitReason, isBrief: this.#inFlight.isSettling } : undefined;
  }

  get isOutOfReads(): boolean {
    return this.#readsLeft < 0;
  }

  readonly #mayRead = (): boolean => --this.#readsLeft >= 0;

  isWithheld(kind: AskKind, lane: LaneRecord): boolean {
    return this.#exhausted && budgetProblem(this.#context, { ask: { kind }, lane }) !== undefined;
  }

  /** False only if the caller can take no Ask of this kind in the Lane, whatever the Ask says. */
  async #wantsLane(kind: AskKind, id: string): Promise<boolean> {
    const context = this.#context;
    const lane = await this.#state.lanes.need(id);
    if (!(await isOffering(this.#state, kind, id, this.#wanted.lane)) || this.isWithheld(kind, lane)) return false;
    return isInScope(context, kind, lane) || (kind === "changeset_review" && hasRoleSomewhere(context, "maintainer"));
  }

  readonly #canTake = async (ask: AskRecord): Promise<boolean> => {
    const state = this.#state;
    const { lane, mine } = this.#wanted;
    if (!(await isOffering(state, ask.kind, ask.lane, lane))) return false;
    this.seen++;
    if (this.#except.has(ask.id) || this.isWithheld(ask.kind, await state.lanes.need(ask.lane))) return false;
    return mayBeOffered(state, this.#context, ask, mine);
  };

  async #collisionOf(ask: AskRecord): Promise<Collision | undefined> {
    const collision = await this.#inFlight.judge(ask);
    if (collision && collision.is !== "possible") this.#busyAreas.add(ask.area as string);
    if (collision?.is === "waiting")
      this.#waitReason ??= `${ask.id} is ready, but would conflict with ${collision.rival} in ${quote(collision.file)}.`;
    return collision;
  }

  /** Call it before each kind. A bookmark may pass an area only if it has that area among its own `waiting`. */
  startKind(): void {
    this.#busyAreas.clear();
  }

  /** Moves the bookmark back to the first Ask that the caller may now take. Returns false if it ran out of reads. */
  async catchUp(kind: AskKind, bookmark: Bookmark): Promise<boolean> {
    if (!(await updateBookmark(this.#state, kind, bookmark, this.#canTake, this.#mayRead))) return false;
    for (const { id, ...rank } of bookmark.waiting) {
      const ask = await this.#state.asks.need(id);
      if (askState(ask) === "ready" && (await this.#collisionOf(ask))?.is === "waiting") continue;
      this.#busyAreas.delete(ask.area as string);
      moveBackAbove(bookmark, rank);
      break;
    }
    return true;
  }

  #readyBelow(kind: AskKind, { through }: Bookmark): AsyncGenerator<AskRecord, void> {
    const { lane, mine } = this.#wanted;
    return readyAsks(this.#state, {
      kind,
      after: through,
      family: lane,
      poster: mine ? accountOf(this.#context.agent) : undefined,
      wantsLane: (id) => this.#wantsLane(kind, id),
      exceptAreas: this.#busyAreas,
    });
  }

  /** Looks a little further for a task of the same priority that collides with nothing. */
  async #clearOneAfter(first: Offer, ready: AsyncGenerator<AskRecord, void>): Promise<Offer> {
    for (let left = LOOK_AHEAD; left > 0; left--) {
      const { value: ask } = await ready.next();
      if (!ask) break;
      const isCandidate = !this.#busyAreas.has(ask.area ?? "") && (await this.#canTake(ask));
      if (ask.priority < first.ask.priority) break;
      if (isCandidate && !(await this.#collisionOf(ask))) return { ask };
    }
    return first;
  }

  /** Returns the best Ask below the bookmark, and moves the bookmark past those that it skips. */
  async bestOfKind(kind: AskKind, bookmark: Bookmark): Promise<Offer | undefined> {
    const ready = this.#readyBelow(kind, bookmark);
    for await (const ask of ready) {
      if (!this.#mayRead()) return undefined;
      if (!this.#busyAreas.has(ask.area ?? "") && (await this.#canTake(ask))) {
        const collision = bookmark.waiting.length < MOST_AREAS_WAITING ? await this.#collisionOf(ask) : undefined;
        if (!collision) {
          if (!(await ready.next()).done) this.seen++;
          return { ask };
        }
        if (collision.is !== "waiting")
          return this.#clearOneAfter({ ask, ...(collision.is === "stacked" && { on: collision.on }) }, ready);
        // It waits whoever asks, so it is no reason to wake another caller.
        this.seen--;
        bookmark.waiting.push({ id: ask.id, priority: ask.priority, seq: ask.seq });
      }
      bookmark.through = { priority: ask.priority, seq: ask.seq };
    }
    return undefined;
  }
}

/** Everything but the Asks themselves that decides which of them a caller may take. */
async function basisOf(state: RepoState, { role, byPath }: ActorContext, exhausted: boolean): Promise<string> {
  return JSON.stringify([(await state.tallies())(OFFER_CHANGES), role, byPath, exhausted]);
}

/**
 * Finds the best ready Ask that the caller may answer. It looks at no more than `reads` Asks. Once it has run out, it
 * returns bookmarks, so that no Ask is looked at again until something changes.
 */
export async function chooseAsk(
  state: RepoState,
  context: ActorContext,
  wanted: Wanted,
  { reads, bookmarks }: { reads: number; bookmarks?: Bookmarks },
): Promise<Choice> {
  const urgent = await urgentAsk(state, context, wanted);
  if (urgent) return { best: { ask: urgent }, others: true, isFinished: true };

  const exhausted = await isExhausted(state, context.nowMs);
  const basis = bookmarks && (await basisOf(state, context, exhausted));
  const byKind = bookmarks && bookmarks.basis === basis ? structuredClone(bookmarks.byKind) : {};
  const chooser = new Chooser(state, context, wanted, exhausted, reads);
  let best: Offer | undefined;
  const top = await state.lanes.need(wanted.lane ?? ROOT_LANE);
  let skipsUnseen = wanted.mine || bookmarks !== undefined;
  for (const kind of wanted.kinds) {
    // What holds or withholds the Asks of a Lane does so for the Lanes below it too.
    if (top.frozen && mayBeIdle(kind)) continue;
    if (chooser.isWithheld(kind, top)) {
      skipsUnseen = true;
      continue;
    }
    chooser.startKind();
    const kept = byKind[kind];
    const bookmark = kept ?? newBookmark(state);
    const offer = !kept || (await chooser.catchUp(kind, kept)) ? await chooser.bestOfKind(kind, bookmark) : undefined;
    if (bookmark.through !== TOP_RANK) byKind[kind] = bookmark;
    if (chooser.isOutOfReads) {
      const unfinished = { basis: basis ?? (await basisOf(state, context, exhausted)), byKind };
      return { others: true, isFinished: false, bookmarks: unfinished };
    }
    if (offer && (!best || byRank(offer.ask, best.ask) < 0)) best = offer;
  }
  const others = chooser.seen > (best ? 1 : 0) || (skipsUnseen && (await isAnyReady(state, wanted.kinds)));
  return {
    best,
    others,
    withheld: chooser.withheld,
    isFinished: true,
    bookmarks: basis ? { basis, byKind } : undefined,
  };
}

async function isAnyReady(state: RepoState, kinds: readonly AskKind[]): Promise<boolean> {
  const total = await state.tallies();
  return kinds.some((kind) => total(`ready:${kind}`) > 0);
}

/** Explains to a caller who got no Ask why it may not answer the best ready one. */
export async function whyNone(
  state: RepoState,
  context: ActorContext,
  { kinds, lane }: Wanted,
): Promise<string | undefined> {
  for (const kind of kinds.filter((one) => !["open", "addressed"].includes(ASK_KINDS[one].scope))) {
    const wantsLane = (id: string): Promise<boolean> => isOffering(state, kind, id, lane);
    for await (const ask of readyAsks(state, { kind, after: TOP_RANK, family: lane, wantsLane })) {
      if (!(await wantsLane(ask.lane))) continue;
      const problem = (await isOutOfScope(state, context, ask))
        ? notInScope(context, ask)
        : await guardProblem(state, context, ask);
      if (problem) return `${problem.message} ${problem.hint}`;
      break;
    }
  }
  return undefined;
}
