import { yieldToEventLoop } from "../sleep.ts";

// A request or a reply may have a list of 100,000 items. Turning that into JSON in one go would keep every other
// request waiting, so these functions take a top-level list a piece at a time.

const ITEMS_IN_A_PIECE = 2_000;

function isLongList(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.length > ITEMS_IN_A_PIECE;
}

export function hasLongList(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && Object.values(value).some(isLongList);
}

/** Yields the JSON of each run of items, without the brackets. */
async function* piecesOf(list: unknown[]): AsyncGenerator<string> {
  for (let from = 0; from < list.length; from += ITEMS_IN_A_PIECE) {
    await yieldToEventLoop();
    yield JSON.stringify(list.slice(from, from + ITEMS_IN_A_PIECE)).slice(1, -1);
  }
}

/** Yields texts that add up to what `JSON.stringify` gives. */
export async function* jsonPiecesOf(value: Record<string, unknown>): AsyncGenerator<string> {
  let before = "{";
  for (const [name, field] of Object.entries(value)) {
    const start = `${before}${JSON.stringify(name)}:`;
    if (isLongList(field)) {
      let separator = `${start}[`;
      for await (const piece of piecesOf(field)) {
        yield separator + piece;
        separator = ",";
      }
      yield "]";
    } else {
      const text: string | undefined = JSON.stringify(field);
      if (text === undefined) continue;
      yield start + text;
    }
    before = ",";
  }
  yield before === "{" ? "{}" : "}";
}

/** Gives the same text as `JSON.stringify`. */
export async function stringifyInPieces(value: unknown): Promise<string> {
  if (!hasLongList(value)) return JSON.stringify(value);
  const pieces: string[] = [];
  for await (const piece of jsonPiecesOf(value)) pieces.push(piece);
  const text = pieces.join("");
  await yieldToEventLoop();
  return text;
}

/** Replaces each long list with digests of its pieces. Two results are equal only if the inputs are. */
export async function withListsDigested(
  input: Record<string, unknown>,
  digest: (text: string) => Buffer,
): Promise<Record<string, unknown>> {
  const short = { ...input };
  for (const [name, field] of Object.entries(input)) {
    if (!isLongList(field)) continue;
    const digests: string[] = [];
    for await (const piece of piecesOf(field)) digests.push(digest(piece).toString("base64"));
    short[name] = { digests };
  }
  return short;
}
