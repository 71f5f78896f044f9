// A scripted model on loopback, which speaks the APIs of Anthropic, OpenAI and Google. A script is a list of steps, or
// a function that takes the request's text, with the brief in it, and gives that list. The model takes the first step
// whose result is not in the conversation yet, and says "Done." after the last. A step is one of these, or a function
// that takes the request (`text`, `results`, `tools`, `body`, `folder`, `resultFile`) and gives one:
//
//   { run: "npm test" }                        calls whichever tool is the client's shell
//   { write: PATH, content }                   calls whichever tool writes a file
//   { call: NAME, input }                      calls that tool
//   { text }                                   ends the turn
//   { status, message, type, headers, more }   refuses the request, in that API's own form
//   { drop: true }                             hangs up
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { WIRE_FORMATS } from "./wire-formats.mjs";

const SHELL_TOOLS = {
  Bash: (command) => ({ command }),
  exec_command: (cmd) => ({ cmd, yield_time_ms: 300_000 }),
  run_shell_command: (command) => ({ command }),
  bash: (command) => ({ command, description: "Run a command" }),
  run_command: (command) => ({ command }),
};

const WRITING_TOOLS = {
  Write: (file_path, content) => ({ file_path, content }),
  // Gemini CLI and zz name the path differently, and so do OpenCode and pi.
  write_file: (path, content, has) => ({ [has("run_command") ? "path" : "file_path"]: path, content }),
  write: (path, content, has) => ({ [has("todowrite") ? "filePath" : "path"]: path, content }),
};

/** Gemini CLI asks a small model which model to use, and who speaks next. Other clients only want a title. */
const SIDE_ANSWER = JSON.stringify({
  reasoning: "Scripted",
  complexity_reasoning: "Scripted",
  complexity_score: 1,
  model_choice: "flash",
  next_speaker: "user",
});

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** Every string in a request, unescaped. */
function textIn(value) {
  if (typeof value === "string") return value;
  return value && typeof value === "object" ? Object.values(value).map(textIn).join("\n") : "";
}

/** Turns `run` and `write` into calls of the client's own tools. */
function asReply(step, request) {
  const has = (name) => request.tools.includes(name);
  if (step.write) {
    const call = Object.keys(WRITING_TOOLS).find(has);
    const path = request.folder ? resolve(request.folder, step.write) : step.write;
    if (call) return { call, input: WRITING_TOOLS[call](path, step.content, has) };
    return asReply({ run: `printf %s ${shellWord(step.content)} > ${shellWord(path)}` }, request);
  }
  if (!step.run) return step;
  // A client that has withheld its shell is asked for it all the same, as a real model may do.
  const call = Object.keys(SHELL_TOOLS).find(has) ?? (request.format === "gemini" ? "run_shell_command" : "Bash");
  return { call, input: SHELL_TOOLS[call](step.run) };
}

function replyTo(request, script) {
  const steps = typeof script === "function" ? script(request.text) : script;
  // A request with no tools is not the agent's own turn, but a provider that is down refuses it too.
  if (request.tools.length === 0) return steps[0]?.status || steps[0]?.drop ? steps[0] : { text: SIDE_ANSWER };
  const step = steps[request.results.length] ?? { text: "Done." };
  return asReply(typeof step === "function" ? step(request) : step, request);
}

/**
 * Starts the model. `requests` has the agent's turns, `replies` counts every reply that is billed, and `faults` has
 * what the script threw.
 */
export async function startModel(script, { host = "127.0.0.1", port = 0, tls = undefined } = {}) {
  const model = { requests: [], faults: [], replies: 0 };

  async function answer(incoming, outgoing) {
    const send = (status, body, headers) =>
      outgoing.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    const { pathname } = new URL(incoming.url, "http://model");
    const format = incoming.method === "POST" && WIRE_FORMATS.find(({ path }) => path.test(pathname));
    // Codex tries a WebSocket first, and this status has it use HTTP at once.
    if (incoming.headers.upgrade) return send(426, {});
    if (!format) return send(404, {});
    const body = await json(incoming);
    // pi would have Anthropic's own host keep the conversation, and sends it whole once that is refused.
    if (body.thread) return send(400, format.error({ status: 400, message: "thread: Extra inputs are not permitted" }));
    const text = textIn(body);
    const request = {
      ...format.read(body),
      ...{ format: format.name, headers: incoming.headers, body, text },
      folder: /(?:[Ww]orking directory: |<cwd>\s*|Workspace Directories:\W+- )(\/[^\s<]+)/.exec(text)?.[1],
      resultFile: /ZZ_RESULT is the file (\/[^\s"]+)/.exec(text)?.[1],
    };
    if (request.tools.length > 0) model.requests.push(request);

    const reply = replyTo(request, script);
    if (reply.drop) return incoming.socket.destroy();
    if (reply.status) return send(reply.status, format.error({ message: "Refused", ...reply }), reply.headers);
    const id = ++model.replies;
    if (!body.stream && !pathname.includes(":stream")) return send(200, format.whole(reply, id, body.model));
    outgoing.writeHead(200, { "content-type": "text/event-stream" });
    for (const { event, data } of format.events(reply, id, body.model))
      outgoing.write(`${event ? `event: ${event}\n` : ""}data: ${JSON.stringify(data)}\n\n`);
    outgoing.end();
  }

  const server = (tls ? createTlsServer(tls) : createServer()).on("request", (incoming, outgoing) =>
    answer(incoming, outgoing).catch((error) => {
      model.faults.push(error);
      outgoing.destroy();
    }),
  );
  await once(server.listen(port, host), "listening");
  return Object.assign(model, {
    url: `${tls ? "https" : "http"}://${host}:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  });
}
