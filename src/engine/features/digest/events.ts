import {
  type Digest,
  type Failure,
  type FiredTripwire,
  type FlakyCheck,
  INCIDENT_TYPES,
  type Incident,
  type Landed,
  type Shortlist,
} from "../../../protocol/nouns/digest.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { some, titleOf } from "../../../protocol/text.ts";
import { entrySummary } from "../../../protocol/words/entry.ts";
import { shortCommit } from "../../../protocol/words/plain.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { firstBy, Newest, shortReason } from "./shortlists.ts";

type FoundFailure = Omit<Failure, "task"> & { task?: string };

function failureIn(entry: Entry): FoundFailure | undefined {
  const { from, at } = entry;
  switch (entry.type) {
    case "SETBACK": {
      const { cause, text, task } = entry;
      return cause === "question" || cause === "revise" ? undefined : { cause, reason: text, task, from, at };
    }
    case "ASK": {
      // The conflict of a change that had no task starts one, and has no SETBACK.
      if (entry.kind !== "resolve_conflict" || entry.task) return undefined;
      const paths = (entry.payload.conflicts as { path: string }[]).map(({ path }) => path);
      return { cause: "conflict", reason: `It conflicts in ${some([...new Set(paths)])}.`, task: entry.id, from, at };
    }
    case "RED_HEAD": {
      const reason = `At ${shortCommit(entry.commit)}, the check ${entry.check} ${entry.reason}.`;
      return { cause: "red_head", reason, from, at };
    }
    case "PAUSE":
      return { cause: "paused", reason: entry.reason, from, at };
    default:
      return undefined;
  }
}

async function failureView(state: RepoState, { task: id, reason, ...failure }: FoundFailure): Promise<Failure> {
  const task = id === undefined ? undefined : await state.tasks.get(id);
  const about = task ? { id: task.id, title: titleOf(task.description), state: task.state } : null;
  return { ...failure, reason: shortReason(reason), task: about };
}

/** The title is empty for a commit that has no Changeset. */
async function landedView(state: RepoState, { decision, at }: Entry<"DECISION">): Promise<Landed> {
  const { commit, changeset: id, merged_via } = decision;
  const { author, lane, target: branch, reverted = false } = await state.rows("decisions").need(commit);
  const changeset = id === null ? undefined : await state.changesets.get(id);
  const title = titleOf(changeset?.message ?? "");
  const target = branch === state.defaultBranch ? null : branch;
  return {
    commit,
    changeset: id,
    task: changeset?.task ?? null,
    title,
    author,
    lane,
    target,
    merged_via,
    reverted,
    at,
  };
}

async function viewsOf<T, View>(
  { total, items }: Shortlist<T>,
  view: (item: T) => Promise<View>,
): Promise<Shortlist<View>> {
  const views: View[] = [];
  for (const item of items) views.push(await view(item));
  return { total, items: views };
}

/** What happened in a period. It looks up titles only for the items that it will list. */
export class Events {
  readonly #limit: number;
  readonly #landed: Newest<Entry<"DECISION">>;
  readonly #failures: Newest<FoundFailure>;
  readonly #tripwires: Newest<FiredTripwire>;
  readonly #incidents: Newest<Incident>;
  readonly #flaky = new Map<string, FlakyCheck>();

  constructor(limit: number) {
    this.#limit = limit;
    this.#landed = new Newest(limit);
    this.#failures = new Newest(limit);
    this.#tripwires = new Newest(limit);
    this.#incidents = new Newest(limit);
  }

  add(entry: Entry): void {
    const { type, from, at } = entry;
    const failure = failureIn(entry);
    if (failure) this.#failures.add(failure);
    if (INCIDENT_TYPES.includes(type))
      this.#incidents.add({ type: type as Incident["type"], summary: shortReason(entrySummary(entry)), from, at });
    if (type === "TRIPWIRE") {
      const { tripwire, action, why } = entry.firing;
      this.#tripwires.add({ tripwire, action, why: shortReason(why), at });
    }
    if (type === "DECISION") {
      this.#landed.add(entry);
      const { flaky: check, commit } = entry.decision;
      if (check) this.#flaky.set(check, { check, landings: (this.#flaky.get(check)?.landings ?? 0) + 1, commit, at });
    }
  }

  async lists(
    call: RepoCall,
  ): Promise<Pick<Digest, "landed" | "failures" | "flaky_checks" | "tripwires" | "incidents">> {
    const { landed, failures } = await call.read(async (state) => ({
      landed: await viewsOf(this.#landed.list(), (entry) => landedView(state, entry)),
      failures: await viewsOf(this.#failures.list(), (failure) => failureView(state, failure)),
    }));
    // Only git has the message of a pushed commit. It is asked after the read, so that no snapshot waits for it.
    for (const landing of landed.items)
      if (landing.changeset === null) landing.title = titleOf((await call.git.readCommit(landing.commit)).message);
    return {
      landed,
      failures,
      flaky_checks: firstBy(this.#flaky.values(), this.#limit, (one, other) => other.landings - one.landings),
      tripwires: this.#tripwires.list(),
      incidents: this.#incidents.list(),
    };
  }
}
