import { Command } from "commander";
import { branchesOf } from "../../checkout/branches.ts";
import { type Checkout, defaultBranchOf, mergeBase, originOf } from "../../checkout/checkout.ts";
import { fetchCommit, hostedRefs } from "../../checkout/transfer.ts";
import { META_BRANCH } from "../../protocol/names.ts";
import type { Repo } from "../../protocol/nouns/repo.ts";
import { atLeast } from "../../protocol/nouns/role.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { conflict, quote, Refusal } from "../../protocol/refusal.ts";
import { bold, dim, type Text, table } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { interruptible } from "../interrupt.ts";
import { accessTo, linkCheckout } from "../repo/git-access.ts";
import {
  checkHostable,
  contentsOf,
  createAndFill,
  type LfsHistoryOption,
  pushContents,
  repoNameFrom,
  withLfsHistoryOption,
} from "../repo/hosting.ts";
import { reportSent, sendLargeFiles, warnOfOtherServer } from "../repo/large-files.ts";
import { splitCloneUrl } from "../target.ts";

interface InitOptions extends LfsHistoryOption {
  name?: string;
  defaultBranch?: string;
}

type Existing = Output<"repo_get">;

const REMOVE_HINT = "Take it out of the way with `git remote rename zz OTHER`, then run `zz init` again.";

/** The slug that this checkout is to have. A remote `zz` that leads anywhere else is never overwritten. */
async function chooseSlug(context: Context, checkout: Checkout, name: string | undefined): Promise<string> {
  const [{ remoteUrl, slug }, target] = await Promise.all([context.settings(), context.target()]);
  const { username } = await (await context.client()).call("whoami", {});
  if (remoteUrl === undefined) return `${username}/${name ?? repoNameFrom(checkout.root)}`;
  const linked = slug ?? splitCloneUrl(remoteUrl)?.slug;
  if (!linked) throw conflict("remote_taken", "This checkout has a remote named zz, which is not zz's.", REMOVE_HINT);
  const server = splitCloneUrl(remoteUrl)?.url;
  if (server !== (target.mode === "server" ? target.url : undefined) || (name && !linked.endsWith(`/${name}`))) {
    const place = server ? `on ${server}` : "in local mode";
    throw conflict("remote_taken", `This checkout's remote zz already leads to ${linked} ${place}.`, REMOVE_HINT);
  }
  return linked;
}

async function find(context: Context, slug: string): Promise<Existing | undefined> {
  try {
    return await (await context.client()).call("repo_get", { repo: slug });
  } catch (error) {
    // A malformed name gets a clearer error when the repo is created.
    if (error instanceof Refusal && (error.kind === "missing" || error.kind === "malformed")) return undefined;
    throw error;
  }
}

/** Whether the repo is this same project, hosted from another checkout. */
async function sharesHistory(context: Context, checkout: Checkout, repo: Existing, head: string): Promise<boolean> {
  await fetchCommit(checkout, await accessTo(context, repo, "read"), `refs/heads/${repo.default_branch}`, head);
  return (await mergeBase(checkout, head, "HEAD")) !== undefined;
}

/**
 * Uploads any LFS objects that zz still lacks for its commits, such as those that could not be fetched the first time.
 */
async function completeLargeFiles(
  context: Context,
  checkout: Checkout,
  repo: Existing,
  options: InitOptions,
): Promise<Text[]> {
  if (!repo.head || !repo.role || !atLeast(repo.role, "contributor")) return [];
  const access = await accessTo(context, repo, "write");
  await fetchCommit(checkout, access, `refs/heads/${repo.default_branch}`, repo.head);
  const range = { tips: [...(await hostedRefs(checkout, access)).values()] };
  const sending = { range, head: repo.head, fetchesHistory: options.lfsHistory };
  const sent = await interruptible((signal) => sendLargeFiles({ context, checkout, access, signal }, sending));
  return reportSent(context, sent);
}

/** An empty repo that was made beforehand keeps its default branch, unless the checkout has code and no such branch. */
async function usualDefaultBranch(checkout: Checkout, existing: Existing | undefined): Promise<string> {
  if (!existing) return defaultBranchOf(checkout);
  const { own, onlyAtOrigin } = await branchesOf(checkout, await originOf(checkout), META_BRANCH);
  const names = [...own.keys(), ...onlyAtOrigin.keys()];
  return names.length === 0 || names.includes(existing.default_branch)
    ? existing.default_branch
    : defaultBranchOf(checkout);
}

function nextSteps(): Text[] {
  return table([
    ['  zz repo ask "Add slugify() with tests"', dim("post a task")],
    ["  zz work --agent codex --until-idle", dim("have an agent do it")],
    ["  zz review", dim("read the diff; approving lands it")],
    ["  zz sync", dim("bring it into this checkout")],
  ]);
}

async function init(context: Context, options: InitOptions): Promise<void> {
  const checkout = await context.checkout();
  checkHostable(checkout, "This checkout");
  const slug = await chooseSlug(context, checkout, options.name);
  const name = slug.slice(slug.indexOf("/") + 1);
  const existing = await find(context, slug);
  const finish = (repo: Repo, outcome: Text, details: Text[]): void =>
    context.output.result(repo, () => [outcome, ...details, "", "Next:", ...nextSteps()]);

  if (existing?.head) {
    const linked = (await context.settings()).remoteUrl !== undefined;
    if (!linked && !(await sharesHistory(context, checkout, existing, existing.head))) {
      throw conflict(
        "repo_exists",
        `You already have a repo named ${quote(name)}, and it shares no history with this checkout.`,
        "Choose another name with `zz init --name NAME`.",
      );
    }
    await linkCheckout(context, checkout, existing);
    const details = await completeLargeFiles(context, checkout, existing, options);
    return finish(existing, [bold(slug), " is already hosted, and is this checkout's remote zz."], details);
  }

  const defaultBranch = options.defaultBranch ?? (await usualDefaultBranch(checkout, existing));
  const contents = await contentsOf(checkout, defaultBranch);
  let details: Text[] = [];
  const repo = await interruptible(async (signal) => {
    async function fill(repo: Repo): Promise<void> {
      details = await pushContents(context, { checkout, contents, repo, signal, lfsHistory: options.lfsHistory });
      await linkCheckout(context, checkout, repo);
    }
    if (!existing) return createAndFill(context, { name, default_branch: defaultBranch }, fill);
    const client = await context.client();
    const isSame = existing.default_branch === defaultBranch;
    const empty = isSame ? existing : await client.call("repo_update", { repo: slug, default_branch: defaultBranch });
    await fill(empty);
    return empty;
  });
  if (contents.head)
    await warnOfOtherServer({ context, checkout, access: await accessTo(context, repo, "read") }, contents.head);
  const hosted = ` as the remote zz, with ${contents.summary}. Changes land on ${repo.default_branch}.`;
  finish(repo, ["Hosting ", bold(repo.slug), hosted], details);
}

export function initCommand(): Command {
  const command = new Command("init")
    .summary("Host this checkout's repo, and add the git remote zz")
    .description(
      "Host this checkout's repo: import its branches, origin's, its tags and its LFS objects, and add the git remote zz. " +
        "It touches no file, hook or branch, and is safe to run again.",
    )
    .option("--name <name>", "the repo's name (default: the folder's)")
    .option("--default-branch <branch>", "where changes land (default: origin's default branch, else this checkout's)");
  return withLfsHistoryOption(command).action(withContext(init));
}
