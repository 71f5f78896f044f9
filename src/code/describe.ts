import { describePlain, describeUnread, textIn, whyNotParsed } from "./describe/unparsed.ts";
import { formatOf, languageOf } from "./languages.ts";
import { JobFailure, MAX_THREADS, type ParserPool, parserPool } from "./pool.ts";

export interface SourceFile {
  path: string;
  /** Git's: 100644, 100755, 120000 for a symbolic link or 160000 for a submodule. */
  mode: string;
  size: number;
  /** Null for a submodule, and when `isWorthReading` returned false. */
  bytes: Buffer | null;
}

/** A function, class or other declaration; or a section of a document. */
export interface Part {
  /** Unique in its file. */
  name: string;
  kind: "function" | "lines";
  summary: string;
  signature?: string;
  lines: [number, number];
  /** Changes exactly when its text does. */
  digest: string;
}

export interface FileFacts {
  summary: string;
  language?: string;
  parts: Part[];
}

export interface FileText {
  path: string;
  text: string;
}

/** About a tenth of a second's work, which is as long as a merge may have to wait for a thread. */
const BATCH_CHARS = 128 * 1024;

/** Returns the file's facts if they need no parser, and otherwise the text to parse. */
function triage(file: SourceFile): FileFacts | FileText {
  const text = textIn(file);
  if (text === null) return { summary: describeUnread(file), parts: [] };
  const { path } = file;
  const language = languageOf(path, text)?.name ?? formatOf(path);
  const reason = whyNotParsed(file, text);
  if (language && !reason) return { path, text };
  return { summary: reason ?? describePlain({ path, text }), language, parts: [] };
}

function* batchesOf(files: FileText[]): Generator<FileText[]> {
  let [batch, chars] = [[] as FileText[], 0];
  for (const file of files) {
    batch.push(file);
    chars += file.text.length;
    if (chars < BATCH_CHARS) continue;
    yield batch;
    [batch, chars] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** One bad file fails its whole batch, so a failed batch is retried in halves until that file is isolated. */
async function parse(pool: ParserPool, batch: FileText[]): Promise<FileFacts[]> {
  try {
    return await pool.run("describeTexts", batch);
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
    if (batch.length === 1)
      return batch.map((file) => ({ summary: `${describePlain(file)} It could not be parsed.`, parts: [] }));
    const half = batch.length >> 1;
    return [...(await parse(pool, batch.slice(0, half))), ...(await parse(pool, batch.slice(half)))];
  }
}

/** Describes each file without using a model. */
export async function describeFiles(files: readonly SourceFile[], pool: ParserPool = parserPool): Promise<FileFacts[]> {
  const sorted = files.map(triage);
  const batches = batchesOf(sorted.filter((one) => "text" in one));
  const parsed = new Map<FileText, FileFacts | undefined>();
  await Promise.all(
    Array.from({ length: MAX_THREADS }, async () => {
      for (const batch of batches) {
        const facts = await parse(pool, batch);
        for (const [index, file] of batch.entries()) parsed.set(file, facts[index]);
      }
    }),
  );
  return sorted.map((one) => ("text" in one ? (parsed.get(one) as FileFacts) : one));
}
