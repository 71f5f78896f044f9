import { checkLimit, type Limits } from "../../protocol/limits.ts";
import { malformed, quote } from "../../protocol/refusal.ts";
import type { Incoming } from "./exchange.ts";
import { parseInPieces } from "./parse-in-pieces.ts";

const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');
const JSON_HINT = 'Send one JSON object in UTF-8, such as {"repo": "ada@example.com/hello"}.';
const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Returns a function that takes JSON text in chunks and returns the deepest nesting so far, without parsing it. */
export function createDepthGauge(): (piece: Uint8Array) => number {
  let depth = 0;
  let deepest = 0;
  let inString = false;
  let escaped = false;
  return (piece) => {
    for (let index = 0; index < piece.length; index++) {
      const byte = piece[index];
      if (escaped) escaped = false;
      else if (byte === QUOTE) inString = !inString;
      else if (inString) escaped = byte === BACKSLASH;
      else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) deepest = Math.max(deepest, ++depth);
      else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth--;
    }
    return deepest;
  };
}

/** Uses events, because breaking out of `for await` would destroy the socket before the refusal could be sent. */
function readWithinLimits(request: Incoming, limits: Limits, wrapping: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const depthAfter = createDepthGauge();
    const pieces: Buffer[] = [];
    let bytes = 0;
    const take = (piece: Buffer): void => {
      try {
        bytes += piece.length;
        checkLimit(limits, "body_bytes", bytes, "The request's body");
        checkLimit(limits, "body_nesting", depthAfter(piece) - wrapping, "The nesting of the request's body");
        pieces.push(piece);
      } catch (error) {
        pieces.length = 0;
        request.off("data", take);
        reject(error);
      }
    };
    const finish = (): void => {
      resolve(pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces));
      // The request may wait for minutes, and these listeners would keep its body in memory for that long.
      request.off("data", take).off("end", finish).off("error", reject);
    };
    if (request.destroyed) reject(request.errored);
    request.on("data", take);
    request.on("end", finish);
    request.on("error", reject);
  });
}

/**
 * The request's JSON, whatever its Content-Type says. An empty body is `{}`. The outermost `wrapping` levels don't
 * count towards the limit on nesting.
 */
export async function readJsonBody(request: Incoming, limits: Limits, wrapping = 0): Promise<unknown> {
  checkLimit(limits, "body_bytes", Number(request.headers["content-length"] ?? 0), "The request's body");
  const body = await readWithinLimits(request, limits, wrapping);
  if (body.length === 0) return {};
  let text: string;
  try {
    text = utf8.decode(body);
  } catch {
    throw malformed("invalid_json", "The request's body is not valid UTF-8.", JSON_HINT);
  }
  try {
    return await parseInPieces(text);
  } catch (error) {
    throw malformed("invalid_json", `The request's body is not JSON: ${quote((error as Error).message)}.`, JSON_HINT);
  }
}
