import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing } from "../../git/files.ts";

const OID_DIGITS = 40;
const NEWLINE = 0x0a;
const PEELED = "^".charCodeAt(0);

/** Reads a repo's `packed-refs` once, and returns a function that looks up a ref in that snapshot. */
export async function readPackedRefs(dir: string): Promise<(ref: string) => string | null> {
  const file = (await unlessMissing(readFile(join(dir, "packed-refs")))) ?? Buffer.alloc(0);
  const isSorted = /^# pack-refs with:.* sorted /.test(file.toString("latin1", 0, file.indexOf(NEWLINE)));
  const lineAt = (offset: number): number => (offset > 0 ? file.lastIndexOf(NEWLINE, offset - 1) + 1 : 0);
  const endOf = (line: number): number => file.indexOf(NEWLINE, line) + 1 || file.length;

  /** Finds the ref's record by binary search. An annotated tag's record has a second line, which starts with `^`. */
  function recordFor(name: Buffer): Buffer {
    let [low, high] = [endOf(0), file.length];
    while (low < high) {
      let line = lineAt((low + high) >>> 1);
      if (file[line] === PEELED) line = lineAt(line - 1);
      const end = endOf(line);
      const order = name.compare(file.subarray(line + OID_DIGITS + 1, end - 1));
      if (order === 0) return file.subarray(line, end);
      if (order < 0) high = line;
      else low = file[end] === PEELED ? endOf(end) : end;
    }
    return Buffer.alloc(0);
  }

  return (ref) => {
    const records = isSorted ? recordFor(Buffer.from(ref)) : file;
    const end = records.indexOf(` ${ref}\n`);
    return end < OID_DIGITS ? null : records.toString("latin1", end - OID_DIGITS, end);
  };
}
