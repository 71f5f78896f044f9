import { Command } from "commander";
import { THREADS_AT_ONCE, type Thread } from "../../protocol/nouns/thread.ts";
import { counted, dim, yellow } from "../../terminal/text.ts";
import { readBytes } from "../../text-files/read.ts";
import { parseCount } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";

const BATCH_BYTES = 4 * 1024 * 1024;
const MOST_ASKS = 1_000;
const GH_MOST_COMMENTS = 100;

interface BuildOptions {
  issues?: string;
  prs?: string;
  comments?: string;
  distribute?: boolean;
  limit?: number;
  accept?: boolean;
}

function* batchesOf(threads: Thread[]): Generator<Thread[]> {
  let [batch, bytes]: [Thread[], number] = [[], 0];
  for (const thread of threads) {
    batch.push(thread);
    bytes += Buffer.byteLength(JSON.stringify(thread));
    if (batch.length < THREADS_AT_ONCE && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

async function threadsIn({ output }: Context, { issues, prs, comments }: BuildOptions): Promise<Thread[]> {
  const { COMMENTS_EXPORT, mergeThreads, parseComments, parseThreads } = await import(
    "../../backlog/github-threads.ts"
  );
  const threads = [
    ...(issues ? parseThreads(await readBytes(issues), "issue", issues) : []),
    ...(prs ? parseThreads(await readBytes(prs), "pull_request", prs) : []),
  ];
  if (comments) return mergeThreads([...threads, ...parseComments(await readBytes(comments), comments)]);
  if (threads.some(({ replies }) => replies.length >= GH_MOST_COMMENTS || replies.some(({ verdict }) => verdict)))
    output.note(
      yellow(
        `gh lists ${GH_MOST_COMMENTS} comments of a thread at most, and none on lines of code. Give --comments what this prints: ${COMMENTS_EXPORT}`,
      ),
    );
  return threads;
}

/** Runs every stage, and returns how many notes each added or changed. */
async function buildAll(
  context: Context,
  threads: Thread[],
  update: (text: string) => void,
): Promise<Record<string, number>> {
  const { client, repo } = await context.inRepo();
  const written = { commits: 0, releases: 0, packages: 0, contributors: 0, threads: 0 };
  for (;;) {
    const { progress, written: added } = await client.call("ladder_build", { repo });
    if (!progress) break;
    const { stage, done, total } = progress;
    if (stage !== "code") written[stage] += added;
    update(total > 0 ? `${stage}, ${done} of ${total}` : stage);
  }
  let sent = 0;
  for (const batch of batchesOf(threads)) {
    update(`threads, ${sent} of ${threads.length}`);
    written.threads += (await client.call("ladder_import", { repo, threads: batch })).written;
    sent += batch.length;
  }
  return written;
}

async function accept(context: Context): Promise<number> {
  const [{ client, repo }, { acceptRungRequests }] = await Promise.all([
    context.inRepo(),
    import("../../worker/rung-requests.ts"),
  ]);
  return context.output.progress("Accepting summaries", () => acceptRungRequests(client, repo, context.lane));
}

async function build(context: Context, options: BuildOptions): Promise<void> {
  const { distribute, limit } = options;
  if (limit !== undefined && (!distribute || limit < 1 || limit > MOST_ASKS))
    throw wrongUsage(
      `--limit goes with --distribute, and is from 1 to ${MOST_ASKS}.`,
      "Try: zz ladder build --distribute --limit 50",
    );
  // The files are read first, so that a bad one is refused before the slow build.
  const threads = await threadsIn(context, options);
  const { client, repo } = await context.inRepo();
  const written = await context.output.progress("Building the Ladder", (update) => buildAll(context, threads, update));
  const accepted = options.accept ? await accept(context) : 0;
  const { asks } = distribute
    ? await client.call("ladder_distribute", { repo, limit, lane: context.lane })
    : { asks: [] };

  const parts = Object.entries(written).flatMap(([stage, notes]) => (notes > 0 ? [`${notes} for ${stage}`] : []));
  context.output.result({ written, accepted, asks }, () => [
    parts.length > 0 ? `Wrote rungs: ${parts.join(", ")}.` : "The Ladder has all of the history.",
    ...(options.accept ? [`Accepted ${counted(accepted, "request")}.`] : []),
    ...(distribute ? [`Posted ${counted(asks.length, "Ask")}.`] : []),
    ...(asks.length > 0 ? [dim("Have agents do them with `zz work`, then run: zz ladder build --accept")] : []),
  ]);
}

export function ladderBuildCommand(): Command {
  return new Command("build")
    .summary("Give an existing history its rungs")
    .description(
      "Give an existing history its rungs: commits, releases, packages, dependencies and contributors. " +
        "It goes on from where it stopped, and adds only what is new.",
    )
    .option("--issues <file>", "add the issues that `gh issue list --json` printed; - is standard input")
    .option("--prs <file>", "add the pull requests that `gh pr list --json` printed; - is standard input")
    .option("--comments <file>", "add every comment, those on lines of code too, that `gh api --paginate` printed")
    .option("--distribute", "post Asks for agents to write summaries, newest commits first")
    .option("--limit <n>", "the most Asks that --distribute posts (default: 50)", parseCount)
    .option("--accept", "complete every waiting request to write the Ladder")
    .action(withContext(build));
}
