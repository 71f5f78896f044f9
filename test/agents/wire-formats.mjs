// How each maker's API asks for a reply and gives one. `read` takes a request's body, and gives the names of its tools
// and the results of the calls so far. `events` gives the server-sent events of a reply, which is `{ text }` or
// `{ call, input }`, and `whole` gives the same for a client that does not stream. `error` gives a refusal's body.

/** Every reply uses this many tokens, so that a test can tell what a run should cost. */
export const TOKENS = { input: 1_000, output: 100 };

const named = (type, fields) => ({ event: type, data: { type, ...fields } });
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function anthropicMessage({ text, call, input }, id, model) {
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: [call ? { type: "tool_use", id: `toolu_${id}`, name: call, input } : { type: "text", text }],
    stop_reason: call ? "tool_use" : "end_turn",
    usage: { input_tokens: TOKENS.input, output_tokens: TOKENS.output },
  };
}

const ANTHROPIC_ERRORS = { 401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error" };

const anthropic = {
  name: "anthropic",
  path: /\/messages$/,
  read: ({ tools = [], messages }) => ({
    tools: tools.map(({ name }) => name),
    results: messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === "tool_result")
      .map(({ content }) => asText(content)),
  }),
  whole: anthropicMessage,
  events(reply, id, model) {
    const { content, stop_reason, ...message } = anthropicMessage(reply, id, model);
    const [empty, delta] = reply.call
      ? [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(reply.input) }]
      : [{ text: "" }, { type: "text_delta", text: reply.text }];
    return [
      named("message_start", { message: { ...message, content: [], stop_reason: null } }),
      named("content_block_start", { index: 0, content_block: { ...content[0], ...empty } }),
      named("content_block_delta", { index: 0, delta }),
      named("content_block_stop", { index: 0 }),
      named("message_delta", { delta: { stop_reason }, usage: message.usage }),
      named("message_stop", {}),
    ];
  },
  error({ status, message, type }) {
    const usual = ANTHROPIC_ERRORS[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
    return { type: "error", error: { type: type ?? usual, message } };
  },
};

const responses = {
  name: "responses",
  path: /\/responses$/,
  read: ({ tools = [], input }) => ({
    tools: tools.map(({ name, type }) => name ?? type),
    results: input.filter(({ type }) => type?.endsWith("call_output")).map(({ output }) => asText(output)),
  }),
  events({ text, call, input, namespace }, id, model) {
    const item = call
      ? { type: "function_call", call_id: `call_${id}`, name: call, namespace, arguments: JSON.stringify(input) }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text, annotations: [] }] };
    const at = { output_index: 0, item: { id: `item_${id}`, status: "completed", ...item } };
    const response = { id: `resp_${id}`, created_at: 1, model };
    const usage = {
      input_tokens: TOKENS.input,
      output_tokens: TOKENS.output,
      total_tokens: TOKENS.input + TOKENS.output,
    };
    return [
      named("response.created", { response }),
      named("response.output_item.added", at),
      ...(call ? [] : [named("response.output_text.delta", { item_id: at.item.id, output_index: 0, delta: text })]),
      named("response.output_item.done", at),
      named("response.completed", { response: { ...response, status: "completed", usage } }),
    ];
  },
  error: ({ message, type, more }) => ({ error: { type, code: type, message, ...more } }),
};

function geminiReply({ text, call, input }, id) {
  const part = call ? { functionCall: { name: call, args: input }, thoughtSignature: `signature-${id}` } : { text };
  return {
    candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount: TOKENS.input,
      candidatesTokenCount: TOKENS.output,
      totalTokenCount: TOKENS.input + TOKENS.output,
    },
  };
}

const GOOGLE_ERRORS = { 400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED" };

const gemini = {
  name: "gemini",
  path: /:(?:streamG|g)enerateContent$/,
  read: ({ tools = [], contents }) => ({
    tools: tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations).map(({ name }) => name),
    results: contents
      .flatMap(({ parts }) => parts)
      .filter(({ functionResponse }) => functionResponse)
      .map(({ functionResponse }) => asText(functionResponse.response)),
  }),
  whole: geminiReply,
  events: (reply, id) => [{ data: geminiReply(reply, id) }],
  error: ({ status, message, more }) => ({
    error: { code: status, status: GOOGLE_ERRORS[status] ?? "UNAVAILABLE", message, ...more },
  }),
};

export const WIRE_FORMATS = [anthropic, responses, gemini];
