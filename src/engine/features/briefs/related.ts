import { inScope } from "../../../protocol/globs.ts";
import type { Insight } from "../../../protocol/nouns/insight.ts";
import type { LaneRecord } from "../../../protocol/nouns/lane.ts";
import { lineageOf } from "../../core/repo/lanes.ts";
import type { SearchQuery } from "../../ports/storage.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { Engine } from "../../runtime/engine.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import { documentId, type Shown } from "../../search/documents.ts";
import type { RepoState } from "../../store/repo-state.ts";
import { waitForLadder } from "../ladder/follow.ts";
import { codePath, filePath } from "../ladder/places.ts";
import { search } from "../ladder/search/find.ts";

const LADDER_WAIT_MS = 2_000;
const PATHS_CONSIDERED = 200;
const NAMED_RUNGS = 12;
const FOUND_RUNGS = 12;
const RUNGS_CONSIDERED = 60;
/** How many of the best search hits also bring in the Insights about their files. */
const LIKELY_FILES = 3;
const INSIGHTS_CONSIDERED = 500;
const FOUND_INSIGHTS = 5;

export interface Related {
  rungs: Shown[];
  insights: Insight[];
}

interface Subject {
  lane: LaneRecord;
  text: string;
  /** Files, folders and globs, the most relevant first. */
  paths: string[];
  /** False for a review, whose brief has the diff instead. */
  withRungs: boolean;
}

function searchIn(
  { engine, repo }: Pick<RepoCall, "engine" | "repo">,
  query: Omit<SearchQuery, "scope" | "hints">,
): Promise<Shown[]> {
  return search(engine, { ...query, scope: { repoId: repo.id } }, repo);
}

/**
 * Returns the files that a task with this text is most likely to change, best first, or none if nothing matches. It
 * uses the Ladder as it is, and doesn't wait for it.
 */
export async function likelyFiles(engine: Engine, repo: RepoRow, text: string, limit: number): Promise<string[]> {
  const found = await searchIn({ engine, repo }, { query: text, kinds: ["file"], limit });
  return found.map(({ path }) => filePath(path));
}

function distinct<T>(items: T[], keyOf: (item: T) => string): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

async function namedRungs(state: RepoState, paths: string[]): Promise<Shown[]> {
  const named: Shown[] = [];
  for (const path of paths.slice(0, NAMED_RUNGS)) {
    const id = documentId("file", codePath(filePath(path.replace(/\/\*\*$/, ""))));
    const shown = await state.db.search.shown(state.repo.id, id);
    if (shown) named.push(shown);
  }
  return named;
}

async function relatedRungs(call: RepoCall, { text, paths }: Subject): Promise<Shown[]> {
  const named = paths.length > 0 ? await call.read((state) => namedRungs(state, paths)) : [];
  const query = [text, ...paths].join("\n");
  const found = await searchIn(call, { query, kinds: ["file", "function"], limit: RUNGS_CONSIDERED });
  const inside = found.filter(({ path }) => inScope(paths, [path.replace(/#[^#/]*$/, "")]).length > 0);
  const best = distinct([...inside.slice(0, FOUND_RUNGS / 2), ...found], ({ path }) => path).slice(0, FOUND_RUNGS);
  return distinct([...named, ...best], ({ path }) => path);
}

/**
 * Returns the Insights on the task's paths, then those that match its words, then the general ones of its Lane and
 * above.
 */
async function relatedInsights(call: RepoCall, subject: Subject, rungs: Shown[]): Promise<Insight[]> {
  const live = await call.read((state) => state.rows("insights").find("newestLive", INSIGHTS_CONSIDERED));
  if (live.length === 0) return [];
  const likely = rungs.filter(({ kind }) => kind === "file").slice(0, LIKELY_FILES);
  const atHand = [...subject.paths, ...likely.map(({ path }) => path)];
  const covered = new Set(
    inScope(
      subject.paths,
      live.flatMap(({ paths = [] }) => paths),
    ),
  );
  const onPaths = live.filter(
    ({ paths = [] }) => paths.some((path) => covered.has(path)) || inScope(paths, atHand).length > 0,
  );
  const hits = await searchIn(call, { query: subject.text, kinds: ["insight"], limit: FOUND_INSIGHTS, leastTerms: 2 });
  const { found, lineage } = await call.read(async (state) => ({
    found: await state.rows("insights").needAll(hits.map(({ path }) => path)),
    lineage: await lineageOf(state, subject.lane.id),
  }));
  const general = lineage.flatMap(({ id }) => live.filter(({ lane, paths }) => lane === id && !paths));
  return distinct([...onPaths, ...found, ...general], ({ id }) => id);
}

/** Finds the rungs and Insights related to a task, in this repo only. If the Ladder is behind, it is used as it is. */
export async function relatedTo(call: RepoCall, given: Subject): Promise<Related> {
  const { engine, repo } = call;
  const subject = { ...given, paths: [...new Set(given.paths)].slice(0, PATHS_CONSIDERED) };
  if (subject.withRungs)
    await waitForLadder(engine, repo, LADDER_WAIT_MS).catch((error) => engine.closing.aborted || engine.onError(error));
  const rungs = subject.withRungs ? await relatedRungs(call, subject) : [];
  return { rungs, insights: await relatedInsights(call, subject, rungs) };
}
