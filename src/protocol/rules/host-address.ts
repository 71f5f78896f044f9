import type { HostKind } from "../nouns/pull-request.ts";
import { malformed } from "../refusal.ts";

/** Where a repo's API is. */
export interface HostAddress {
  kind: HostKind;
  /** The API's root, with no slash at its end. */
  api: string;
  /** The repo's own page. */
  page: string;
  owner: string;
  repo: string;
}

const KNOWN_HOSTS: [RegExp, HostKind][] = [
  [/^github\.com$|\.ghe\.com$/, "github"],
  [/^(codeberg\.org|gitea\.com)$/, "gitea"],
];

/** The web address that goes with a git remote. Over ssh the port says nothing of the web server's. */
function webAddressOf(remote: string): URL | undefined {
  if (/^https?:/.test(remote)) return new URL(remote);
  const [, host, path] =
    /^ssh:\/\/(?:[^@/]*@)?([^/:]+)(?::\d+)?(\/.*)$/.exec(remote) ??
    /^(?:[^@/]*@)?([^/:]+):(?!\/\/)(.*)$/.exec(remote) ??
    [];
  if (!host || path === undefined) return undefined;
  return new URL(`https://${host.replace(/^ssh\.github\.com$/i, "github.com")}/${path.replace(/^\//, "")}`);
}

function apiOf(kind: HostKind, { hostname, origin }: URL, prefix: string): string {
  if (kind === "gitea") return `${origin}${prefix}/api/v1`;
  return KNOWN_HOSTS[0]?.[0].test(hostname) ? `https://api.${hostname}` : `${origin}/api/v3`;
}

export function hostAddressOf(remote: string, given: HostKind | undefined): HostAddress {
  const url = webAddressOf(remote.replace(/^(https?:\/\/)www\.(?=github\.com\/)/i, "$1"));
  const [, prefix, owner, repo] = /^(.*)\/([^/]+)\/([^/]+?)(?:\.git)?\/*$/.exec(url?.pathname ?? "") ?? [];
  const kind = given ?? KNOWN_HOSTS.find(([pattern]) => url && pattern.test(url.hostname))?.[1];
  if (!url || prefix === undefined || !owner || !repo || (kind === "github" && prefix))
    throw malformed(
      "not_a_host",
      `${remote} is not the address of a repo on GitHub, Gitea or Forgejo.`,
      "Give the address that you clone from, such as https://github.com/OWNER/REPO.git.",
    );
  if (!kind)
    throw malformed(
      "host_unknown",
      `The address doesn't say what kind of host ${url.host} is.`,
      "Add `--host github` for GitHub Enterprise, or `--host gitea` for Gitea or Forgejo.",
    );
  return { kind, api: apiOf(kind, url, prefix), page: `${url.origin}${prefix}/${owner}/${repo}`, owner, repo };
}
