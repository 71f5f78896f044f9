import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Firing, Tripwire } from "../../../protocol/nouns/tripwire.ts";
import { partsOf } from "../../core/indexes/records.ts";
import { lineageOf } from "../../core/repo/lanes.ts";
import { firingKey } from "../../schema/tables.ts";
import type { RepoState } from "../../store/repo-state.ts";

const FEW_FIRINGS = 100;

export async function appliesToLane(state: RepoState, tripwire: Tripwire, lane: string): Promise<boolean> {
  return tripwire.lane === undefined || (await lineageOf(state, lane)).some(({ id }) => id === tripwire.lane);
}

/** All of a repo's firings, if they are few, as in most repos. Memory can answer this one question again and again. */
async function fewFirings(state: RepoState): Promise<Firing[] | undefined> {
  const some = await state.rows("firings").find("some", FEW_FIRINGS + 1);
  return some.length > FEW_FIRINGS ? undefined : some;
}

export async function isFiring(state: RepoState, tripwire: string, cause: string): Promise<boolean> {
  const few = await fewFirings(state);
  const key = firingKey({ tripwire, cause });
  return few?.some((firing) => firingKey(firing) === key) ?? (await state.rows("firings").get(key)) !== undefined;
}

async function firingsAbout(state: RepoState, subjects: readonly string[]): Promise<Firing[]> {
  const few = await fewFirings(state);
  return few?.filter(({ subject }) => subjects.includes(subject)) ?? state.rows("firings").find("about", subjects);
}

/** Returns the firings that apply to a Changeset, or to its parts, authors or Lanes. */
export async function firingsOn(state: RepoState, changeset: Changeset): Promise<Firing[]> {
  const { tripwires } = state.repo.settings;
  if (tripwires.length === 0) return [];
  const changesets = [changeset, ...(await partsOf(state, changeset))];
  const lanes = new Set<string>();
  for (const { lane } of changesets) for (const { id } of await lineageOf(state, lane)) lanes.add(id);
  const subjects = [
    ...new Set(changesets.flatMap(({ id, author }) => [id, author])),
    "*",
    ...[...lanes].map((id) => `lane ${id}`),
  ];
  const relevant: Firing[] = [];
  for (const firing of await firingsAbout(state, subjects)) {
    const tripwire = tripwires.find((candidate) => candidate.id === firing.tripwire);
    if (tripwire && (tripwire.lane === undefined || lanes.has(tripwire.lane))) relevant.push(firing);
  }
  return relevant;
}
