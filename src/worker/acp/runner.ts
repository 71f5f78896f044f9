import { dirname } from "node:path";
import { Readable, Writable } from "node:stream";
import {
  type ClientConnection,
  type ClientContext,
  type ContentBlock,
  methods,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type StopReason,
} from "@agentclientprotocol/sdk";
import manifest from "../../../package.json" with { type: "json" };
import { quote } from "../../protocol/refusal.ts";
import { runCommand } from "../../sandbox/run-command.ts";
import { statusOf } from "../agent/exit-status.ts";
import { needsOf } from "../agent/needs/needs.ts";
import { failureOf, statusOfFailure } from "../agent/provider-failure.ts";
import type { Run, RunEnd, Runner, RunStatus } from "../agent/runner.ts";
import { clientFor } from "./client.ts";
import { moveResult, resultInFolder } from "./result-file.ts";
import { followUpdates, type Updates } from "./updates.ts";

const AUTH_REQUIRED = RequestError.authRequired().code;
/** How long an agent has to exit, after a cancel or once its input is closed. */
const EXIT_GRACE_MS = 2_000;
/** Long enough for `npx` to fetch the agent. A program that speaks no ACP may wait for ever. */
const INITIALIZE_TIMEOUT_MS = 120_000;
const SLOW_INITIALIZE_MS = 15_000;

const STOP_REASONS: Record<Exclude<StopReason, "end_turn">, string> = {
  max_tokens: "The agent stopped at its limit of tokens.",
  max_turn_requests: "The agent stopped at its limit of requests.",
  refusal: "The agent refused the task.",
  cancelled: "The agent's turn was cancelled.",
};

/** The progress of one ACP session. */
interface SessionState {
  isInitialized?: boolean;
  sessionId?: string;
  /** Where the agent was told to write its result, if that is in the working folder. */
  resultInFolder?: string;
  end?: RunStatus;
}

function unusable(command: string, problem: string, hint: string): RunStatus {
  return { status: "unusable", reason: `The agent ${quote(command)} ${problem}.`, hint };
}

function statusOfError(
  command: string,
  run: Run,
  state: SessionState,
  error: RequestError,
  updates: Updates,
): RunStatus {
  const said = error.data === undefined ? error.message : `${error.message} ${JSON.stringify(error.data)}`;
  updates.line(`Error: ${said}`);
  if (run.signal.aborted) return { status: "failed", reason: STOP_REASONS.cancelled };
  // Gemini CLI gives the HTTP status as the code, but also gives 500 to any error of its own.
  const isHttpStatus = error.code >= 400 && error.code < 600 && error.code !== 500;
  const failure = failureOf(said, isHttpStatus ? error.code : undefined);
  // The protocol's code for a missing login counts last, since some agents give it to any error.
  if (failure.cause === "other" && error.code === AUTH_REQUIRED) failure.cause = "login";
  // The command may hold a key, so it stays out of a reason that goes into the history.
  if (failure.cause !== "other") return statusOfFailure("The agent", failure, run.wrapper !== undefined);
  if (state.sessionId === undefined)
    return unusable(command, `could not start a session: ${quote(said)}`, "Put right what it reports.");
  return { status: "failed", reason: `The agent reported an error, with code ${error.code}.` };
}

async function runPrompt(command: string, agent: ClientContext, run: Run, state: SessionState): Promise<RunStatus> {
  const { protocolVersion, agentCapabilities } = await agent.request(methods.agent.initialize, {
    protocolVersion: PROTOCOL_VERSION,
    clientInfo: { name: "zz", version: manifest.version },
    clientCapabilities: { fs: { readTextFile: false, writeTextFile: false } },
  });
  state.isInitialized = true;
  if (protocolVersion !== PROTOCOL_VERSION) {
    const problem = `speaks version ${protocolVersion} of ACP, and zz speaks ${PROTOCOL_VERSION}`;
    return unusable(command, problem, "Use a release of it that speaks the same.");
  }
  const takesFolders = Boolean(agentCapabilities?.sessionCapabilities?.additionalDirectories);
  if (!takesFolders) state.resultInFolder = resultInFolder(run.folder);
  const result = state.resultInFolder ?? run.env.ZZ_RESULT ?? "";
  const { sessionId } = await agent.request(methods.agent.session.new, {
    cwd: run.folder,
    mcpServers: [],
    ...(takesFolders && { additionalDirectories: [dirname(result)] }),
  });
  state.sessionId = sessionId;
  // A model without a shell can't expand the variable that the brief names.
  const prompt: ContentBlock[] = [{ type: "text", text: `${run.brief}\n\n$ZZ_RESULT is the file ${result}\n` }];
  const { stopReason } = await agent.request(methods.agent.session.prompt, { sessionId, prompt });
  if (stopReason === "end_turn") return { status: "finished" };
  return { status: "failed", reason: STOP_REASONS[stopReason] ?? "The agent stopped for an unknown reason." };
}

