import { type Command, Option } from "commander";
import type { ClientAuthMethod, ProviderSettings } from "../../hosts/http/provider.ts";
import { CLIENT_AUTH_METHODS } from "../../hosts/http/provider.ts";
import { readText } from "../../text-files/read.ts";
import { wrongUsage } from "../failure.ts";

const SECRET_VARIABLE = "ZZ_OIDC_CLIENT_SECRET";

export interface ProviderOptions {
  oidc?: string;
  oidcClientId?: string;
  oidcSecretFile?: string;
  oidcClientAuth?: ClientAuthMethod;
  oidcAllow?: string[];
}

function addToList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}

export function withProviderOptions(command: Command): Command {
  return command
    .option("--oidc <provider>", "sign people in with google, cloudflare:TEAM, or an OpenID issuer's URL")
    .option("--oidc-client-id <id>", "the client's id at the provider")
    .option("--oidc-secret-file <file>", `holds the client's secret (default: ${SECRET_VARIABLE})`)
    .addOption(
      new Option("--oidc-client-auth <method>", "how to send that secret, as the client is registered").choices(
        CLIENT_AUTH_METHODS,
      ),
    )
    .addOption(new Option("--oidc-allow <list>", "the addresses and domains that may sign in").argParser(addToList));
}

export async function providerSettings(options: ProviderOptions): Promise<ProviderSettings | undefined> {
  const {
    oidc: provider,
    oidcClientId: clientId,
    oidcSecretFile: file,
    oidcAllow: allow = [],
    oidcClientAuth: clientAuth,
  } = options;
  const inherited = process.env[SECRET_VARIABLE] ?? "";
  // The server's child processes must not inherit the secret.
  delete process.env[SECRET_VARIABLE];
  if (provider === undefined) {
    if (!clientId && !file && !clientAuth && allow.length === 0) return undefined;
    throw wrongUsage("No provider is named.", "Add --oidc google, --oidc cloudflare:TEAM or --oidc URL.");
  }
  if (!clientId) throw wrongUsage("--oidc needs the client's id.", "Add --oidc-client-id ID.");
  if (allow.length === 0)
    throw wrongUsage("--oidc needs to know who may sign in.", "Add --oidc-allow example.com,bob@example.org.");
  const clientSecret = (file ? await readText(file) : inherited).trim();
  if (!clientSecret)
    throw wrongUsage("--oidc needs the client's secret.", `Set ${SECRET_VARIABLE}, or add --oidc-secret-file FILE.`);
  return { provider, clientId, clientSecret, clientAuth, allow };
}
