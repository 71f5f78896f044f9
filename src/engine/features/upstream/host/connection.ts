import type { SignIn } from "../../../../protocol/operations/mirror.ts";
import { conflict } from "../../../../protocol/refusal.ts";
import type { HostAddress } from "../../../../protocol/rules/host-address.ts";
import { hostAddressOf } from "../../../../protocol/rules/host-address.ts";
import { credentialsLost } from "../../../../protocol/rules/mirror.ts";
import { SIGN_IN_HINT } from "../../../../protocol/upstream-sign-in.ts";
import type { CodeHost } from "../../../ports/code-host.ts";
import type { Engine } from "../../../runtime/engine.ts";
import type { HostRecord } from "../../../schema/upstream-rows.ts";
import type { MirrorRecord, StoredRemote } from "../../../schema/working-tables.ts";

export function addressOf({ remote, host }: Pick<MirrorRecord, "remote"> & { host: HostRecord }): HostAddress {
  return hostAddressOf(remote.url, host.kind);
}

export async function connect(engine: Engine, remote: StoredRemote, host: HostRecord): Promise<CodeHost> {
  const address = addressOf({ remote, host });
  if (!("sealed" in host.sign_in)) return engine.network.openHost(address, host.sign_in);
  const text = await engine.secrets.unsealFor(address.api, host.sign_in.sealed);
  if (text === undefined) throw credentialsLost(remote.url);
  return engine.network.openHost(address, JSON.parse(text));
}

/**
 * Chooses a mirror's credentials once, when it is set. If each sync took whatever token its process had, one that was
 * exported for another host would be sent to this one.
 */
export async function chooseSignIn(
  engine: Engine,
  address: HostAddress,
  given: SignIn | undefined,
  kept: HostRecord["sign_in"] | undefined,
): Promise<HostRecord["sign_in"]> {
  if (given) return { sealed: await engine.secrets.sealFor(address.api, JSON.stringify(given)) };
  if (kept) return kept;
  if (engine.network.hasSignIn()) return { from: "environment" };
  if (address.kind === "github") return { from: "gh" };
  throw conflict("upstream_not_signed_in", `zz has no token for ${address.page}.`, SIGN_IN_HINT);
}
