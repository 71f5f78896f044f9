// Each API is spoken by its maker's own AI SDK provider, which knows what must be sent back between turns: Gemini's
// thought signatures, OpenAI's encrypted reasoning and OpenRouter's reasoning details.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { APICallError, wrapLanguageModel } from "ai";
import type { Provider } from "./providers.ts";

type Client = ReturnType<typeof wrapLanguageModel>;

interface Connection {
  baseURL: string;
  apiKey: string;
}

function chatClient(name: string, connection: Connection): Client {
  // This client keeps a thought signature under its own name, but sends back only those kept under "google". With that
  // name, Gemini also works behind a gateway. The name means nothing to any other model.
  return createOpenAICompatible({ ...connection, name: "google", includeUsage: true })(name);
}

function lacksEndpoint(error: unknown): boolean {
  if (!APICallError.isInstance(error) || ![404, 405, 501].includes(error.statusCode ?? 0)) return false;
  return !/model/i.test(error.responseBody ?? "");
}

/** OpenAI's Responses API. OPENAI_BASE_URL often names a server that has only chat completions, which is then used. */
function openAiClient(name: string, connection: Connection): Client {
  const responses = createOpenAI(connection).responses(name);
  let chat: Client | undefined;
  return wrapLanguageModel({
    model: responses,
    middleware: {
      specificationVersion: "v3",
      async wrapStream({ params }) {
        if (chat) return chat.doStream(params);
        try {
          return await responses.doStream({
            ...params,
            // The whole conversation is sent each time, so OpenAI need not keep the user's code.
            providerOptions: { openai: { store: false } },
            // A strict tool can have no optional input.
            tools: params.tools?.map((tool) => ({ ...tool, strict: false })),
          });
        } catch (error) {
          if (!lacksEndpoint(error)) throw error;
          const other = chatClient(name, connection);
          const stream = await other.doStream(params);
          chat = other;
          return stream;
        }
      },
    },
  });
}

export function clientFor(api: Provider["api"], name: string, connection: Connection): Client {
  switch (api) {
    case "anthropic":
      return createAnthropic(connection)(name);
    case "openai":
      return openAiClient(name, connection);
    case "google":
      return createGoogleGenerativeAI(connection)(name);
    case "openrouter":
      return createOpenRouter({ ...connection, compatibility: "strict" }).chat(name, {
        // OpenRouter passes this on to Anthropic, which caches nothing unless it is asked to.
        ...(name.startsWith("anthropic/") && { cache_control: { type: "ephemeral" } }),
      });
    case "chat":
      return chatClient(name, connection);
  }
}
