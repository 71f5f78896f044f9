import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { isAbsolute, join, posix } from "node:path";
import { type GitOptions, gitText, runGit } from "../git/run.ts";
import { type RawName, rawName } from "../git-objects/tree.ts";
import { quote } from "../protocol/refusal.ts";
import { withoutCredentials } from "../protocol/text.ts";
import { CERTIFICATE_VARIABLES, variablesNamed } from "../sandbox/environment.ts";
import { allows } from "../sandbox/hosts.ts";
import { isWithin, realPathOf } from "../sandbox/mounts.ts";
import { textOf } from "./entries.ts";
import { parseConfigEntry, sectionsOf } from "./git-config.ts";
import type { Machine } from "./machine.ts";
import { ensureBareRepo, oneAtATime } from "./store.ts";
import { readUserGit, type UserGit } from "./user-git.ts";

const FETCH_MS = 30 * 60_000;
const NETWORK_VARIABLES = [
  ...CERTIFICATE_VARIABLES,
  "http_proxy",
  "https_proxy",
  "HTTPS_PROXY",
  "no_proxy",
  "NO_PROXY",
];

/** An entry of `.gitmodules`. */
export interface Declared {
  name: string;
  url: string;
  /** Its `update` is `none`, so a clone leaves it empty. */
  isOptional: boolean;
}

/** The submodules that a `.gitmodules` declares, by path. `source` is `--blob ID` or `--file PATH`. */
export async function readDeclared(gitDir: string, ...source: [string, string]): Promise<Map<RawName, Declared>> {
  const text = await gitText(["config", "-z", "--no-includes", ...source, "--list"], { gitDir, allow: [1, 128] });
  const sections = sectionsOf(text.split("\0").filter(Boolean).map(parseConfigEntry), "submodule");
  return new Map(
    [...sections].flatMap(([name, { path, url, update }]): [RawName, Declared][] =>
      path && url ? [[rawName(path.replace(/^\.\/|\/$/g, "")), { name, url, isOptional: update === "none" }]] : [],
    ),
  );
}

/** Where the submodules of one repo may be fetched from. A submodule has sources of its own, for those inside it. */
export interface Sources {
  machine: Machine;
  user: UserGit;
  signal: AbortSignal;
  /** What an address that starts with `../` is relative to. */
  parentUrl: string;
  /** The user's own checkout of this repo. */
  checkout: string | undefined;
  /** The commit of this repo that the default branch has. */
  landed: { gitDir: string; commit: string } | undefined;
}

export interface Fetched {
  /** A bare repo that holds only what came from `url`. */
  gitDir: string;
  url: string;
  /** Returns the sources for the submodules nested in this one. */
  inner(): Promise<Sources>;
}

