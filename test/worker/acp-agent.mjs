// An agent on the SDK's own agent side. Its argument names what it does with its turn.
import { spawn } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable, Writable } from "node:stream";
import { agent, ndJsonStream, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";

const [script, detail] = process.argv.slice(2);
const { OUT, ZZ_RESULT, ZZ_ASK_KIND } = process.env;
const sessionId = "only";
let cwd;
let client;

const update = (sessionUpdate, rest) =>
  client.notify("session/update", { sessionId, update: { sessionUpdate, ...rest } });
const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
const spend = (amount, currency = "USD") => update("usage_update", { used: 1, size: 9, cost: { amount, currency } });

async function permit(path, kinds = ["allow_always", "allow_once", "reject_once"]) {
  await update("tool_call", { toolCallId: path, title: "Edit", locations: [{ path }] });
  const options = kinds.map((kind) => ({ kind, name: kind, optionId: kind }));
  const asked = { sessionId, toolCall: { toolCallId: path }, options };
  return (await client.request("session/request_permission", asked)).outcome.optionId;
}

const resultIn = (prompt) => /\$ZZ_RESULT is the file (.*)\n$/.exec(prompt)[1];

const scripts = {
  async work(prompt) {
    await spend(0.125);
    await say("On ");
    await say("it.");
    await update("tool_call", { toolCallId: "1", title: "Write" });
    if (ZZ_ASK_KIND === "changeset_review") writeFileSync(resultIn(prompt), '{"verdict": "approve"}');
    else writeFileSync(join(cwd, "brief.txt"), prompt);
    await spend(0.25);
  },
  async permits() {
    symlinkSync(OUT, "out");
    symlinkSync(join(OUT, "planted"), "dangling");
    const answers = [];
    for (const path of [
      cwd,
      `${cwd}/new/file`,
      ZZ_RESULT,
      OUT,
      `${cwd}-other`,
      `${cwd}/out/private`,
      `${cwd}/dangling`,
    ])
      answers.push(await permit(path));
    answers.push(await permit(cwd, ["allow_always", "reject_once"]));
    writeFileSync(ZZ_RESULT, JSON.stringify(answers));
  },
  result(prompt) {
    if (detail === "link") symlinkSync(join(OUT, "private"), resultIn(prompt));
    else writeFileSync(resultIn(prompt), dirname(resultIn(prompt)));
  },
  async stop() {
    await spend(3, "EUR");
    return detail;
  },
  error() {
    throw new RequestError(...JSON.parse(detail));
  },
  crash: () => process.exit(3),
  async hang() {
    const child = spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
    await say(`pids ${process.pid} ${child.pid}\n`);
    await new Promise(() => {});
  },
};

agent()
  .onRequest("initialize", () => ({
    protocolVersion: script === "future" ? 99 : PROTOCOL_VERSION,
    agentCapabilities: { sessionCapabilities: detail === "folders" ? { additionalDirectories: {} } : {} },
  }))
  .onRequest("session/new", ({ params }) => {
    if (script === "login") throw RequestError.authRequired();
    cwd = params.cwd;
    return { sessionId };
  })
  .onRequest("session/prompt", async (context) => {
    client = context.client;
    return { stopReason: (await scripts[script](context.params.prompt[0].text)) ?? "end_turn" };
  })
  .onNotification("session/cancel", () => say("told to cancel\n"))
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
