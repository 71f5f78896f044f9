import { existsSync } from "node:fs";
import { type GitOptions, type GitResult, gitText, runGit } from "../git/run.ts";
import { missing, quote } from "../protocol/refusal.ts";

export const REMOTE = "zz";

/** Names that a default branch tends to have, the likeliest first. */
const USUAL_BRANCHES = ["main", "master", "trunk", "develop"];

export interface CheckoutSettings {
  email: string | undefined;
  /** The address of the remote `zz`. */
  remoteUrl: string | undefined;
  slug: string | undefined;
}

export interface RemoteSetup {
  url: string;
  slug: string;
  /** For a server: its URL, and the shell command that gives git a token for it. */
  credentials?: { server: string; helper: string };
}

/** A repo of the user's own. Git runs there with their environment and configuration. */
export interface Checkout {
  /** The top of the working tree, or the folder of a bare repo. */
  readonly root: string;
  /** The folder that has its objects and refs, which all of its worktrees share. */
  readonly gitDir: string;
  readonly shallow: boolean;
  readonly objectFormat: string;
  run(args: string[], options?: GitOptions): Promise<GitResult>;
  text(args: string[], options?: GitOptions): Promise<string>;
}

/** Runs git only once, because nearly every command starts by calling this. */
export async function readSettings(cwd: string): Promise<CheckoutSettings> {
  const keys = "^(user\\.email|remote\\.zz\\.(url|zzrepo))$";
  const text = await gitText(["config", "-z", "--get-regexp", keys], { cwd, asUser: true, allow: [1] });
  const values = new Map(text.split("\0").map((entry) => entry.split("\n", 2) as [string, string]));
  return {
    email: values.get("user.email") || undefined,
    remoteUrl: values.get("remote.zz.url"),
    slug: values.get("remote.zz.zzrepo"),
  };
}

export async function openCheckout(cwd: string): Promise<Checkout> {
  const questions = [
    "--is-shallow-repository",
    "--show-object-format",
    "--is-inside-work-tree",
    "--path-format=absolute",
    "--git-common-dir",
  ];
  const found = await runGit(["rev-parse", ...questions], { cwd, asUser: true, allow: [128] });
  if (found.code !== 0) {
    throw missing(
      "no_checkout",
      `${quote(cwd)} is not in a git checkout (${found.stderr.trim().replace(/^fatal: /, "")}).`,
      "Go to one, or make one here with `git init`.",
    );
  }
  const [shallow, objectFormat = "", inTree, ...gitDir] = found.stdout.toString().slice(0, -1).split("\n");
  const top = inTree === "true" ? "--show-toplevel" : "--absolute-git-dir";
  const root = await gitText(["rev-parse", top], { cwd, asUser: true });
  return {
    root,
    gitDir: gitDir.join("\n"),
    shallow: shallow === "true",
    objectFormat,
    run: (args, options) => runGit(args, { ...options, cwd: root, asUser: true }),
    text: (args, options) => gitText(args, { ...options, cwd: root, asUser: true }),
  };
}

export function isCheckoutRoot(folder: string): boolean {
  return existsSync(`${folder}/.git`);
}

/** The commit that a revision names, if it is there. */
export async function commitOf(checkout: Checkout, revision: string): Promise<string | undefined> {
  return (
    (await checkout.text(["rev-parse", "--quiet", "--verify", `${revision}^{commit}`], { allow: [1] })) || undefined
  );
}

export async function mergeBase(checkout: Checkout, ...commits: string[]): Promise<string | undefined> {
  return (await checkout.text(["merge-base", ...commits], { allow: [1, 128] })) || undefined;
}

/** The names under a prefix such as `refs/heads/`, without it. */
export async function refsUnder(checkout: Checkout, prefix: string): Promise<string[]> {
  const refs = await checkout.text(["for-each-ref", "--format=%(refname)", prefix]);
  return refs === "" ? [] : refs.split("\n").map((ref) => ref.slice(prefix.length));
}

async function symbolicRefTarget(checkout: Checkout, ref: string, prefix: string): Promise<string | undefined> {
  const target = await checkout.text(["symbolic-ref", "--quiet", ref], { allow: [1, 128] });
  return target.startsWith(prefix) ? target.slice(prefix.length) : undefined;
}

/** The remote that the checkout was cloned from: `origin`, or else its only one beside zz. */
export async function originOf(checkout: Checkout): Promise<string | undefined> {
  const remotes = (await checkout.text(["remote"])).split("\n").filter((name) => name !== "" && name !== REMOTE);
  return remotes.length === 1 ? remotes[0] : remotes.find((name) => name === "origin");
}

export async function isPartialClone(checkout: Checkout): Promise<boolean> {
  const keys = "^(remote\\..*\\.promisor|extensions\\.partialclone)$";
  return (await checkout.text(["config", "--get-regexp", keys], { allow: [1] })) !== "";
}

/** Undefined while HEAD is detached. */
export function currentBranch(checkout: Checkout): Promise<string | undefined> {
  return symbolicRefTarget(checkout, "HEAD", "refs/heads/");
}

/**
 * Guesses the default branch. `origin/HEAD` is used if it exists. Otherwise it is the current branch, unless that looks
 * like a topic branch: its name is not a usual default, and HEAD has been on a branch whose name is.
 */
export async function defaultBranchOf(checkout: Checkout): Promise<string> {
  const [upstream, current, branches] = await Promise.all([
    symbolicRefTarget(checkout, "refs/remotes/origin/HEAD", "refs/remotes/origin/"),
    currentBranch(checkout),
    refsUnder(checkout, "refs/heads/"),
  ]);
  if (upstream && (await commitOf(checkout, `refs/remotes/origin/${upstream}`))) return upstream;
  if (current && USUAL_BRANCHES.includes(current)) return current;
  const usual = USUAL_BRANCHES.filter((name) => branches.includes(name));
  const moves = await checkout.text(["log", "--walk-reflogs", "--format=%gs", "HEAD", "--"], { allow: [128] });
  const visited = usual.find((name) => moves.includes(`checkout: moving from ${name} to `));
  return visited ?? current ?? usual[0] ?? branches[0] ?? "main";
}

/** Adds the remote `zz`, or points it somewhere new. */
export async function setRemote(checkout: Checkout, { url, slug, credentials }: RemoteSetup): Promise<void> {
  const set = (key: string, value: string): Promise<string> =>
    checkout.text(["config", "--local", "--replace-all", key, value]);
  await set(`remote.${REMOTE}.zzRepo`, slug);
  await set(`remote.${REMOTE}.fetch`, `+refs/heads/*:refs/remotes/${REMOTE}/*`);
  await set(`remote.${REMOTE}.url`, url);
  if (!credentials) {
    // The hook runs in zz's copy, and can't see this checkout's own user.email.
    await set(`remote.${REMOTE}.receivepack`, 'ZZ_PUSHER="$(git config user.email)" git receive-pack');
    return;
  }
  const section = `credential.${credentials.server}`;
  await set(`${section}.useHttpPath`, "true");
  // An empty value clears the user's other helpers, which would store the token.
  await set(`${section}.helper`, "");
  await checkout.text(["config", "--local", "--add", `${section}.helper`, `!${credentials.helper}`]);
}
