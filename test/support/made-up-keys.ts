// Keys are made at run time, so that no file of this repo looks as if it held one.
import { generateKeyPairSync, hash } from "node:crypto";

/** The same letters and digits for the same seed. */
export function madeUp(seed, length = 32) {
  const digits = [0, 1, 2, 3].map((round) => hash("sha512", `${seed} ${round}`, "base64")).join("");
  return digits.replace(/[^A-Za-z\d]/g, "").slice(0, length);
}

export const githubToken = (seed = "github") => ["ghp", madeUp(seed, 36)].join("_");

export const privateKey = () =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" }).toString();

export const fingerprintIn = (text) => /fingerprint ([\da-f]{16})/.exec(text)?.[1];
