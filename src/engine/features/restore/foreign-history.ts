import { AgentName, ROOT_LANE } from "../../../protocol/names.ts";
import { Proposal } from "../../../protocol/nouns/changeset.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { Lane } from "../../../protocol/nouns/lane.ts";
import { rootLane } from "../../../protocol/rules/lanes.ts";
import type { FiledEntry, FiledLane } from "../checkpoints/history-files.ts";
import { badFile, type MetaFiles, PATHS } from "../checkpoints/layout.ts";

interface Origin {
  owner: string;
  slug: string;
  at: string;
  newId(prefix: string): string;
}

function laneEntry(lane: FiledLane, { owner, slug, at }: Origin): FiledEntry {
  const root = rootLane(owner, slug, "");
  const {
    name,
    objective,
    scope,
    trigger,
    coordinators = [],
    maintainers = [],
    budget,
    origin,
    status,
  } = Lane.partial().catch({}).parse(lane);
  // The file doesn't show that a maintainer chose these lists, so nobody on them counts as appointed.
  const lists = lane.id === ROOT_LANE ? {} : { coordinators, maintainers };
  const given = JSON.parse(
    JSON.stringify({
      name,
      objective,
      scope,
      trigger,
      budget,
      origin: lane.id === ROOT_LANE ? null : (origin?.lane ?? ROOT_LANE),
      ...lists,
      status: status === "held" || status === "stopped" ? undefined : status,
    }),
  );
  return { ...root, lane: lane.id, at, opened: { ...root.opened, ...given } };
}

/** Sorts Lanes so that each comes after its origin. */
function inOrder(lanes: FiledEntry[]): FiledEntry[] {
  const placed = new Map<string, FiledEntry>();
  const originOf = (lane: FiledEntry): string | null => (lane.opened as { origin: string | null }).origin;
  for (let before = -1; placed.size > before; ) {
    before = placed.size;
    for (const lane of lanes)
      if (originOf(lane) === null || placed.has(originOf(lane) as string)) placed.set(lane.lane, lane);
  }
  const orphan = lanes.find(({ lane }) => !placed.has(lane));
  if (orphan) throw badFile(PATHS.lane(orphan.lane), "its origin is no Lane of this repo.");
  return [...placed.values()];
}

async function changesetEntry(files: MetaFiles, id: string, review: FiledEntry): Promise<FiledEntry> {
  const path = `${PATHS.changesets}/${id}.json`;
  const record = await files.json<Record<string, unknown>>(path);
  const { message = "", task = null } = review.payload as Record<string, unknown>;
  const blanks = { message, task, files: [], read_set: [], write_set: [], topics: [], revises: null, shard: null };
  const changeset = Proposal.omit({ reverts: true }).safeParse({ ...blanks, ...record }).data;
  if (!changeset) throw badFile(path, "it is missing, or lacks its id, base or head.");
  return {
    type: "CHANGESET",
    lane: review.lane,
    from: AgentName.catch(review.from).parse(record?.author),
    at: review.at,
    changeset,
  };
}

/**
 * Builds a history from another program's Lane files, whose entries may lack `seq` or `id`, or be only Asks and
 * Answers.
 */
export async function foreignHistory(files: MetaFiles, given: readonly FiledLane[], origin: Origin): Promise<Entry[]> {
  const lanes = given.some(({ id }) => id === ROOT_LANE) ? given : [{ id: ROOT_LANE, history: [] }, ...given];
  const opening = lanes
    .filter(({ history }) => !history.some(({ type }) => type === "LANE"))
    .map((lane) => laneEntry(lane, origin));
  const all = lanes.flatMap(({ history }) => history);
  const isNumbered =
    all.every(({ seq }) => seq !== undefined) && new Set(all.map(({ seq }) => seq)).size === all.length;
  const place = new Map<FiledEntry, number>();
  for (const { history } of lanes) {
    // Keep each Lane's entries in their own order, even where their timestamps go backwards.
    let latest = 0;
    for (const entry of history) {
      latest = Math.max(latest, isNumbered ? (entry.seq as number) : Date.parse(entry.at));
      place.set(entry, latest);
    }
  }
  const proposed = new Set(
    all.flatMap((entry) => (entry.type === "CHANGESET" ? [(entry.changeset as { id: string }).id] : [])),
  );
  const entries = inOrder(opening);
  for (const entry of all.sort((a, b) => (place.get(a) as number) - (place.get(b) as number))) {
    const payload = (entry.payload ?? {}) as Record<string, unknown>;
    if (entry.kind === "changeset_review" && !proposed.has(String(payload.changeset))) {
      proposed.add(String(payload.changeset));
      entries.push(await changesetEntry(files, String(payload.changeset), { ...entry, payload }));
    }
    entries.push(entry.type === "ASK" || entry.type === "ANSWER" ? { ...entry, payload } : entry);
  }
  return entries.map((entry, index) => ({
    ...entry,
    seq: index + 1,
    id: entry.id ?? origin.newId(entry.type.toLowerCase()),
  })) as unknown as Entry[];
}
