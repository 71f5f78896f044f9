import { randomUUID } from "node:crypto";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";

const [QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');
/** `JSON.parse` takes a few milliseconds for this many characters. */
const PIECE_CHARACTERS = 256 * 1024;

/** Finds the long lists among an object's fields. For each, gives the places of its brackets and of some commas between. */
async function cutsIn(text: string, pieceLength: number): Promise<number[][]> {
  const lists: number[][] = [];
  let cuts: number[] | undefined;
  let depth = 0;
  let inString = false;
  for (let at = 0, pauseAt = 0; at < text.length; at++) {
    if (at >= pauseAt) {
      pauseAt = at + 4 * pieceLength;
      await yieldToEventLoop();
    }
    const code = text.charCodeAt(at);
    if (code === QUOTE) inString = !inString;
    else if (inString) at += code === BACKSLASH ? 1 : 0;
    else if (code === OPEN_ARRAY || code === OPEN_OBJECT) {
      if (++depth === 2 && code === OPEN_ARRAY) cuts = [at];
    } else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) {
      if (--depth !== 1) continue;
      if (cuts && cuts.length > 1 && code === CLOSE_ARRAY) lists.push([...cuts, at]);
      cuts = undefined;
    } else if (code === COMMA && depth === 2 && cuts && at - (cuts.at(-1) as number) > pieceLength) cuts.push(at);
  }
  return lists;
}

async function parseList(text: string, cuts: number[]): Promise<unknown[]> {
  const items: unknown[] = [];
  for (const [index, end] of cuts.slice(1).entries()) {
    await yieldToEventLoop();
    const piece: unknown[] = JSON.parse(`[${text.slice((cuts[index] as number) + 1, end)}]`);
    if (piece.length === 0) throw new SyntaxError("A list has a comma too many.");
    for (const item of piece) items.push(item);
  }
  return items;
}

/** Parses the object with a random text in place of each long list, and then puts the lists back. */
async function parseAround(text: string, lists: number[][]): Promise<unknown> {
  const listOf = new Map<unknown, unknown[]>();
  let outline = "";
  let from = 0;
  for (const cuts of lists) {
    const standIn = randomUUID();
    listOf.set(standIn, await parseList(text, cuts));
    outline += `${text.slice(from, cuts[0])}"${standIn}"`;
    from = (cuts.at(-1) as number) + 1;
  }
  const fields = Object.entries(JSON.parse(outline + text.slice(from)));
  if (fields.some(([name]) => listOf.has(name))) throw new SyntaxError("A list is in the place of a name.");
  return Object.fromEntries(fields.map(([name, value]) => [name, listOf.get(value) ?? value]));
}

/** Gives what `JSON.parse` does, but lets other requests run while it reads the long lists among an object's fields. */
export async function parseInPieces(text: string, pieceLength = PIECE_CHARACTERS): Promise<unknown> {
  const lists = text.length > 4 * pieceLength && /^\s*\{/.test(text) ? await cutsIn(text, pieceLength) : [];
  // Text that is not JSON is parsed again whole, so that the error names the right position.
  return lists.length === 0 ? JSON.parse(text) : parseAround(text, lists).catch(() => JSON.parse(text));
}