async function runOnce(command: string, run: Run): Promise<RunEnd> {
  if (run.signal.aborted) return { status: "failed", reason: STOP_REASONS.cancelled };
  const updates = followUpdates(run.onOutput);
  const state: SessionState = {};
  const ending = new AbortController();
  const slow = `The agent ${quote(command)} has not answered yet. Does that command start it in ACP, as \`gemini --acp\` does?`;
  const timers = [
    setTimeout(() => state.isInitialized || run.onWarning?.(slow), SLOW_INITIALIZE_MS),
    setTimeout(() => state.isInitialized || ending.abort(), INITIALIZE_TIMEOUT_MS),
  ];
  const endSoon = (): void => void timers.push(setTimeout(() => ending.abort(), EXIT_GRACE_MS));
  let connection: ClientConnection | undefined;
  let conversation: Promise<void> | undefined;

  function cancel(): void {
    const { sessionId } = state;
    if (sessionId === undefined) {
      ending.abort();
      return;
    }
    connection?.agent.notify(methods.agent.session.cancel, { sessionId }).catch(() => {});
    endSoon();
  }

  async function converse(input: Writable, output: Readable): Promise<void> {
    connection = clientFor(run, updates).connect(
      ndJsonStream(Writable.toWeb(input), Readable.toWeb(output) as ReadableStream<Uint8Array>),
    );
    try {
      state.end = await runPrompt(command, connection.agent, run, state);
    } catch (error) {
      // Any other error is a broken connection, which the way that the process ends explains better.
      if (error instanceof RequestError) state.end = statusOfError(command, run, state, error, updates);
    }
    input.end();
    endSoon();
  }

  run.signal.addEventListener("abort", cancel);
  try {
    const { folder: cwd, env, wrapper, onOutput } = run;
    const ended = await runCommand({
      command,
      cwd,
      env,
      wrapper,
      onOutput,
      signal: ending.signal,
      converse: (input, output) => {
        conversation = converse(input, output);
      },
    });
    await conversation;
    const costUsd = updates.costUsd();
    const hasMoved = !state.resultInFolder || (await moveResult(state.resultInFolder, env.ZZ_RESULT ?? ""));
    if (!hasMoved && state.end?.status === "finished")
      return { status: "failed", reason: "The agent's $ZZ_RESULT must be a file of at most 1 MiB.", costUsd };
    if (state.end) return { ...state.end, costUsd };
    const exit = statusOf(command, ended, "--acp");
    if (exit.status === "unusable" || exit.status === "outage") return { ...exit, costUsd };
    if (state.isInitialized || run.signal.aborted) {
      const how = exit.status === "failed" ? ` ${exit.reason}` : "";
      return { status: "failed", reason: `The agent did not finish its turn.${how}`, costUsd };
    }
    const lastLine = ended.tail.trimEnd().split("\n").at(-1);
    return unusable(
      command,
      `did not answer in the Agent Client Protocol${lastLine ? `: ${quote(lastLine)}` : ""}`,
      "Give the command that starts it as an ACP agent, such as `gemini --acp`. For any other command, use `--agent`.",
    );
  } finally {
    run.signal.removeEventListener("abort", cancel);
    connection?.close();
    for (const timer of timers) clearTimeout(timer);
  }
}

/** Drives `command`, an Agent Client Protocol agent. Each run is one process, one session and one turn. */
export function acpRunner(command: string): Runner {
  return { needs: needsOf(command, process.env), run: (run) => runOnce(command, run) };
}
