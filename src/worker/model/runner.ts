import { rm, writeFile } from "node:fs/promises";
import { type ToolSet, tool } from "ai";
import * as z from "zod";
import { failureText } from "../../protocol/nouns/checks.ts";
import { futureTime } from "../agent/reset-time.ts";
import type { Run, RunEnd, Runner, RunStatus } from "../agent/runner.ts";
import { clip } from "./clip.ts";
import { Conversation, type ConversationEvent, type ConversationOptions, type SendEnd } from "./conversation.ts";
import { ModelError } from "./failure.ts";
import { editingTools, readingTools } from "./file-tools.ts";
import { type Instructions, instructionsFor, systemPrompt } from "./instructions.ts";
import { shellTools } from "./shell-tools.ts";

const LOGGED_CHARACTERS = 1_000;
const REMINDER = "You have not called finish, so nothing counts yet. Complete the work, then call it.";

export type ModelRunnerOptions = Omit<ConversationOptions, "system" | "tools"> & { maxTurns: number };

function retryText({ reason, waitMs }: { reason: string; waitMs: number }): string {
  return `${reason} Trying again in ${Math.ceil(waitMs / 1_000)} s.`;
}

export function logText(event: ConversationEvent): string {
  switch (event.type) {
    case "text":
      return event.text;
    case "tool_call":
      return `\n> ${event.name} ${clip(JSON.stringify(event.input ?? {}), LOGGED_CHARACTERS)}\n`;
    case "tool_result":
      return event.isError || event.name === "run_command" ? `${clip(event.output, LOGGED_CHARACTERS)}\n` : "";
    case "retry":
      return `\n[${retryText(event)}]\n`;
    case "shortened":
      return "\n[The conversation was shortened to fit the model's context.]\n";
  }
}

function checkingTools({ check, signal }: Run): ToolSet {
  if (!check) return {};
  return {
    run_checks: tool({
      description: "Run the checks that a change must pass to land, as far as the first that fails.",
      inputSchema: z.object({}),
      async execute(_input, { abortSignal = signal }) {
        const failure = await check(abortSignal);
        return failure ? failureText(failure) : "The checks pass.";
      },
    }),
  };
}

/** Every tool but `finish`. */
export function workingTools(run: Run, { mayEdit }: Instructions): ToolSet {
  return {
    ...readingTools(run.folder),
    ...(mayEdit && editingTools(run.folder)),
    ...shellTools(run),
    ...checkingTools(run),
  };
}

export function statusOf({ kind, message: reason, hint, retryAfterMs }: ModelError): RunStatus {
  if (kind === "unusable") return { status: "unusable", reason, hint };
  if (kind !== "outage") return { status: "failed", reason };
  return { status: "outage", reason, resetsAt: retryAfterMs ? futureTime(Date.now() + retryAfterMs) : undefined };
}

function unfinished(stop: SendEnd["stop"], { maxTurns, maxUsd }: ModelRunnerOptions): RunStatus {
  const reasons = {
    done: "The model stopped without calling finish.",
    aborted: "The model was interrupted.",
    turn_limit: `The model did not finish within --max-turns ${maxTurns}.`,
    cost_limit: `The model did not finish within --max-run-usd ${maxUsd}.`,
  };
  return { status: "failed", reason: reasons[stop] };
}

async function writeResult(file: string, result: object): Promise<void> {
  // A command may have left a link there.
  await rm(file, { force: true, recursive: true });
  await writeFile(file, JSON.stringify(result), { flag: "wx" });
}

async function runModel(options: ModelRunnerOptions, run: Run): Promise<RunEnd> {
  const { env, signal, onOutput } = run;
  const instructions = instructionsFor(env.ZZ_ASK_KIND);
  let result: object | undefined;
  let hasToolFailed = false;
  const finish = tool({
    description: "End your work, and give its result.",
    inputSchema: instructions.result,
    execute(given) {
      result = given;
      return "This counts only if every call in the same reply succeeded. If one failed, put it right and finish again.";
    },
  });
  const tools = { ...workingTools(run, instructions), finish };
  const conversation = new Conversation({ ...options, system: systemPrompt(instructions), tools });

  const send = (text: string): Promise<SendEnd> =>
    conversation.send(text, {
      signal,
      maxTurns: options.maxTurns - conversation.replies,
      onEvent(event) {
        hasToolFailed ||= event.type === "tool_result" && event.isError;
        onOutput(logText(event));
        if (event.type === "retry") run.onWarning?.(retryText(event));
      },
      isDone() {
        // Ignore a `finish` in the same reply as a failed tool call, since the model had not yet seen the failure.
        if (hasToolFailed) result = undefined;
        hasToolFailed = false;
        return result !== undefined;
      },
    });

  async function converse(): Promise<RunStatus> {
    let { stop } = await send(run.brief);
    if (stop === "done" && !result) ({ stop } = await send(REMINDER));
    if (stop !== "done" || !result) return unfinished(stop, options);
    await writeResult(env.ZZ_RESULT as string, { ...result, model: options.model.id });
    return { status: "finished" };
  }

  const status = await converse().catch((error: unknown) => {
    if (!(error instanceof ModelError)) throw error;
    onOutput(`\n[${`${error.message} ${clip(error.detail, LOGGED_CHARACTERS)}`.trim()}]\n`);
    return statusOf(error);
  });
  return { ...status, costUsd: conversation.costUsd };
}

/** Drives a model through zz's own tools. */
export function modelRunner(options: ModelRunnerOptions): Runner {
  return { model: options.model.id, run: (run) => runModel(options, run) };
}
