import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import { sha256 } from "../engine/digest.ts";

export function newSecret(): string {
  return `zz_${bytesToHex(randomBytes(32))}`;
}

/** A secret is 256 random bits, so a fast hash is enough to protect it from someone who reads the database. */
export function hashOf(secret: string): string {
  return sha256(secret);
}
