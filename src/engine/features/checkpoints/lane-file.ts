import { badFile, jsonText, type MetaFiles, PATHS, parseJson } from "./layout.ts";

// Every checkpoint that touches a Lane writes its file again. So the history in that file is kept short, by moving it
// into a sealed file, which is written only once, whenever it reaches one of these sizes.
const SEALED_ENTRIES = 1_000;
const SEALED_BYTES = 512 * 1024;
const LONG_ENTRY_BYTES = 32 * 1024;

const HISTORY_START = ',\n  "history": [';
const ENTRY_START = "\n    ";
const HISTORY_END = "\n  ]\n}\n";

export type File = [path: string, text: string];

/** A Lane's own file, as it was read. */
export interface StoredLane {
  /** Everything but its history. */
  fields: Record<string, unknown>;
  /** The JSON of each entry in its history. */
  entries: Iterable<string>;
}

/** Returns where each entry's JSON starts and ends, or undefined unless there is one to a line, as zz writes them. */
function entryRanges(bytes: Buffer, from: number, to: number): [start: number, end: number][] | undefined {
  const ranges: [number, number][] = [];
  for (let at = from; at < to; ) {
    const start = at + ENTRY_START.length;
    const lineEnd = bytes.indexOf("\n", start);
    const ending = lineEnd === to ? "}" : "},";
    if (bytes.toString("latin1", at, start + 1) !== `${ENTRY_START}{`) return undefined;
    if (bytes.toString("latin1", lineEnd - ending.length, lineEnd) !== ending) return undefined;
    ranges.push([start, lineEnd - ending.length + 1]);
    at = lineEnd;
  }
  return ranges;
}

function* textsAt(bytes: Buffer, ranges: readonly [number, number][]): Generator<string> {
  for (const [start, end] of ranges) yield bytes.toString("utf8", start, end);
}

/** Reads a Lane's file an entry at a time, since one that an earlier release wrote may be too long for a string. */
export async function readLaneFile(files: MetaFiles, path: string): Promise<StoredLane | undefined> {
  const bytes = await files.bytes(path);
  if (!bytes) return undefined;
  const [start, end] = [bytes.indexOf(HISTORY_START), bytes.length - HISTORY_END.length];
  const endsInHistory = start > 0 && bytes.toString("latin1", end) === HISTORY_END;
  const ranges = endsInHistory && entryRanges(bytes, start + HISTORY_START.length, end);
  if (ranges)
    return { fields: parseJson(path, `${bytes.toString("utf8", 0, start)}}`), entries: textsAt(bytes, ranges) };

  const { history = [], ...fields } = parseJson<Record<string, unknown> | null>(path, bytes.toString()) ?? {};
  if (!Array.isArray(history)) throw badFile(path, "history must be a list.");
  return { fields, entries: history.map((entry) => JSON.stringify(entry)) };
}

/** Divides a Lane's history among its files. The result doesn't depend on when the checkpoints were taken. */
export class LaneWriter {
  readonly #id: string;
  #sealedFiles: number;
  #newest: string[] = [];
  #bytes = 0;

  constructor(id: string, sealedFiles: number) {
    this.#id = id;
    this.#sealedFiles = sealedFiles;
  }

  /** Adds entries, given as JSON, and yields the sealed files that they fill. */
  *add(entries: Iterable<string>): Generator<File> {
    for (const entry of entries) {
      if (this.#newest.length >= SEALED_ENTRIES) yield this.#seal();
      const bytes = Buffer.byteLength(entry);
      this.#newest.push(entry);
      this.#bytes += bytes;
      if (bytes > LONG_ENTRY_BYTES || this.#bytes > SEALED_BYTES) yield this.#seal();
    }
  }

  /** The Lane's own file. It has one entry to a line, so that git can store the next checkpoint as a small delta. */
  finish(fields: object): File {
    const head = jsonText({ ...fields, sealed_files: this.#sealedFiles }).replace(/\n}\n$/, "");
    const history = this.#newest.map((entry) => ENTRY_START + entry).join(",");
    return [PATHS.lane(this.#id), head + HISTORY_START + history + HISTORY_END];
  }

  #seal(): File {
    const text = `${this.#newest.join("\n")}\n`;
    this.#newest = [];
    this.#bytes = 0;
    return [PATHS.sealed(this.#id, this.#sealedFiles++), text];
  }
}
