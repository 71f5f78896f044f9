import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Command, Option } from "commander";
import { LONG_WAIT_SECONDS } from "../../client/client.ts";
import type { PullRequest } from "../../protocol/nouns/pull-request.ts";
import { HostKind } from "../../protocol/nouns/pull-request.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { some } from "../../protocol/text.ts";
import { signInFrom } from "../../protocol/upstream-sign-in.ts";
import { lfsGapText } from "../../protocol/words/lfs.ts";
import { whyReviewStays } from "../../protocol/words/pull-request.ts";
import { bold, counted, dim, pathText, shortCommit, type Text, yellow } from "../../terminal/text.ts";
import { parseDuration } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { interruptible, untilInterrupted } from "../interrupt.ts";
import { pendingPullRequests, pullRequestLines } from "../views/pull-request.ts";

type Report = Output<"mirror_sync">;

interface MirrorOptions {
  branch?: string;
  every?: number;
  lfsUrl?: string;
  pullRequests?: boolean;
  issues?: string | false;
  host?: HostKind;
  watch?: boolean;
  stop?: boolean;
}

/**
 * Resolves a remote as git does: first as a remote's name, then as a URL if it has a colon before any slash, then as a
 * path.
 */
async function addressOf(context: Context, given: string): Promise<string> {
  const checkout = await context.checkout().catch(() => undefined);
  const isRemote = (await checkout?.text(["remote"]))?.split("\n").includes(given);
  const address = (isRemote && (await checkout?.text(["remote", "get-url", "--", given]))) || given;
  if (/^[^/]*:/.test(address) || address.startsWith("/")) return address;
  const path = resolve((isRemote && checkout?.root) || ".", address);
  if (existsSync(path)) return path;
  throw wrongUsage(
    "The remote is not a URL, a folder, or the name of one of this checkout's remotes.",
    "See those with: git remote -v",
  );
}

/** One target's part of a report, with the remote's branch that it is published to. */
type BranchReport = NonNullable<Report["targets"]>[number];

function waitingLines({ waiting, target, branch }: BranchReport, url: string): Text[] {
  if (!waiting) return [`${target} is in step with ${url}.`];
  if (waiting.for === "pull_request")
    return [["Waiting for a pull request from ", bold(branch), ` into ${target} to be merged.`]];
  const { task, state, paths } = waiting;
  const isStalled = state === "closed" || state === "needs_attention";
  return [
    [
      yellow("Conflict"),
      ` with upstream in ${some(paths.map(pathText))}. Nothing comes in or goes out on ${target} until ${task} lands.`,
    ],
    dim(isStalled ? `Offer it again: zz ask retry ${task}` : "Resolve it with `zz work`, then `zz review`."),
  ];
}

function branchLines(report: BranchReport, url: string): Text[] {
  const { came_in, went_out, head, target, branch } = report;
  const at = shortCommit(head ?? "");
  return [
    ...(came_in > 0 ? [`Merged in ${counted(came_in, "commit")} from upstream. ${target} is at ${at}.`] : []),
    ...(went_out > 0 ? [`Published ${counted(went_out, "commit")} to ${branch} at ${url}.`] : []),
    ...waitingLines(report, url),
  ];
}

/** With pull requests, the report has those that are open or planned. */
type FullReport = Report & { pull_requests?: PullRequest[] };

function pullRequestReportLines({ came_in, head, mirror, pull_requests = [] }: FullReport): Text[] {
  const { default_branch, url, pull_requests: { account } = {} } = mirror;
  const news = came_in > 0 ? `Took in ${counted(came_in, "commit")}. ` : "";
  return [
    `${news}${default_branch} follows ${url}, and is at ${shortCommit(head ?? "")}.`,
    ...(pull_requests.length > 0
      ? pullRequestLines(pull_requests)
      : [dim(`Each approved change becomes a pull request there, from ${account}. None is open.`)]),
  ];
}

function reportLines(report: FullReport): Text[] {
  const { mirror, targets = [], lfs_missing } = report;
  const issues = mirror.issues ? [`Issues with the label ${mirror.issues} are tasks: zz ask list`] : [];
  if (mirror.pull_requests) return [...pullRequestReportLines(report), ...issues];
  const main = { ...report, target: mirror.default_branch, branch: mirror.branch };
  return [
    ...[main, ...targets].flatMap((each) => branchLines(each, mirror.url)),
    ...issues,
    ...(lfs_missing
      ? [yellow(`Could not carry ${lfsGapText(lfs_missing)}, which only older commits need.`), lfs_missing.why]
      : []),
  ];
}

async function syncOnce(context: Context, signal: AbortSignal): Promise<FullReport> {
  const { client, repo } = await context.inRepo();
  const report = await context.output.progress("Syncing", () => client.call("mirror_sync", { repo }, { signal }));
  return report.mirror.pull_requests ? { ...report, pull_requests: await pendingPullRequests(client, repo) } : report;
}

