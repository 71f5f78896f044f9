import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Each is the name of a provider for `--model`. `custom` speaks chat completions. */
export const FORMATS = ["anthropic", "openai", "google", "openrouter", "custom"] as const;
export type Format = (typeof FORMATS)[number];
export const KEY = "sk-test-0123456789";

/** What the provider does with one request. */
export interface Turn {
  text?: string;
  /** Tool calls, each a name and its input. A string is sent as it is, in place of JSON. */
  calls?: [name: string, input: unknown][];
  /** `input` leaves out the cached tokens. By default 1,000 go in and 100 come out. */
  usage?: { input?: number; output?: number; cached?: number; cost?: number };
  /** What the model thought, in the opaque form that it must be sent back in. */
  thought?: string;
  /** Ends for want of output tokens. */
  truncated?: boolean;
  /** In place of the stream's last events: drop the connection, end it politely, send an error, or say no more. */
  cut?: "drop" | "end" | "error" | "hang";
  /** Drops the connection before any answer. */
  deaf?: boolean;
  /** An HTTP error, in place of a stream. */
  error?: { status: number; message: string; type?: string; headers?: Record<string, string> };
}

export interface Received {
  headers: IncomingHttpHeaders;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into any format's JSON
  body: any;
  /** The messages as JSON, to search. */
  said: string;
  /** What the tools have answered so far, oldest first. */
  results: string[];
}

export type Script = (Turn | ((request: Received) => Turn | Promise<Turn>))[];

type Events = { body: object[]; ending: (object | string)[]; error: object };

function halves(input: unknown): string[] {
  const text = typeof input === "string" ? input : JSON.stringify(input);
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}

