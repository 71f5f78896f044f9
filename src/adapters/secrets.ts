import { hash } from "node:crypto";
import type { Secrets } from "../engine/ports.ts";
import { credentialsLost } from "../protocol/rules/mirror.ts";
import { withoutKeys } from "../secrets/known-keys.ts";
import { seal, unseal } from "../secrets/seal.ts";

/** The key that encrypts mirrors' credentials. No database or backup has it. */
export interface HostKey {
  /** Null if there is none yet, or it is lost. */
  read(): Promise<string | null>;
  readOrMake(): Promise<string>;
}

/** Derives a key for each URL, so that editing the URL in the database can't send the credentials elsewhere. */
function keyFor(hostKey: string, url: string): Buffer {
  return hash("sha256", JSON.stringify([hostKey.trim(), url]), "buffer");
}

export function secretsUnder(key: HostKey): Secrets {
  const sealFor: Secrets["sealFor"] = async (purpose, text) => seal(keyFor(await key.readOrMake(), purpose), text);

  async function unsealFor(purpose: string, sealed: string): Promise<string | undefined> {
    const derived = keyFor((await key.read()) ?? "", purpose);
    try {
      return unseal(derived, sealed);
    } catch {
      return undefined;
    }
  }

  return {
    digest: (text) => hash("sha256", text, "buffer"),
    seal,
    unseal,
    sealFor,
    unsealFor,
    sealRemote: async ({ credentials, ...remote }) =>
      credentials ? { ...remote, sealed: await sealFor(remote.url, JSON.stringify(credentials)) } : remote,
    async unsealRemote({ url, sealed }) {
      if (sealed === undefined) return { url };
      const text = await unsealFor(url, sealed);
      if (text === undefined) throw credentialsLost(url);
      return { url, credentials: JSON.parse(text) };
    },
    withoutKeys,
  };
}