/** Returns when something has landed, or gone on to a pull request, after the entry `after`, or the time is up. */
async function nextLanding(context: Context, after: number, seconds: number, signal: AbortSignal): Promise<void> {
  const { client, repo } = await context.inRepo();
  const endMs = Date.now() + seconds * 1000;
  for (let seq = after; Date.now() < endMs; ) {
    const wait_seconds = Math.min(Math.max(endMs - Date.now(), 0) / 1000, LONG_WAIT_SECONDS);
    const { items } = await client.call("history_list", { repo, after: seq, limit: 1_000, wait_seconds }, { signal });
    if (items.some(({ type }) => type === "DECISION" || type === "PUBLISH")) return;
    seq = items.at(-1)?.seq ?? seq;
  }
}

/**
 * Syncs until `signal` is aborted. A failure is printed once and then retried, because networks go down for a while.
 */
async function watch(context: Context, signal: AbortSignal): Promise<void> {
  const { output } = context;
  const { client, repo } = await context.inRepo();
  output.print([`Keeping ${repo} in step with ${(await client.call("mirror_get", { repo })).url}. Ctrl-C stops.`]);
  for (let said = ""; ; ) {
    const { seq } = await client.call("repo_status", { repo });
    try {
      const report = await syncOnce(context, signal);
      const news = JSON.stringify([report.head, report.waiting, report.pull_requests]);
      if (news !== said || report.went_out > 0) output.event(report, () => reportLines(report));
      said = news;
    } catch (error) {
      if (!(error instanceof Refusal && error.kind === "conflict")) throw error;
      if (error.message !== said) output.note([yellow(error.message), "\n", dim(error.hint)]);
      said = error.message;
    }
    await nextLanding(context, seq, (await client.call("mirror_get", { repo })).every_seconds, signal);
  }
}

async function mirror(context: Context, remote: string | undefined, options: MirrorOptions): Promise<void> {
  const { output } = context;
  const { branch, every: every_seconds, lfsUrl: lfs_url, pullRequests: pull_requests, host } = options;
  const issues = options.issues === false ? "" : options.issues;
  if (options.stop && remote !== undefined) throw wrongUsage("--stop takes no remote.", "Run: zz repo mirror --stop");
  const { client, repo } = await context.inRepo();
  if (options.stop) {
    const removed = await client.call("mirror_remove", { repo });
    return output.result(removed, () => [
      `Stopped mirroring ${removed.url}.`,
      ...(removed.left_open ?? []).map((url) => yellow(`${url} is still open. zz lands its change here, so close it.`)),
    ]);
  }
  if ([remote, branch, every_seconds, lfs_url, pull_requests, issues, host].some((given) => given !== undefined)) {
    const url = remote === undefined ? undefined : await addressOf(context, remote);
    // Changing some other setting must not replace the credentials with those that this shell happens to have.
    const sign_in = url || pull_requests || host ? signInFrom(process.env) : undefined;
    const settings = { repo, url, lfs_url, branch, every_seconds, pull_requests, issues, host, sign_in };
    const set = await output.progress("Setting the mirror", () => client.call("mirror_set", settings));
    const policy = set.pull_requests && (await client.call("policy_get", { repo }));
    const note = policy && whyReviewStays(policy, set);
    if (note) output.note(yellow(note));
  }
  if (options.watch) return untilInterrupted((signal) => watch(context, signal));
  const report = await interruptible((signal) => syncOnce(context, signal));
  output.result(report, () => reportLines(report));
}

export function repoMirrorCommand(): Command {
  return new Command("mirror")
    .summary("Keep the default branch in step with an outside remote")
    .description(
      "Keep the default branch in step with an outside remote, both ways and never by force. With a remote, it sets " +
        "the mirror and syncs; with none, it syncs again. A server then syncs by itself, and only its admin may set one. " +
        "With --pull-requests, each approved change becomes a pull request on GitHub, Gitea or Forgejo, and lands when " +
        "that is merged. zz signs in with ZZ_UPSTREAM_TOKEN, a GitHub App, or gh.",
    )
    .argument("[remote]", "a git URL, a path, or the name of one of this checkout's remotes")
    .addOption(new Option("--pull-requests", "land each change by a pull request of its own").conflicts("branch"))
    .option("--no-pull-requests", "land changes in zz again")
    .option("--issues <label>", "make tasks of the issues that have this label")
    .option("--no-issues", "stop following issues")
    .addOption(new Option("--host <kind>", "the kind of host, where the address doesn't say").choices(HostKind.options))
    .option("--branch <name>", "publish all that has landed to this one branch, where the default one is protected")
    .option("--every <time>", "how often zz looks upstream (at first: 5m, or 30s with a host)", parseDuration)
    .option("--lfs-url <url>", "the remote's LFS server, where that is not its own; .lfsconfig is never obeyed")
    .option("--watch", "go on syncing, on that timer and after each landing")
    .addOption(
      new Option("--stop", "forget the remote and its credentials").conflicts([
        "branch",
        "every",
        "lfsUrl",
        "watch",
        "pullRequests",
        "issues",
        "host",
      ]),
    )
    .action(withContext(mirror));
}
