import type { Readable } from "node:stream";

export const FLUSH = "0000";
const LENGTH_DIGITS = 4;

/** Git's framing: four hex digits that count themselves and the payload. */
export function pktLine(payload: string | Buffer): Buffer {
  const bytes = Buffer.from(payload);
  return Buffer.concat([Buffer.from((bytes.length + LENGTH_DIGITS).toString(16).padStart(LENGTH_DIGITS, "0")), bytes]);
}

/** Yields the packets between one flush packet and the next, without their newlines. Leaves `input` open. */
export async function* pktSections(input: Readable): AsyncGenerator<Buffer[], void> {
  let section: Buffer[] = [];
  let unread = Buffer.alloc(0);
  for await (const chunk of input.iterator({ destroyOnReturn: false })) {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= LENGTH_DIGITS) {
      const digits = unread.toString("latin1", 0, LENGTH_DIGITS);
      if (!/^(?!000[1-3])[0-9a-f]{4}$/i.test(digits)) throw new Error("The input is not in git's pkt-line format.");
      const length = Math.max(Number.parseInt(digits, 16), LENGTH_DIGITS);
      if (unread.length < length) break;
      const payload = unread.subarray(LENGTH_DIGITS, length);
      unread = unread.subarray(length);
      if (digits === FLUSH) {
        yield section;
        section = [];
      } else section.push(payload.at(-1) === 0x0a ? payload.subarray(0, -1) : payload);
    }
  }
}
