import { Command } from "commander";
import type { Incident } from "../../protocol/operations/governance.ts";
import { incidentStart } from "../../protocol/since.ts";
import { some } from "../../protocol/text.ts";
import {
  counted,
  dim,
  green,
  headline,
  red,
  shellWord,
  shortCommit,
  type Text,
  table,
  yellow,
} from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";

const VERBS = {
  stop: "Refuse every further write by an Agent, or on a Lane",
  drop: "End the claims and unlanded Changesets of an Agent or a Lane",
  roll: "Revert the landed commits of an Agent or a Lane",
  runbook: "Stop, drop and roll, in that order",
};
type Verb = keyof typeof VERBS;

interface Options {
  agent?: string;
  reason: string;
  since?: string;
  dryRun?: boolean;
}

function stopLines({ dry_run, stopped: [name] }: Incident, isLane: boolean): Text[] {
  if (!name) return [`That ${isLane ? "Lane" : "Agent"} is stopped already.`];
  const whom = isLane ? `the Lane ${name}` : name;
  if (dry_run) return [`Would stop ${whom}.`];
  return [[`Stopped ${whom}. `, dim(`To lift that: zz resume --${isLane ? "lane" : "agent"} ${shellWord(name)}`)]];
}

function dropLines({ dry_run, claims, seats, changesets, tasks }: Incident): Text[] {
  const [end, offer] = dry_run ? ["Would end", "Would offer again"] : ["Ended", "Offered again"];
  const line = (verb: string, ids: string[], noun: string): string[] =>
    ids.length > 0 ? [`${verb} ${counted(ids.length, noun)}: ${ids.join(", ")}`] : [];
  const lines = [
    ...line(end, claims, "claim"),
    ...line(end, seats, "seat"),
    ...line(end, changesets, "Changeset"),
    ...line(offer, tasks, "task"),
  ];
  return lines.length > 0 ? lines : ["There are no claims or unlanded Changesets to end."];
}

function rollLines({ dry_run, downstream, ...here }: Incident): Text[] {
  const commits = [...here.commits.map((item) => ({ ...item, repo: "" })), ...downstream];
  if (commits.length === 0) return ["There are no commits left to revert."];
  const hasTargets =
    new Set(commits.map(({ repo, target }) => `${repo} ${target}`)).size >
    new Set(commits.map(({ repo }) => repo)).size;
  const rows = commits.map(({ repo, commit, target, title, revert, why, kept_for }) => [
    `  ${shortCommit(commit)}${hasTargets ? ` on ${target}` : ""}${repo && ` in ${repo}`}`,
    headline(title),
    [
      why ? yellow(why) : revert ? [`${revert} `, green("landed")] : "",
      kept_for ? dim(` It keeps what ${some(kept_for)} also did.`) : "",
    ],
  ]);
  const left = commits.filter(({ why }) => why).length;
  const open = `The incident is open, with ${counted(left, "commit")} still on the branch: zz status`;
  return [
    `${dry_run ? "Would revert" : "Reverting"} ${counted(commits.length, "commit")}, newest first:`,
    ...table(rows),
    ...(left > 0 && !dry_run ? [red(open)] : []),
  ];
}

/** In local mode this command runs the reverts' checks, so it can say how they ended. */
async function afterChecks(context: Context, done: Incident): Promise<Incident> {
  if (done.dry_run || !done.commits.some(({ state }) => state === "approved")) return done;
  await context.finish();
  const { client, repo } = await context.inRepo();
  const { incidents } = (await client.call("repo_status", { repo })).restraints;
  const whys = new Map(incidents.flatMap(({ remaining }) => remaining.map(({ revert, why }) => [revert, why])));
  const states = new Map<string | null, string>();
  for (const changeset of new Set(done.commits.flatMap(({ revert }) => revert ?? [])))
    states.set(changeset, (await client.call("changeset_get", { repo, changeset, analyse: false })).state);
  const commits = done.commits.map((item) => {
    const state = states.get(item.revert) ?? item.state;
    return { ...item, state, why: state === "merged" ? null : (whys.get(item.revert) ?? "Its revert has not landed.") };
  });
  return { ...done, commits };
}

async function order(verb: Verb, context: Context, named: string | undefined, options: Options): Promise<void> {
  const { lane } = context;
  if ([named, options.agent, lane].filter((target) => target !== undefined).length !== 1)
    throw wrongUsage("Name one Agent, or one Lane.", `For example: zz ${verb} worker --reason TEXT, or --lane LANE`);
  const { client, repo } = await context.inRepo();
  const { reason, dryRun: dry_run, agent = named } = options;
  const since = options.since && incidentStart(options.since, Date.now());
  const done = await afterChecks(context, await client.call(verb, { repo, agent, lane, reason, since, dry_run }));
  const does = (step: Verb): boolean => verb === step || verb === "runbook";
  context.output.result(done, () => [
    ...(does("stop") ? stopLines(done, lane !== undefined) : []),
    ...(does("drop") ? dropLines(done) : []),
    ...(does("roll") ? rollLines(done) : []),
    ...(dry_run ? [dim("This was a dry run: nothing changed.")] : []),
  ]);
}

export function incidentCommand(verb: Verb): Command {
  const command = new Command(verb)
    .description(VERBS[verb])
    .argument("[agent]", "an Agent, or give --lane. A bare name is your managed agent; an account includes its agents")
    .option("--agent <agent>", "the same as the argument")
    .requiredOption("--reason <text>", "why, for the history");
  if (verb === "roll" || verb === "runbook")
    command.option(
      "--since <when>",
      "revert only what landed after a commit or a date or time, or in the last 2h or 1w, say",
    );
  return command
    .option("--dry-run", "say what would be done, and do nothing")
    .action(
      withContext((context, named: string | undefined, options: Options) => order(verb, context, named, options)),
    );
}
