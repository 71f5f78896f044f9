import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { createAppAuth } from "@octokit/auth-app";
import { z } from "zod";
import type { CodeHost } from "../../engine/ports/code-host.ts";
import { HostDown } from "../../engine/ports/code-host.ts";
import type { SignIn } from "../../protocol/operations/mirror.ts";
import type { HostAddress } from "../../protocol/rules/host-address.ts";
import { SIGN_IN_HINT, signInFrom } from "../../protocol/upstream-sign-in.ts";
import { Api, type Credentials, type Surroundings } from "./api.ts";
import { Gitea } from "./gitea.ts";
import { GitHub } from "./github.ts";

const GH_MS = 30_000;
/** An installation's token lasts an hour. */
const APP_TOKEN_MS = 45 * 60_000;
const GH_TOKEN_MS = 5 * 60_000;

function notSignedIn(why: string): HostDown {
  return new HostDown("upstream_not_signed_in", why, SIGN_IN_HINT);
}

/** Keeps a token for a while, or until the host refuses it. */
function remembering(ms: number, { clock }: Surroundings, obtain: () => Promise<string>): Credentials {
  let known: { token: string; untilMs: number } | undefined;
  return {
    async token() {
      if (!known || known.untilMs <= clock()) known = { token: await obtain(), untilMs: clock() + ms };
      return known.token;
    },
    forget() {
      known = undefined;
    },
  };
}

async function tokenOfGh({ page }: HostAddress, { signal }: Surroundings): Promise<string> {
  const { host } = new URL(page);
  try {
    const { stdout } = await promisify(execFile)("gh", ["auth", "token", "--hostname", host], {
      signal,
      timeout: GH_MS,
    });
    return stdout.trim();
  } catch (error) {
    signal.throwIfAborted();
    const why = (error as NodeJS.ErrnoException).code === "ENOENT" ? "is not installed" : "is not signed in there";
    throw notSignedIn(`zz has no token for ${host}, and gh ${why}.`);
  }
}

/** Signs in as a GitHub App's installation, with a token that is good for this one repo. */
function appSignIn(
  address: HostAddress,
  { app_id, app_key }: Extract<SignIn, { app_id: string }>,
  surroundings: Surroundings,
): { credentials: Credentials; account(): Promise<string> } {
  async function token(): Promise<string> {
    try {
      return (await createAppAuth({ appId: app_id, privateKey: app_key })({ type: "app" })).token;
    } catch {
      throw notSignedIn(
        "ZZ_UPSTREAM_APP_KEY must hold the text of the App's private key, and ZZ_UPSTREAM_APP_ID its id.",
      );
    }
  }
  const app = new Api(address, { token }, surroundings);
  const credentials = remembering(APP_TOKEN_MS, surroundings, async () => {
    const found = await app.find("GET /repos/{owner}/{repo}/installation", {}, z.object({ id: z.number() }));
    if (!found) throw notSignedIn(`The GitHub App ${app_id} is not installed on ${address.page}.`);
    const wanted = { installation_id: found.id, repositories: [address.repo] };
    const route = "POST /app/installations/{installation_id}/access_tokens";
    return (await app.call(route, wanted, z.object({ token: z.string() }))).token;
  });
  return {
    credentials,
    account: async () => `${(await app.call("GET /app", {}, z.object({ slug: z.string() }))).slug}[bot]`,
  };
}

export function connectTo(
  address: HostAddress,
  given: SignIn | { from: "environment" | "gh" },
  surroundings: Surroundings,
): CodeHost {
  const signIn = "from" in given && given.from === "environment" ? signInFrom(process.env) : given;
  if (!signIn) throw notSignedIn("This process lacks the variables by which the mirror signs in.");
  if ("app_id" in signIn) {
    if (address.kind !== "github") throw notSignedIn("A GitHub App can't sign in to Gitea or Forgejo.");
    const { credentials, account } = appSignIn(address, signIn, surroundings);
    return new GitHub(new Api(address, credentials, surroundings), account);
  }
  const credentials =
    "token" in signIn
      ? { token: async () => signIn.token }
      : remembering(GH_TOKEN_MS, surroundings, () => tokenOfGh(address, surroundings));
  return new (address.kind === "github" ? GitHub : Gitea)(new Api(address, credentials, surroundings));
}