function anthropicEvents({ text, calls = [], usage, truncated }: Turn, serial: number): Events {
  const { input = 1000, output = 100, cached = 0 } = usage ?? {};
  const blocks = calls.map(([name, given], index): [object, object[]] => [
    { type: "tool_use", id: `toolu_${serial}_${index}`, name, input: {} },
    halves(given).map((partial_json) => ({ type: "input_json_delta", partial_json })),
  ]);
  if (text) blocks.unshift([{ type: "text", text: "" }, halves(text).map((text) => ({ type: "text_delta", text }))]);
  const counts = { input_tokens: input, cache_read_input_tokens: cached, output_tokens: 1 };
  const stop_reason = truncated ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
  return {
    body: [
      { type: "message_start", message: { id: `msg_${serial}`, role: "assistant", content: [], usage: counts } },
      { type: "ping" },
      ...blocks.flatMap(([content_block, deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
    ],
    ending: [
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: output } },
      { type: "message_stop" },
    ],
    error: { type: "error", error: { type: "overloaded_error", message: "Overloaded" } },
  };
}

function chatEvents({ text = "", calls = [], usage, truncated, thought }: Turn, serial: number): Events {
  const { input = 1000, output = 100, cached = 0, cost } = usage ?? {};
  const head = { id: `chatcmpl-${serial}`, object: "chat.completion.chunk" };
  const chunk = (delta: object, finish_reason: string | null = null) => ({
    ...head,
    choices: [{ index: 0, delta, finish_reason }],
  });
  const counts = {
    prompt_tokens: input + cached,
    completion_tokens: output,
    total_tokens: input + cached + output,
    cost,
  };
  const extra_content = thought && { google: { thought_signature: thought } };
  return {
    body: [
      chunk({ role: "assistant", reasoning_details: thought && [{ type: "reasoning.encrypted", data: thought }] }),
      ...halves(text).map((content) => chunk({ content })),
      ...calls.flatMap(([name, given], index) => [
        chunk({
          tool_calls: [
            {
              index,
              id: `call_${serial}_${index}`,
              type: "function",
              function: { name, arguments: "" },
              extra_content,
            },
          ],
        }),
        ...halves(given).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
    ],
    ending: [
      chunk({}, truncated ? "length" : calls.length > 0 ? "tool_calls" : "stop"),
      { ...head, choices: [], usage: { ...counts, prompt_tokens_details: { cached_tokens: cached } } },
      "[DONE]",
    ],
    error: { error: { type: "server_error", message: "The server had an error." } },
  };
}

function responsesEvents({ text, calls = [], usage, truncated, thought }: Turn, serial: number): Events {
  const { input = 1000, output = 100, cached = 0 } = usage ?? {};
  const items: [item: object, deltaType: string, pieces: string[]][] = calls.map(([name, given], index) => [
    { type: "function_call", call_id: `call_${serial}_${index}`, name, arguments: halves(given).join("") },
    "response.function_call_arguments.delta",
    halves(given),
  ]);
  if (text) items.unshift([{ type: "message" }, "response.output_text.delta", halves(text)]);
  if (thought) items.unshift([{ type: "reasoning", encrypted_content: thought }, "", []]);
  const counts = {
    input_tokens: input + cached,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
  };
  return {
    body: [
      { type: "response.created", response: { id: `resp_${serial}`, created_at: 1, model: "test-model" } },
      ...items.flatMap(([item, type, pieces], output_index) => {
        const id = `item_${serial}_${output_index}`;
        return [
          { type: "response.output_item.added", output_index, item: { id, ...item } },
          ...pieces.map((delta) => ({ type, item_id: id, output_index, delta })),
          { type: "response.output_item.done", output_index, item: { id, status: "completed", ...item } },
        ];
      }),
    ],
    ending: [
      truncated
        ? {
            type: "response.incomplete",
            response: { usage: counts, incomplete_details: { reason: "max_output_tokens" } },
          }
        : { type: "response.completed", response: { usage: counts } },
    ],
    error: {
      type: "error",
      sequence_number: 9,
      error: { type: "server_error", code: "server_error", message: "Oops" },
    },
  };
}

function googleEvents({ text = "", calls = [], usage, truncated, thought }: Turn): Events {
  const { input = 1000, output = 100, cached = 0 } = usage ?? {};
  const chunk = (part: object, more = {}) => ({ candidates: [{ content: { role: "model", parts: [part] }, ...more }] });
  const usageMetadata = {
    promptTokenCount: input + cached,
    cachedContentTokenCount: cached,
    candidatesTokenCount: output,
  };
  return {
    body: [
      ...halves(text).map((piece) => chunk({ text: piece })),
      ...calls.map(([name, args]) => chunk({ functionCall: { name, args }, thoughtSignature: thought })),
    ],
    ending: [{ ...chunk({ text: "" }, { finishReason: truncated ? "MAX_TOKENS" : "STOP" }), usageMetadata }],
    error: { error: { code: 503, status: "UNAVAILABLE", message: "The model is overloaded." } },
  };
}

const CHAT = { path: /^\/v1\/chat\/completions$/, events: chatEvents };

const APIS = {
  anthropic: {
    path: /^\/v1\/messages$/,
    events: anthropicEvents,
    variables: ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"],
  },
  openai: { path: /^\/v1\/responses$/, events: responsesEvents, variables: ["OPENAI_BASE_URL", "OPENAI_API_KEY"] },
  google: {
    path: /^\/v1\/models\/[\w.-]+:streamGenerateContent\?alt=sse$/,
    events: googleEvents,
    variables: ["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"],
  },
  openrouter: { ...CHAT, variables: ["OPENROUTER_BASE_URL", "OPENROUTER_API_KEY"] },
  custom: { ...CHAT, variables: ["ZZ_MODEL_BASE_URL", "ZZ_MODEL_API_KEY"] },
};

function answer(format: Format, turn: Turn, serial: number, response: ServerResponse): void {
  if (turn.deaf) {
    response.destroy();
    return;
  }
  if (turn.error) {
    const { status, message, type = "api_error", headers } = turn.error;
    const error = format === "google" ? { code: status, status: type, message } : { message, type, code: type };
    const body = format === "anthropic" ? { type: "error", error: { type, message } } : { error };
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    return;
  }
  const { body, ending, error } = APIS[format].events(turn, serial);
  const events = [...body, ...(turn.cut ? [] : ending), ...(turn.cut === "error" ? [error] : [])];
  const lines = events.map((event) => {
    if (typeof event === "string") return `data: ${event}\n\n`;
    return `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
  });
  response.writeHead(200, { "content-type": "text/event-stream" }).write(lines.join(""), () => {
    if (turn.cut === "drop") response.destroy();
    else if (turn.cut !== "hang") response.end();
  });
}

/** The ids of the tool calls in a request, and each result with the id that it answers. */
function toolTraffic({ messages, input, contents }: Received["body"]): {
  calls: string[];
  results: [string, string][];
} {
  if (input) {
    const ofType = (wanted: string) => input.filter(({ type }) => type === wanted);
    return {
      calls: ofType("function_call").map(({ call_id }) => call_id),
      results: ofType("function_call_output").map(({ call_id, output }) => [call_id, output]),
    };
  }
  if (contents) {
    const all = (kind: string) => contents.flatMap(({ parts }) => parts).flatMap((part) => part[kind] ?? []);
    return {
      calls: all("functionCall").map(({ name }) => name),
      results: all("functionResponse").map(({ name, response }) => [name, response.content]),
    };
  }
  const parts = messages.flatMap((message) => [
    message,
    ...(message.tool_calls ?? []),
    ...[message.content ?? []].flat(),
  ]);
  return {
    calls: parts.filter(({ type }) => type === "tool_use" || type === "function").map(({ id }) => id),
    results: parts.flatMap(({ tool_use_id, tool_call_id, content }) =>
      tool_use_id || tool_call_id ? [[tool_use_id ?? tool_call_id, content]] : [],
    ),
  };
}

/**
 * A provider on the loopback, for the length of a test, that plays `script`: a turn for each request. Like the real
 * ones, it refuses a wrong key, a wrong path, and a tool call without its result.
 */
export async function startProvider(format: Format, script: Script = []) {
  const requests: Received[] = [];
  const refuse = (status: number, message: string): Turn => ({ error: { status, message } });
  const server = createServer(async (request, response) => {
    const { headers, url } = request;
    const body: Received["body"] = await json(request).catch(() => ({ messages: [] }));
    const { calls, results } = toolTraffic(body);
    const received = {
      headers,
      body,
      said: JSON.stringify(body.messages ?? body.input ?? body.contents),
      results: results.map(([, text]) => text),
    };
    const serial = requests.push(received);
    const key = headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers.authorization?.replace("Bearer ", "");
    let turn: Script[number];
    if (!APIS[format].path.test(url ?? "")) turn = refuse(404, "Not found");
    else if (key !== KEY) turn = refuse(401, `Incorrect API key provided: ${key}`);
    else if (calls.join() !== results.map(([id]) => id).join()) turn = refuse(400, "A tool call has no result.");
    else turn = script.shift() ?? refuse(400, "The script has run out.");
    answer(format, typeof turn === "function" ? await turn(received) : turn, serial, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const [urlVariable, keyVariable] = APIS[format].variables;
  return {
    url,
    /** For `--model`. */
    model: `${format}/test-model`,
    env: { [urlVariable]: url, [keyVariable]: KEY },
    /** The turns still to play. A test may add more. */
    script,
    requests,
  };
}
