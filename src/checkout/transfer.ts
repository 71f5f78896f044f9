import { exitOf, spawnGit } from "../git/run.ts";
import { type Setting, settingsEnvironment } from "../git/settings.ts";
import { Refusal } from "../protocol/refusal.ts";
import { withoutCredentials } from "../protocol/text.ts";
import { type Checkout, commitOf, REMOTE } from "./checkout.ts";

/** Where a repo in zz is, and the identity to use there. */
export interface Access {
  /** An HTTP address, or a path in local mode. */
  url: string;
  /** For a server. */
  token?: string;
  /** For a server: the short name of the managed agent to act as. */
  actAs?: string;
  /** For local mode: the Agent's full name. */
  pusher?: string;
}

export interface TransferOptions {
  signal?: AbortSignal;
  onProgress?: (line: string) => void;
}

const PROGRESS_LINE = /^(?:remote: )?(?:[A-Z][\w ]+: +\d|Total \d|Delta compression|Cloning into)/;

/** Passes the token in the environment, so that other users' `ps` can't show it and git doesn't store it. */
export function environmentFor({ url, token, actAs, pusher }: Access): Record<string, string> {
  if (pusher) return { ZZ_PUSHER: pusher };
  const settings: Setting[] = [
    ["credential.helper", ""],
    [`http.${url}.followRedirects`, "false"],
  ];
  if (token) settings.push([`http.${url}.extraHeader`, `Authorization: Basic ${btoa(`zz:${token}`)}`]);
  if (actAs) settings.push([`http.${url}.extraHeader`, `Zz-As: ${encodeURIComponent(actAs)}`]);
  return { GIT_TERMINAL_PROMPT: "0", ...settingsEnvironment(settings) };
}

async function transfer(
  [verb, ...args]: [string, ...string[]],
  { cwd, access, signal, onProgress }: TransferOptions & { cwd?: string; access?: Access },
): Promise<void> {
  const child = spawnGit([verb, "--progress", ...args], {
    cwd,
    signal,
    asUser: true,
    env: access && environmentFor(access),
    stdio: ["ignore", "ignore", "pipe"],
  });
  child.stderr?.on("data", (chunk: Buffer) => {
    const lines = chunk.toString().split(/[\r\n]/);
    const latest = lines.findLast((line) => PROGRESS_LINE.test(line));
    if (latest) onProgress?.(latest.trim());
  });
  const { code, stderr } = await exitOf(child, cwd);
  if (code === 0) return;
  const messages = stderr.split(/[\r\n]/).filter((line) => line.trim() !== "" && !PROGRESS_LINE.test(line));
  throw new Refusal(
    "broken",
    `git_${verb}_failed`,
    withoutCredentials([`git ${verb} failed:`, ...messages.map((line) => line.trimEnd())].join("\n    ")),
    "Put right what git reports, then run the command again.",
  );
}

/** Pushes to the URL, not the remote, and skips hooks, so that no tracking ref moves and no hook runs. */
export function push(checkout: Checkout, access: Access, refspecs: string[], options?: TransferOptions): Promise<void> {
  const flags = ["--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
  return transfer(["push", ...flags, "--", access.url, ...refspecs], { ...options, cwd: checkout.root, access });
}

/** Fetches `ref` unless the checkout already has `commit`. It adds objects, and moves no ref. */
export async function fetchCommit(checkout: Checkout, access: Access, ref: string, commit: string): Promise<void> {
  if (await commitOf(checkout, commit)) return;
  const flags = ["--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no"];
  await transfer(["fetch", ...flags, "--", access.url, ref], { cwd: checkout.root, access });
}

/** The ids that the repo's branches and tags have, by their full names. */
export async function hostedRefs(checkout: Checkout, access: Access): Promise<Map<string, string>> {
  const listing = await checkout.text(["ls-remote", "--heads", "--tags", "--refs", "--", access.url], {
    env: environmentFor(access),
  });
  return new Map([...listing.matchAll(/^(\w+)\t(.+)$/gm)].map(([, id = "", ref = ""]) => [ref, id]));
}

/** Clones without checking out, because git-lfs would then fetch from any URL that the repo's `.lfsconfig` names. */
export function clone(access: Access, folder: string, options?: TransferOptions): Promise<void> {
  return transfer(["clone", "--no-checkout", "--origin", REMOTE, "--", access.url, folder], { ...options, access });
}

/** Copies a repo from anywhere that the user's own git can reach. */
export function cloneBare(source: string, folder: string, options: TransferOptions = {}): Promise<void> {
  return transfer(["clone", "--bare", "--template=", "--", source, folder], options);
}

/** Copies one branch of a repo in zz into a new bare repo. */
export function cloneBranch(access: Access, branch: string, folder: string, options?: TransferOptions): Promise<void> {
  const alone = ["--bare", "--template=", "--no-local", "--no-tags", "--single-branch"];
  return transfer(["clone", ...alone, `--branch=${branch}`, "--", access.url, folder], { ...options, access });
}
