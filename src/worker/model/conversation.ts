import { setTimeout as sleep } from "node:timers/promises";
import type { LanguageModelUsage, ModelMessage, ToolResultPart, ToolSet } from "ai";
import { ZodType } from "zod";
import { tryParse } from "../../protocol/parse.ts";
import { clip, MAX_TOOL_CHARACTERS } from "./clip.ts";
import { digest, type Step } from "./digest.ts";
import { ModelError } from "./failure.ts";
import type { Model } from "./model.ts";
import { costOf } from "./price.ts";
import { type Reply, requestReply } from "./reply.ts";

const RETRY_WAITS_MS = [1_000, 3_000, 9_000, 27_000];
/** A provider that asks for a longer wait is having an outage. */
const MAX_WAIT_MS = 60_000;
const MIN_DIGEST_CHARACTERS = 2_000;
const TRUNCATED = "Your reply reached the limit on its length, so none of it was acted on. Do less in each reply.";

export interface ConversationOptions {
  model: Model;
  system: string;
  /** Made with the AI SDK's `tool`. They run one at a time, and what one throws is told to the model. */
  tools: ToolSet;
  /** The most replies for one `send`. */
  maxTurns?: number;
  /** No request is made once the conversation is known to have cost this much. */
  maxUsd?: number;
  /** How many tokens the model can hold. Without it, the conversation is shortened only when the provider refuses it. */
  contextTokens?: number;
  /** The wait before each retry, unless the provider names one. */
  retryWaitsMs?: readonly number[];
}

export type ConversationEvent =
  | { type: "text"; text: string }
  | { type: "tool_call"; id: string; name: string; input: unknown }
  | { type: "tool_result"; id: string; name: string; output: string; isError: boolean }
  /** The reply is being retried, so discard the text since the last tool result. */
  | { type: "retry"; reason: string; waitMs: number }
  | { type: "shortened" };

export interface SendOptions {
  signal?: AbortSignal;
  onEvent?: (event: ConversationEvent) => void;
  /** Called after each reply's tools have run. If it returns true, the model is not called again. */
  isDone?: () => boolean;
  /** Overrides `ConversationOptions.maxTurns`. */
  maxTurns?: number;
}

export interface SendEnd {
  stop: "done" | "aborted" | "turn_limit" | "cost_limit";
  /** What the model said last. */
  text: string;
}

/**
 * Builds a short error for invalid tool input. The SDK's own repeats the whole input, and then zod's issues as JSON.
 */
function faultIn({ toolName, input, error }: Reply["calls"][number], tools: ToolSet): unknown {
  const schema = tools[toolName]?.inputSchema;
  const parsed = schema instanceof ZodType && tryParse(schema, input, "The input");
  return parsed && "fault" in parsed ? new Error(`Invalid input for ${toolName}: ${parsed.fault.sentence}`) : error;
}

/** A conversation with a model that can call tools. No tool runs until the reply that calls it has arrived in full. */
export class Conversation {
  readonly #options: ConversationOptions;
  readonly #steps: Step[] = [];
  #messages: ModelMessage[] = [];
  #knownUsd = 0;
  #replies = 0;
  #unpriced = 0;
  #tokens = 0;

  constructor(options: ConversationOptions) {
    this.#options = options;
  }

  get replies(): number {
    return this.#replies;
  }

  /** What the replies have cost. Undefined before the first, and if the price of any is unknown. */
  get costUsd(): number | undefined {
    return this.#replies > 0 && this.#unpriced === 0 ? this.#knownUsd : undefined;
  }

