import { exactUsdText } from "../../protocol/words/plain.ts";
import { checkingText } from "../../protocol/words/queue.ts";
import { bold, counted, cyan, dim, green, headline, red, shellWord, type Text, yellow } from "../../terminal/text.ts";
import type { WorkEvent, WorkSummary } from "../../worker/events.ts";
import { outcomeLine } from "../repo/merge-queue.ts";
import { delayedText } from "./state.ts";

const DOING: Record<string, string> = { resolve_conflict: "resolving", changeset_review: "reviewing" };

export function workEventText(event: WorkEvent, repo: string, runsAgents: boolean): Text {
  if (event.type === "ready") return [bold(event.agent), ` is a ${event.role} of ${event.repo}.`];
  if (event.type === "idle") return dim("Waiting for work. Ctrl-C stops.");
  if (event.type === "delayed") return `${delayedText(event)}.`;
  if (event.type === "retrying") return yellow(`${event.reason} Trying again.`);
  if (event.type === "warning") return yellow(event.reason);
  if (event.type === "done") return summarise(event, runsAgents ? "No agent finished a run." : "Nothing landed.");
  if (event.type === "queue") return outcomeLine(event.entry);
  if (event.type === "checking") return dim(`${checkingText(event)}: ${event.check}`);
  if (event.type === "paused") {
    const until = event.seconds === undefined ? "Taking no more work." : `Pausing for ${waitText(event.seconds)}.`;
    return [yellow(until), ` ${event.reason}`];
  }
  const line = (verb: Text, detail: Text = ""): Text => [dim(event.ask), "  ", verb, " ", detail];
  switch (event.type) {
    case "started":
      return line(cyan(DOING[event.kind] ?? "working on"), headline(event.task));
    case "submitted":
      return line(green("submitted"), [
        event.changeset,
        event.failed_check ? red(`, which fails the check ${event.failed_check}`) : "",
      ]);
    case "summarised":
      return line(green("summarised"), `in ${event.requests.join(", ")}`);
    case "decomposed":
      return line(green("split"), `into ${event.parts.join(", ")}`);
    case "fixing":
      return line(yellow("back to the agent:"), `the check ${event.check} ${event.reason}.`);
    case "draft_kept":
      return line("kept the draft", event.changeset);
    case "asked":
      return line(yellow("asks:"), [
        headline(event.question),
        dim(` Reply with \`zz ask retry ${event.ask} --note TEXT -R ${shellWord(repo)}\`.`),
      ]);
    case "awaiting_resume":
      return line(yellow("waits for RESUME:"), event.reason);
    case "held":
      return line(yellow("left for later, with no attempt spent:"), event.reason);
    case "recalled":
      return line(yellow("stopped:"), event.reason);
    case "approved":
      return line(green("approved"), headline(event.reason ?? ""));
    case "denied":
      return line(yellow("denied:"), headline(event.reason));
    case "failed":
      return line(red("failed:"), [event.reason, dim(` See \`zz ask log ${event.ask} -R ${shellWord(repo)}\`.`)]);
    case "sent_back":
      return line(yellow("sent back, with no attempt spent:"), event.reason);
    case "lost":
      return line(yellow("lost the claim:"), event.reason);
    case "released":
      return line(yellow("released"));
    case "outage":
    case "error":
      return line(red("released, with no attempt spent:"), event.reason);
  }
}

function waitText(seconds: number): string {
  return seconds < 120 ? `${Number(seconds.toFixed(1))} s` : `${Math.round(seconds / 60)} min`;
}

function summarise(
  { cost_usd, unknown_costs, type: _, ...counts }: WorkSummary & { type: string },
  nothing: string,
): string {
  const parts = Object.entries(counts).flatMap(([type, amount]) =>
    amount > 0 ? `${amount} ${type === "outage" ? "cut off by an outage" : type.replace("_", " ")}` : [],
  );
  const done = parts.length > 0 ? `Done: ${parts.join(", ")}.` : nothing;
  if (cost_usd === null) return unknown_costs > 0 ? `${done} Cost: unknown.` : done;
  const more = unknown_costs > 0 ? `, and ${counted(unknown_costs, "run")} of unknown cost` : "";
  return `${done} Cost: ${exactUsdText(cost_usd)}${more}.`;
}