function resolveUrl(url: string, parentUrl: string): string {
  if (!/^\.\.?\//.test(url)) return url;
  const [, host = "", path = ""] = /^(\w+:\/\/[^/]*|[^/]+:)?(.*)$/s.exec(withoutCredentials(parentUrl)) ?? [];
  return host + posix.join(path, url);
}

/**
 * Whether the sandbox lets an agent reach this address. zz must not fetch for an agent what the agent could not fetch
 * itself.
 */
function isAllowedBySandbox({ sandbox, allowances }: Machine, url: string): boolean {
  if (!sandbox) return true;
  const path = url.replace(/^file:\/\//, "");
  const real = (each: string): string => realPathOf(each) ?? each;
  if (isAbsolute(path))
    return [...allowances.readable, ...allowances.writable].some((allowed) => isWithin(real(allowed), real(path)));
  // Git and this parser could read an address with a backslash or a user name as two different hosts.
  if (!/^https?:\/\/[\w.:-]+\//.test(url) || !URL.canParse(url)) return false;
  const { hostname: name, port, protocol } = new URL(url);
  return allows(sandbox.reachable, { name, port: Number(port) || (protocol === "https:" ? 443 : 80) });
}

/** Options that run git without the user's configuration, credential helpers, ssh keys or `.netrc`. */
function anonymously({ machine, user }: Sources): GitOptions {
  const protocols = ["https", "http", "git", ...(user.allowsLocalSubmodules ? ["file"] : [])];
  const network = variablesNamed(machine.env, NETWORK_VARIABLES) as Record<string, string>;
  return { env: { ...network, HOME: devNull, GIT_ALLOW_PROTOCOL: protocols.join(":") } };
}

const AS_USER: GitOptions = { asUser: true, env: { GIT_TERMINAL_PROMPT: "0", LC_ALL: "C" } };

/** Fetches a commit. Returns the reason if that failed, and undefined if it succeeded. */
async function fetchCommit(
  url: string,
  commit: string,
  flags: string[],
  options: GitOptions,
): Promise<string | undefined> {
  const has = async (): Promise<boolean> =>
    (await runGit(["rev-list", "--quiet", "--objects", commit, "--not", "--all"], { ...options, allow: [128] }))
      .code === 0;
  const fetch = (...refspecs: string[]) =>
    runGit(
      [...flags, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--", url, ...refspecs],
      {
        ...options,
        allow: [1, 128],
      },
    );
  if (await has()) return undefined;
  const all = await fetch("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*");
  if (await has()) return undefined;
  if (all.code === 128) return all.stderr.match(/^fatal: (.*)/m)?.[1] ?? "git failed";
  // A server may still send a commit that is on no branch, such as a pull request's, when it is requested by id.
  await fetch(`${commit}:refs/wanted/${commit}`);
  return (await has()) ? undefined : "it has no such commit";
}

/**
 * Fetches a submodule's commit, or returns why it can't. A change can edit `.gitmodules`, so the user's credentials go
 * only to an address in their own git configuration. An address that is not yet on the default branch must also be
 * allowed by the sandbox.
 */
export async function fetchSubmodule(
  sources: Sources,
  path: RawName,
  declared: Declared,
  commit: string,
): Promise<Fetched | { problem: string }> {
  const { machine, user, landed } = sources;
  const before = landed && (await readDeclared(landed.gitDir, "--blob", `${landed.commit}:.gitmodules`));
  const isLanded = [...(before?.values() ?? [])].some(({ url }) => url === declared.url);
  const url = resolveUrl(declared.url, sources.parentUrl);
  const accepted = [...user.submoduleUrls]
    .filter(([name, own]) => own === url || (isLanded && name === declared.name))
    .map(([, own]) => ({ url: own, flags: [], options: AS_USER }));
  const flags = isLanded ? [] : ["-c", "http.followRedirects=false"];
  const anonymous = isLanded || isAllowedBySandbox(machine, url) ? [{ url, flags, options: anonymously(sources) }] : [];

  let said = "the sandbox does not allow that address, and it is not on the default branch";
  for (const source of [...accepted, ...anonymous]) {
    const digest = createHash("sha256").update(source.url).digest("hex").slice(0, 16);
    const gitDir = join(machine.root, "submodules", `${digest}.git`);
    await ensureBareRepo(gitDir);
    const signal = AbortSignal.any([sources.signal, AbortSignal.timeout(FETCH_MS)]);
    const options = { ...source.options, gitDir, cwd: gitDir, signal };
    const problem = await oneAtATime(gitDir, () => fetchCommit(source.url, commit, source.flags, options));
    if (problem === undefined)
      return { gitDir, url: source.url, inner: () => sourcesInside(sources, path, gitDir, source.url) };
    said = problem;
    if (problem === "it has no such commit" && source.url === url) break;
  }
  const from = quote(withoutCredentials(url));
  return { problem: `its commit ${commit.slice(0, 12)} can't be fetched from ${from}: ${withoutCredentials(said)}` };
}

async function sourcesInside(outer: Sources, path: RawName, gitDir: string, parentUrl: string): Promise<Sources> {
  const own = outer.checkout && join(outer.checkout, textOf(path));
  const checkout = own && existsSync(join(own, ".git")) ? own : undefined;
  const { landed } = outer;
  const asking = ["rev-parse", "--verify", "--quiet", `${landed?.commit}:${textOf(path)}`];
  const commit = landed && (await gitText(asking, { gitDir: landed.gitDir, allow: [1, 128] }));
  return {
    ...outer,
    parentUrl,
    checkout,
    user: await readUserGit(checkout),
    landed: commit ? { gitDir, commit } : undefined,
  };
}
