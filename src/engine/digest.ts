import { sha1 as sha1Bytes } from "@noble/hashes/legacy.js";
import { sha256 as sha256Bytes } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";

// These hashes are plain JavaScript, so they run on any host. Use them for keys and names, as they are too slow for
// files.

const encoder = new TextEncoder();

export function sha1(text: string): string {
  return bytesToHex(sha1Bytes(encoder.encode(text)));
}

export function sha256(text: string): string {
  return bytesToHex(sha256Bytes(encoder.encode(text)));
}
