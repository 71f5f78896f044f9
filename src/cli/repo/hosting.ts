import type { Command } from "commander";
import { branchesOf } from "../../checkout/branches.ts";
import { type Checkout, commitOf, originOf } from "../../checkout/checkout.ts";
import { push } from "../../checkout/transfer.ts";
import type { Repo } from "../../protocol/nouns/repo.ts";
import type { Input } from "../../protocol/operations/registry.ts";
import { conflict, quote } from "../../protocol/refusal.ts";
import { some } from "../../protocol/text.ts";
import { counted, type Text } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { accessTo } from "./git-access.ts";
import { reportSent, sendLargeFiles } from "./large-files.ts";

const MAX_NAME_CHARACTERS = 100;
/** Keeps a command line well under what macOS allows. */
const REFSPECS_AT_ONCE = 1_000;

/** What a checkout would bring to a new repo. */
export interface Contents {
  /** The refspecs for the checkout's own branches and tags. */
  refspecs: string[];
  /** A refspec for each branch that has no local branch in the checkout. */
  otherRefspecs: string[];
  /** The id of every branch and tag. */
  tips: string[];
  /** The default branch's commit, if it has one. */
  head: string | undefined;
  /** Such as "2 branches and 1 tag". */
  summary: string;
  /** Messages for the user about branches that only remotes have. */
  notes: string[];
}

export interface LfsHistoryOption {
  lfsHistory: boolean;
}

export function withLfsHistoryOption(command: Command): Command {
  return command.option(
    "--no-lfs-history",
    "of the LFS objects that must be downloaded, take only those that the default branch needs now",
  );
}

export interface NewRepoOptions {
  description?: string;
  public?: boolean;
  defaultBranch?: string;
}

export function withNewRepoOptions(command: Command, usualBranch = "main"): Command {
  return command
    .option("--description <text>", "what it is")
    .option("--public", "let anyone read it")
    .option("--default-branch <branch>", `where changes land (default: ${usualBranch})`);
}

export function newRepoSettings(name: string, options: NewRepoOptions): Input<"repo_create"> {
  const { description, defaultBranch } = options;
  return { name, description, visibility: options.public ? "public" : "private", default_branch: defaultBranch };
}

/** Makes a valid repo name from the last part of a path or URL. */
export function repoNameFrom(source: string): string {
  const path = source.replace(/(?:\/*\.(?:git|bundle))?\/*$/i, "");
  const name = (path.split(/[/:]/).at(-1) ?? "").replace(/[^\w.-]+/g, "-").replace(/^[.-]+|-+$/g, "");
  return name.slice(0, MAX_NAME_CHARACTERS) || "repo";
}

export function checkHostable(checkout: Checkout, subject: string): void {
  if (checkout.objectFormat !== "sha1") {
    throw conflict(
      "unsupported_object_format",
      `${subject} names its objects with SHA-256, and zz hosts only SHA-1 repos.`,
      "Convert it: pipe `git fast-export --all` into `git fast-import` in a new repo.",
    );
  }
  if (checkout.shallow) {
    throw conflict(
      "shallow_checkout",
      `${subject} is shallow, and zz needs the whole history.`,
      "Run `git fetch --unshallow` there, then try again.",
    );
  }
}

function branchesText(count: number): string {
  return `${count} ${count === 1 ? "branch" : "branches"}`;
}

/** A user sees origin's branches as the repo's, whether or not they ever checked one out, so those are imported too. */
export async function contentsOf(checkout: Checkout, defaultBranch: string): Promise<Contents> {
  const { META_BRANCH } = await import("../../protocol/names.ts");
  const origin = await originOf(checkout);
  const { own, tags, onlyAtOrigin, leftOut } = await branchesOf(checkout, origin, META_BRANCH);
  const others = new Map(onlyAtOrigin);
  if (!own.has(defaultBranch) && !others.has(defaultBranch)) {
    // A detached HEAD may have no branch at all.
    const commit = own.size === 0 ? await commitOf(checkout, "HEAD") : undefined;
    if (commit) others.set(defaultBranch, commit);
    else if (own.size + others.size > 0) {
      throw conflict(
        "no_such_branch",
        `There is no branch ${quote(defaultBranch)} to be the default.`,
        "Name one that exists with `--default-branch NAME`.",
      );
    }
  }
  const refspecs = ["refs/heads/*:refs/heads/*", `^refs/heads/${META_BRANCH}`, "refs/tags/*:refs/tags/*"];
  const notes = [];
  if (onlyAtOrigin.size > 0)
    notes.push(
      `That includes ${branchesText(onlyAtOrigin.size)} that only ${origin} has: ${some([...onlyAtOrigin.keys()])}.`,
    );
  if (leftOut.length > 0)
    notes.push(`Left out: ${some(leftOut)}. To host one: git push zz REMOTE/BRANCH:refs/heads/NAME`);
  return {
    refspecs: own.size + tags.size === 0 ? [] : refspecs,
    otherRefspecs: [...others].map(([branch, commit]) => `${commit}:refs/heads/${branch}`),
    tips: [...own.values(), ...others.values(), ...tags.values()],
    head: own.get(defaultBranch) ?? others.get(defaultBranch),
    summary: `${branchesText(own.size + others.size)} and ${counted(tags.size, "tag")}`,
    notes,
  };
}

interface Import extends LfsHistoryOption {
  checkout: Checkout;
  contents: Contents;
  repo: Repo;
  signal: AbortSignal;
}

/** Pushes a checkout's contents into a new repo, and returns extra lines for the report. */
export async function pushContents(
  context: Context,
  { checkout, contents, repo, signal, lfsHistory }: Import,
): Promise<Text[]> {
  const { refspecs, otherRefspecs, tips, head, summary, notes } = contents;
  if (tips.length === 0) return notes;
  const access = await accessTo(context, repo, "write");
  await context.output.progress(`Importing ${summary}`, async (onProgress) => {
    // The default branch goes last: until it is there, a push counts as an import and is not searched for secrets.
    const isDefault = (refspec: string): boolean => refspec.endsWith(`:refs/heads/${repo.default_branch}`);
    const rest = otherRefspecs.filter((refspec) => !isDefault(refspec));
    while (rest.length > REFSPECS_AT_ONCE)
      await push(checkout, access, rest.splice(0, REFSPECS_AT_ONCE), { signal, onProgress });
    await push(checkout, access, [...refspecs, ...rest, ...otherRefspecs.filter(isDefault)], { signal, onProgress });
  });
  // This comes after the push, which makes a partial clone fetch all its pointers at once. The order is safe because
  // nobody uses the repo yet.
  const sent = await sendLargeFiles(
    { context, checkout, access, signal },
    { range: { tips }, head, fetchesHistory: lfsHistory },
  );
  return [...notes, ...reportSent(context, sent)];
}

/** Creates a repo and fills it. If filling fails or is interrupted, the repo is deleted. */
export async function createAndFill(
  context: Context,
  settings: Input<"repo_create">,
  fill: (repo: Repo) => Promise<void>,
): Promise<Repo> {
  const client = await context.client();
  const repo = await client.call("repo_create", settings);
  try {
    await fill(repo);
    return repo;
  } catch (error) {
    await client.call("repo_delete", { repo: repo.slug }).catch(() => {
      context.output.note(`Could not remove the unfinished repo: run \`zz repo delete ${repo.name}\`.`);
    });
    throw error;
  }
}
