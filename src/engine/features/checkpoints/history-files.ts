import * as z from "zod";
import { LaneId, ROOT_LANE, Time } from "../../../protocol/names.ts";
import type { Entry } from "../../../protocol/nouns/entry.ts";
import { tryParse } from "../../../protocol/parse.ts";
import { conflict } from "../../../protocol/refusal.ts";
import { readLaneFile } from "./lane-file.ts";
import { badFile, FORMAT_VERSION, type MetaFiles, PATHS, parseJson } from "./layout.ts";

const FiledEntry = z.looseObject({
  seq: z.int().min(1).optional(),
  id: z.string().max(100).optional(),
  type: z.string(),
  from: z.string(),
  at: Time,
});

const FiledLane = z.looseObject({ id: LaneId });

/** An entry as it appears in a Lane's files. Another program may have left out its `seq` and `id`. */
export type FiledEntry = z.infer<typeof FiledEntry> & { lane: string };
export type FiledLane = z.infer<typeof FiledLane> & { history: FiledEntry[] };

function parsed<T extends z.ZodType>(schema: T, value: unknown, path: string): z.output<T> {
  const result = tryParse(schema, value, "it");
  if ("fault" in result) throw badFile(path, result.fault.sentence);
  return result.value;
}

function* linesOf(bytes: Buffer): Generator<string> {
  for (let start = 0; start < bytes.length; ) {
    const newline = bytes.indexOf("\n", start);
    const end = newline < 0 ? bytes.length : newline;
    yield bytes.toString("utf8", start, end);
    start = end + 1;
  }
}

async function* historyOf(
  files: MetaFiles,
  lane: string,
  path: string,
  newest: Iterable<string>,
): AsyncGenerator<FiledEntry> {
  const entryAt = (place: string, text: string): FiledEntry => ({
    ...parsed(FiledEntry, parseJson(place, text), place),
    lane,
  });
  const folder = `${PATHS.lanes}/${lane}`;
  for (const name of await files.list(folder)) {
    let number = 0;
    for (const line of linesOf((await files.bytes(`${folder}/${name}`)) as Buffer)) {
      number++;
      if (line.trim() !== "") yield entryAt(`${folder}/${name}, line ${number},`, line);
    }
  }
  let number = 0;
  for (const text of newest) yield entryAt(`${path}, entry ${++number},`, text);
}

/** A Lane whose history is read as it is needed, with one file in memory at a time. */
export interface OpenLane {
  lane: z.infer<typeof FiledLane>;
  history: AsyncIterable<FiledEntry>;
}

export async function* openLanes(files: MetaFiles): AsyncGenerator<OpenLane> {
  const format = Number((await files.text(PATHS.format)) ?? FORMAT_VERSION);
  if (!(format <= FORMAT_VERSION))
    throw conflict(
      "format_too_new",
      `That repo has format ${format}, and this zz reads up to ${FORMAT_VERSION}.`,
      "Use the newer zz that wrote it.",
    );
  for (const name of (await files.list(PATHS.lanes)).filter((name) => name.endsWith(".json"))) {
    const path = `${PATHS.lanes}/${name}`;
    const stored = await readLaneFile(files, path);
    const lane = parsed(FiledLane, stored?.fields, path);
    yield { lane, history: historyOf(files, lane.id, path, stored?.entries ?? []) };
  }
}

/** Every Lane with its history, the root first. If `from` is given, the entries before that `seq` are left out. */
export async function readLanes(files: MetaFiles, from = 1): Promise<FiledLane[]> {
  const lanes: FiledLane[] = [];
  for await (const { lane, history } of openLanes(files)) {
    const kept: FiledEntry[] = [];
    for await (const entry of history) if ((entry.seq ?? from) >= from) kept.push(entry);
    lanes.push({ ...lane, history: kept });
  }
  return lanes.sort((a, b) => Number(b.id === ROOT_LANE) - Number(a.id === ROOT_LANE));
}

/** Returns the history if the Lanes hold one as zz writes it, which starts at the `seq` of `from` and has no gaps. */
export function completeHistory(lanes: readonly FiledLane[], from = 1): Entry[] | undefined {
  const entries = lanes.flatMap(({ history }) => history).sort((a, b) => (a.seq ?? 0) - (b.seq ?? 0));
  const isComplete =
    (from > 1 || entries[0]?.type === "LANE") &&
    entries.every(({ seq, id }, index) => seq === from + index && id !== undefined);
  return isComplete ? (entries as unknown as Entry[]) : undefined;
}
