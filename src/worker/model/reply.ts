import { type LanguageModelUsage, type ModelMessage, streamText, type ToolSet, type TypedToolCall } from "ai";
import { explain, ModelError } from "./failure.ts";
import type { Model } from "./model.ts";

/** A model may think, or load, for minutes before its first word. */
const SILENCE_MS = 300_000;
const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };

export interface Request {
  model: Model;
  system: string;
  messages: ModelMessage[];
  /** Without `execute`. */
  tools: ToolSet;
  signal?: AbortSignal;
  onText(text: string): void;
  /** Also called for a reply that then fails, which may be billed all the same. */
  onUsage(usage: LanguageModelUsage): void;
}

/** A reply that arrived whole. */
export interface Reply {
  text: string;
  calls: TypedToolCall<ToolSet>[];
  /** For the history. */
  messages: ModelMessage[];
  /** Whether the model's limit on output, or the end of its context, ended it. */
  isTruncated: boolean;
}

/** Marks the end of this request, and of the one before: Anthropic looks only twenty blocks back for a cached prefix. */
function withCacheMarks(messages: ModelMessage[]): ModelMessage[] {
  const marked = [messages.length - 1, messages.findLastIndex(({ role }) => role === "assistant") - 1];
  return messages.map((message, index) => (marked.includes(index) ? { ...message, providerOptions: CACHED } : message));
}

/** Asks for one reply. Throws a `ModelError` unless the provider said that it was complete. */
export async function requestReply({
  model,
  system,
  messages,
  tools,
  signal,
  onText,
  onUsage,
}: Request): Promise<Reply> {
  const cancellation = new AbortController();
  const silence = setTimeout(() => cancellation.abort(), SILENCE_MS);
  const { api } = model.provider;
  try {
    const result = streamText({
      model: model.language,
      system: { role: "system", content: system, providerOptions: api === "anthropic" ? CACHED : undefined },
      messages: api === "anthropic" ? withCacheMarks(messages) : messages,
      tools,
      maxRetries: 0,
      abortSignal: signal ? AbortSignal.any([signal, cancellation.signal]) : cancellation.signal,
      // Errors come in the stream too. Without this the SDK prints them.
      onError: () => {},
    });
    const reply: Reply = { text: "", calls: [], messages: [], isTruncated: false };
    let isComplete = false;
    for await (const part of result.fullStream) {
      silence.refresh();
      if (part.type === "error") throw part.error;
      if (part.type === "tool-call") reply.calls.push(part);
      if (part.type === "text-delta") {
        reply.text += part.text;
        onText(part.text);
      }
      if (part.type !== "finish-step") continue;
      // A truncated stream has no finish reason from the provider. The exception is OpenAI's Responses API, which sends
      // none on success either.
      const hasEnded = part.rawFinishReason !== undefined || (api === "openai" && part.finishReason !== "other");
      if (!hasEnded) continue;
      onUsage(part.usage);
      isComplete = part.finishReason !== "error" && part.rawFinishReason !== "error";
      reply.isTruncated = part.finishReason === "length";
    }
    if (!isComplete) throw new ModelError("outage", `${model.id} broke off its reply.`);
    return { ...reply, messages: (await result.response).messages.filter(({ role }) => role === "assistant") };
  } catch (error) {
    throw explain(error, model);
  } finally {
    clearTimeout(silence);
    cancellation.abort();
  }
}
