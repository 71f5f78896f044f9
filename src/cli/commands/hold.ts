import { Command } from "commander";
import type { Output } from "../../protocol/operations/registry.ts";
import { dim, shellWord } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";

const REASON = ["--reason <text>", "why, for the history"] as const;

function nameOf({ lane, ask, agent }: Output<"hold">): string {
  return agent ?? (ask ? `The claim on ${ask}` : `The Lane ${lane}`);
}

async function hold(context: Context, ask: string | undefined, { reason }: { reason?: string }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const held = await client.call("hold", { repo, lane: context.lane, ask, reason });
  context.output.result(held, () => [
    `${nameOf(held)} ${held.changed ? "is held" : "was held already"}. Nothing there is claimed, answered or landed.`,
    dim(`Lift it with: zz resume ${held.ask ?? `--lane ${shellWord(held.lane as string)}`}`),
  ]);
}

async function resume(
  context: Context,
  ask: string | undefined,
  { agent, reason }: { agent?: string; reason?: string },
): Promise<void> {
  const { client, repo } = await context.inRepo();
  const lifted = await client.call("resume", { repo, lane: context.lane, ask, agent, reason });
  const unchanged = `was not ${agent ? "stopped" : "held"}, so nothing changed`;
  context.output.result(lifted, () => [`${nameOf(lifted)} ${lifted.changed ? "is resumed" : unchanged}.`]);
}

async function veto(
  context: Context,
  id: string,
  { reason, followUp }: { reason: string; followUp?: string | true },
): Promise<void> {
  const { client, repo } = await context.inRepo();
  const vetoed = await client.call("veto", { repo, ask: id, reason, follow_up: followUp });
  const task = vetoed.changeset?.task;
  context.output.result(vetoed, () => [
    `Vetoed ${vetoed.changeset?.id ?? vetoed.ask}.${task && followUp ? ` Its task, ${task}, is offered again.` : ""}`,
    ...(task && !followUp ? [dim(`To offer its task again: zz ask retry ${task}`)] : []),
  ]);
}

export function holdCommand(): Command {
  return new Command("hold")
    .description("Pause a Lane with its descendants, or one claim")
    .argument("[ask]", "the Ask whose claim to pause (default: the Lane of --lane, or the whole repo)")
    .option(...REASON)
    .action(withContext(hold));
}

export function resumeCommand(): Command {
  return new Command("resume")
    .description("Lift a HOLD or, as an owner, a STOP")
    .argument("[ask]", "the Ask whose claim is held (default: the Lane of --lane, or the whole repo)")
    .option("--agent <agent>", "a stopped Agent; a bare name is your managed agent")
    .option(...REASON)
    .action(withContext(resume));
}

export function vetoCommand(): Command {
  return new Command("veto")
    .description("End a proposal that has not landed, approved or not")
    .argument("<id>", "a Changeset, its review or its task; or any Ask that is answered by grant")
    .requiredOption(...REASON)
    .option("--follow-up [text]", "offer the task again, saying what would be accepted")
    .action(withContext(veto));
}
