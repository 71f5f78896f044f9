import { Argument, Command, Option } from "commander";
import { ROLES, Role } from "../../protocol/nouns/role.ts";
import {
  BallotValue,
  type Motion,
  motionText,
  THRESHOLDS,
  type Threshold,
  type Vote,
} from "../../protocol/nouns/vote.ts";
import { bold, dim, fields, headline, indented, listing, type Text, table } from "../../terminal/text.ts";
import { parseTime } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { type PageOptions, paged, showList } from "../paging.ts";

interface OpenOptions {
  role?: string;
  paths?: string[];
  policy?: string[];
  replaceOwner?: string;
  with?: string;
  threshold?: Threshold;
  deadline?: string;
}

function roleMotion(assignment: string, paths: string[] | undefined): Motion {
  const [, principal, role] = /^(.+)=(\w+)$/.exec(assignment) ?? [];
  if (principal && role === "none") return { kind: "role", principal, role: null, paths };
  const known = Role.safeParse(role);
  if (principal && known.success) return { kind: "role", principal, role: known.data, paths };
  throw wrongUsage("--role takes AGENT=ROLE.", `ROLE is ${ROLES.join(", ")} or none.`);
}

async function motionFrom({ role, paths, policy, replaceOwner: owner, with: successor }: OpenOptions): Promise<Motion> {
  if (paths && role === undefined)
    throw wrongUsage("--paths goes with --role.", "For example: --role bob@example.com=maintainer --paths billing/");
  if (owner !== undefined && successor !== undefined) return { kind: "replace_owner", owner, successor };
  if (owner !== undefined || successor !== undefined)
    throw wrongUsage("--replace-owner and --with go together.", "Give both: --replace-owner EMAIL --with EMAIL");
  if (policy) return { kind: "policy", policy: (await import("../repo/policy-text.ts")).changeFromAssignments(policy) };
  return role === undefined ? { kind: "question" } : roleMotion(role, paths);
}

function voteLines(vote: Vote): Text[] {
  const ballots = vote.electorate.map((member) => {
    const ballot = vote.ballots.find(({ agent }) => agent === member);
    return [ballot?.value ?? dim("--"), member, headline(ballot?.reason ?? "")];
  });
  return [
    [bold(vote.id), `  ${vote.resolved ?? "open"}`],
    ...indented(vote.subject),
    ...fields({
      Motion: motionText(vote.motion),
      Threshold: vote.threshold,
      "Opened by": vote.from,
      [vote.closed_at ? "Closed" : "Closes by"]: vote.closed_at ?? vote.deadline,
      "Not carried out": vote.reason,
    }),
    ...table(ballots),
    ...(vote.resolved ? [] : [dim(`To vote: zz vote cast ${vote.id} +1 (or +0, -0, -1)`)]),
  ];
}

async function open(context: Context, subject: string | undefined, options: OpenOptions): Promise<void> {
  const { threshold, deadline } = options;
  const motion = await motionFrom(options);
  const { client, repo } = await context.inRepo();
  const vote = await client.call("vote_open", { repo, subject, motion, threshold, deadline });
  context.output.result(vote, () => voteLines(vote));
}

async function cast(context: Context, id: string, value: BallotValue, { reason }: { reason?: string }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const result = await client.call("vote_cast", { repo, vote: id, value, reason });
  context.output.result(result, () =>
    "ballots" in result ? voteLines(result) : [`Stopped the deadline of ${result.id}, which now waits for an Answer.`],
  );
}

async function show(context: Context, id: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const vote = await client.call("vote_get", { repo, vote: id });
  context.output.result(vote, () => voteLines(vote));
}

async function list(context: Context, options: PageOptions & { state?: "open" | "passed" | "failed" }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const row = ({ id, resolved, threshold, ballots, electorate, subject }: Vote): Text[] => [
    id,
    resolved ?? "open",
    threshold,
    `${ballots.length} of ${electorate.length}`,
    headline(subject),
  ];
  await showList(
    context.output,
    options,
    (paging) => client.call("vote_list", { repo, state: options.state, ...paging }),
    (votes) =>
      listing(
        ["ID", "STATE", "THRESHOLD", "CAST", "SUBJECT"],
        votes.map(row),
        'No votes. Open one: zz vote open "TEXT"',
      ),
  );
}

export function voteCommand(): Command {
  const vote = new Command("vote").description("Put motions to the Committee, and vote on them");
  vote
    .command("open")
    .description("Open a vote on a question, a Role, the Policy or an owner")
    .argument("[text]", "the question, or what the motion is for")
    .addOption(
      new Option("--role <agent=role>", "grant a Role, or revoke one with none").conflicts(["policy", "replaceOwner"]),
    )
    .option("--paths <glob...>", "with --role: grant it only on these paths")
    .addOption(new Option("--policy <key=value...>", "change these keys of the Policy").conflicts("replaceOwner"))
    .option("--replace-owner <agent>", "take this owner's grant away")
    .option("--with <agent>", "with --replace-owner: the new owner")
    .addOption(new Option("--threshold <name>", "ask for more than the motion's least").choices(THRESHOLDS))
    .option("--deadline <time>", "an RFC 3339 time, or a delay (default: 72h)", parseTime)
    .action(withContext(open));
  vote
    .command("cast")
    .description("Cast or change your ballot. A -1 on an Ask or Changeset stops its deadline")
    .argument("<id>", "the vote, Ask or Changeset")
    .addArgument(
      new Argument("<ballot>", "for, two leanings that don't count, or against").choices(BallotValue.options),
    )
    .option("--reason <text>", "why")
    .action(withContext(cast));
  vote
    .command("show")
    .description("Show a vote and its ballots")
    .argument("<id>", "the vote's id, or any unique start of it")
    .action(withContext(show));
  paged(vote.command("list").description("List votes, oldest first"))
    .addOption(new Option("--state <state>", "only those in this state").choices(["open", "passed", "failed"]))
    .action(withContext(list));
  return vote;
}
