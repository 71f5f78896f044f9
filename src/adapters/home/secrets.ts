import { hash } from "node:crypto";
import type { Secrets } from "../../engine/ports.ts";
import { withoutKeys } from "../../secrets/known-keys.ts";
import { seal, unseal } from "../../secrets/seal.ts";
import { sealed, sealFor, unsealed, unsealFor } from "./credentials.ts";
import type { Home } from "./home.ts";

export function secretsOf(home: Home): Secrets {
  return {
    digest: (text) => hash("sha256", text, "buffer"),
    seal,
    unseal,
    sealRemote: (remote) => sealed(home, remote),
    unsealRemote: (stored) => unsealed(home, stored),
    sealFor: (purpose, text) => sealFor(home, purpose, text),
    unsealFor: (purpose, text) => unsealFor(home, purpose, text),
    withoutKeys,
  };
}