  /**
   * Sends `text`, and runs the model's tool calls until it replies without one. Throws a `ModelError` if the provider
   * still fails after retries. The history is kept however this ends, so `send` may be called again.
   */
  async send(text: string, options: SendOptions = {}): Promise<SendEnd> {
    const { maxTurns = Number.POSITIVE_INFINITY, maxUsd = Number.POSITIVE_INFINITY } = { ...this.#options, ...options };
    this.#say(text);
    let last = "";
    for (let turn = 0; !options.signal?.aborted; turn++) {
      if (this.#knownUsd >= maxUsd) return { stop: "cost_limit", text: last };
      if (turn >= maxTurns) return { stop: "turn_limit", text: last };
      const reply = await this.#nextReply(options);
      if (!reply) break;
      last = reply.text;
      if (reply.isTruncated) {
        this.#keepText(reply.text);
        this.#say(TRUNCATED);
        continue;
      }
      this.#messages.push(...reply.messages);
      if (last) this.#steps.push({ by: "model", text: last });
      if (reply.calls.length === 0) return { stop: "done", text: last };
      const content: ToolResultPart[] = [];
      for (const call of reply.calls) content.push(await this.#runTool(call, options));
      this.#messages.push({ role: "tool", content });
      if (options.isDone?.() && !options.signal?.aborted) return { stop: "done", text: last };
    }
    return { stop: "aborted", text: last };
  }

  #say(text: string): void {
    this.#messages.push({ role: "user", content: text });
    this.#steps.push({ by: "user", text });
  }

  #keepText(text: string): void {
    if (!text.trim()) return;
    this.#messages.push({ role: "assistant", content: text });
    this.#steps.push({ by: "model", text });
  }

  #count(usage: LanguageModelUsage): void {
    const usd = costOf(usage, this.#options.model.price);
    this.#replies++;
    if (usd === undefined) this.#unpriced++;
    else this.#knownUsd += usd;
    this.#tokens = (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);
  }

  /** Replaces the history with a digest of about half its length. False if that would not help. */
  #shorten({ onEvent }: SendOptions): boolean {
    const length = JSON.stringify(this.#messages).length;
    const content = digest(this.#steps, Math.max(length / 2, MIN_DIGEST_CHARACTERS));
    if (JSON.stringify(content).length > 0.9 * length) return false;
    this.#messages = [{ role: "user", content }];
    this.#tokens = 0;
    onEvent?.({ type: "shortened" });
    return true;
  }

  /** Undefined if it was aborted. */
  async #nextReply(options: SendOptions): Promise<Reply | undefined> {
    const { model, system, contextTokens, retryWaitsMs = RETRY_WAITS_MS } = this.#options;
    const { signal, onEvent } = options;
    const tools: ToolSet = {};
    for (const [name, tool] of Object.entries(this.#options.tools)) tools[name] = { ...tool, execute: undefined };
    if (contextTokens && this.#tokens > 0.75 * contextTokens) this.#shorten(options);
    const waits = [...retryWaitsMs];
    while (!signal?.aborted) {
      let said = "";
      const onText = (text: string): void => {
        said += text;
        onEvent?.({ type: "text", text });
      };
      try {
        const onUsage = (usage: LanguageModelUsage): void => this.#count(usage);
        return await requestReply({ model, system, tools, messages: this.#messages, signal, onText, onUsage });
      } catch (error) {
        if (signal?.aborted) {
          this.#keepText(said);
          break;
        }
        if (!(error instanceof ModelError)) throw error;
        if (error.kind === "overflow" && this.#shorten(options)) continue;
        const usual = waits.shift();
        if (error.kind !== "outage" || usual === undefined) throw error;
        // The jitter keeps parallel agents from coming back together.
        const waitMs = error.retryAfterMs ?? Math.round(usual * (1 - Math.random() / 4));
        if (waitMs > MAX_WAIT_MS) throw error;
        onEvent?.({ type: "retry", reason: error.message, waitMs });
        await sleep(waitMs, undefined, { signal }).catch(() => {});
      }
    }
    return undefined;
  }

  /** Every call gets a result, even after an abort, since providers refuse a history that lacks one. */
  async #runTool(call: Reply["calls"][number], { signal, onEvent }: SendOptions): Promise<ToolResultPart> {
    const { toolCallId, toolName: name, input } = call;
    onEvent?.({ type: "tool_call", id: toolCallId, name, input });
    let answer: unknown;
    let isError = false;
    try {
      if (signal?.aborted) throw new Error("The user interrupted, so this was not run.");
      if (call.invalid) throw faultIn(call, this.#options.tools);
      const context = { toolCallId, messages: this.#messages, abortSignal: signal };
      answer = await this.#options.tools[name]?.execute?.(input, context);
    } catch (error) {
      isError = true;
      answer = error instanceof Error ? error.message : String(error);
    }
    const text = typeof answer === "string" ? answer : JSON.stringify(answer);
    const output = clip(this.#options.model.redact(text || "(no output)"), MAX_TOOL_CHARACTERS);
    this.#steps.push({ by: "model", text: `called ${name} ${JSON.stringify(input)}` }, { by: "tool", text: output });
    onEvent?.({ type: "tool_result", id: toolCallId, name, output, isError });
    return {
      type: "tool-result",
      toolCallId,
      toolName: name,
      output: { type: isError ? "error-text" : "text", value: output },
    };
  }
}
