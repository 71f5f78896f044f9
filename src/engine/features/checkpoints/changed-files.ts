import type { Changeset } from "../../../protocol/nouns/changeset.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { Footprint } from "../../../protocol/nouns/footprint.ts";
import { footprintToShow } from "../../core/changesets/hooks.ts";
import type { StoredPage } from "../../ports/storage.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { HISTORY_PAGE } from "../../store/history-pages.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { laneWithoutHistory } from "../lanes/view.ts";
import { type File, LaneWriter, readLaneFile } from "./lane-file.ts";
import { jsonText, type MetaFiles, PATHS } from "./layout.ts";
import { changesetsAmong, noteTouched, nothingTouched, recordsOf, type Touched } from "./records.ts";

const PAGE_RECORDS = 200;
const FOOTPRINTS_AT_ONCE = 50;

/** One checkpoint's step from the files `before`, which cover the history up to `after`, to `repo.seq`. */
export interface Step {
  engine: Engine;
  repo: RepoRow;
  before: MetaFiles;
  after: number;
  /** Set for a purge, whose text may be among the symbols of an earlier footprint. */
  analysesAfresh: boolean;
}

/** How many entries a Lane has gained. */
type Growth = Map<string, number>;

function historyPage(state: RepoState, after: number, most: number, lane?: string): Promise<StoredPage> {
  const bounds = { ...HISTORY_PAGE, limit: Math.min(HISTORY_PAGE.limit, most) };
  return state.db.history.page(state.repo.id, { after, lane }, bounds);
}

/** Finds what the new entries have changed. It reads a page at a time, so as not to block writers. */
async function survey({ engine, repo, after }: Step): Promise<{ touched: Touched; growth: Growth }> {
  const touched = nothingTouched();
  const growth: Growth = new Map();
  for (let seen = after; seen < repo.seq; ) {
    const entries = await engine.store.read(repo, async (state) => {
      const { texts } = await historyPage(state, seen, repo.seq - seen);
      const page = texts.map((text): Entry => JSON.parse(text)).filter(({ seq }) => seq <= repo.seq);
      await noteTouched(state, page, touched);
      return page;
    });
    for (const { lane } of entries) growth.set(lane, (growth.get(lane) ?? 0) + 1);
    seen = entries.at(-1)?.seq ?? repo.seq;
    await engine.rest();
  }
  return { touched, growth };
}

/** Yields one Lane's files. Lanes are written one after another, so that only one's history is in memory. */
async function* laneFiles({ engine, repo, before, after }: Step, id: string, added: number): AsyncGenerator<File> {
  const stored = await readLaneFile(before, PATHS.lane(id));
  const { sealed_files = 0, hold: _hold, stop: _stop, ...kept } = stored?.fields ?? {};
  const writer = new LaneWriter(id, Number(sealed_files));
  yield* writer.add(stored?.entries ?? []);
  for (let [seen, left] = [after, added]; left > 0; ) {
    const { texts, more } = await engine.store.read(repo, (state) => historyPage(state, seen, left, id));
    yield* writer.add(texts);
    left = more ? left - texts.length : 0;
    if (left > 0) seen = (JSON.parse(texts.at(-1) as string) as Entry).seq;
    await engine.rest();
  }
  const lane = await engine.store.read(repo, async (state) => laneWithoutHistory(state, await state.lanes.need(id)));
  yield writer.finish({ ...kept, ...lane });
}

/** A footprint depends only on the two commits, so a Changeset is analysed once however often its state changes. */
async function earlierFootprint(
  before: MetaFiles,
  path: string,
  { base, head }: Changeset,
): Promise<Footprint | undefined> {
  const filed = await before.json<Partial<Changeset & Footprint> | null>(path).catch(() => undefined);
  const isCurrent = filed?.base === base && filed.head === head && filed.unanalysed === null;
  return isCurrent ? Footprint.safeParse(filed).data : undefined;
}

async function changesetFile({ engine, repo, before, analysesAfresh }: Step, changeset: Changeset): Promise<File> {
  const path = `${PATHS.changesets}/${changeset.id}.json`;
  const earlier = analysesAfresh ? undefined : await earlierFootprint(before, path, changeset);
  // These fields change with other Changesets, whose own files say the same.
  const { above: _above, held_below: _held, revised_by: _next, reverting: _revert, ...own } = changeset;
  return [path, jsonText({ ...own, ...(earlier ?? (await footprintToShow(engine, repo, changeset))) })];
}

/** Yields a set in pages, including ids that are added while it is being read. */
function* pagesOf(ids: Set<string>, size: number): Generator<string[]> {
  const next = ids.values();
  for (let given = 0; given < ids.size; ) {
    const page = Array.from({ length: Math.min(size, ids.size - given) }, () => next.next().value as string);
    given += page.length;
    yield page;
  }
}

/** Yields the files of the history and the records that a step changes. */
export async function* changedFiles(step: Step): AsyncGenerator<File> {
  const { engine, repo } = step;
  const { touched, growth } = await survey(step);
  for (const id of touched.lanes) yield* laneFiles(step, id, growth.get(id) ?? 0);
  for (const ids of pagesOf(touched.changesets, FOOTPRINTS_AT_ONCE)) {
    const changesets = await engine.store.read(repo, (state) => changesetsAmong(state, ids, touched));
    yield* await Promise.all(changesets.map((changeset) => changesetFile(step, changeset)));
    await engine.rest();
  }
  for (const kind of ["commits", "votes", "agents"] as const) {
    for (const ids of pagesOf(touched[kind], PAGE_RECORDS)) {
      const records = await engine.store.read(repo, (state) => recordsOf(state, kind, ids));
      yield* records.map(([path, record]): File => [path, jsonText(record)]);
      await engine.rest();
    }
  }
}
