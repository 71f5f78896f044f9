import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/**
 * Turns the bytes of a person's file into text, without its byte order mark. It reads UTF-8, UTF-16 with a byte order
 * mark, and Latin-1 with Windows' punctuation. Node's own TextDecoder gets that punctuation wrong on Node 20.
 */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, isUtf8(bytes) ? "utf-8" : "windows-1252");
}
