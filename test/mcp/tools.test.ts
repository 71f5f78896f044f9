import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { DEFAULT_TOOLS, TOOL_SETS } from "../../src/mcp/tool-sets.ts";
import { operations } from "../../src/protocol/operations/registry.ts";
import { RELEASE, worldWithRelease } from "../support/targets.ts";
import { createWorld, eventually, lines } from "../support/world.ts";
import { META_TOOLS, overHttp, TRANSPORTS, waits } from "./support.ts";

const SMALL = 17_000;
const BYTES = {
  "a.png": Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0, 0xff]),
  "latin1.txt": Buffer.from("Größe\r\n", "latin1"),
  empty: Buffer.alloc(0),
};
const asFile = ([path, bytes]) => ({ path, content: bytes.toString("base64"), encoding: "base64" });

describe.each(Object.entries(TRANSPORTS))("over %s", (_name, connect) => {
  test("an agent waits for a task, lands it through a review, and posts an Insight, with its own rights", async () => {
    const world = await createWorld({ files: { "greet.js": "export const greet = () => 'hi';\n" } });
    const agent = await connect(world, world.ada, { as: "bot" });
    const listed = await agent.client.listTools();
    expect(listed.tools.map(({ name }) => name)).toEqual([...DEFAULT_TOOLS, ...META_TOOLS]);
    expect(Buffer.byteLength(JSON.stringify(listed))).toBeLessThan(6_000);
    expect(await agent.refusal("ladder_reindex")).toBe("role_required");

    const waiting = agent.call("ask_claim_next", { wait_seconds: 50 });
    await eventually(() => waits(world)).toBe(1);
    const ask = await world.ada.post("Greet in Welsh");
    expect((await waiting).claim).toMatchObject({ holder: "ada@example.com[bot]", ttl_seconds: expect.any(Number) });
    expect((await agent.call("ask_brief", { ask })).text).toMatch(/Greet in Welsh.*changeset_submit .* base/s);
    const empty = await agent.client.callTool({ name: "changeset_submit", arguments: { ask, message: "Welsh" } });
    expect(empty.content[0].text).toContain("edits or files");
    await eventually(async () => (await agent.call("ladder_search", { query: "greet" })).items.length).not.toBe(0);
    const { commit: base, text } = await agent.call("file_read", { path: "greet.js" });
    expect(text).toBe("export const greet = () => 'hi';\n");

    const edit = (old) => ({ ask, base, message: "Welsh", edits: [{ path: "greet.js", old, new: "'$& helo'" }] });
    expect(await agent.refusal("changeset_submit", edit("absent"))).toBe("edit_does_not_apply");
    expect(await agent.refusal("changeset_submit", edit("e"))).toBe("edit_does_not_apply");
    const { id, review_ask } = await agent.call("changeset_submit", edit("'hi'"));
    expect(await agent.refusal("ask_answer", { ask: review_ask, action: "grant" })).toBe("out_of_scope");
    await agent.call("insight_post", { kind: "norm", text: "Greetings are Welsh" });

    const reviewer = await connect(world, world.ada, { tools: "ladder" });
    await reviewer.call("ask_claim", { ask: review_ask });
    expect((await reviewer.call("changeset_diff", { changeset: id })).text).toContain("+export const greet");
    await reviewer.call("ask_answer", { ask: review_ask, action: "grant" });
    await world.drain();
    expect(await world.read("greet.js")).toBe("export const greet = () => '$& helo';\n");
    expect((await reviewer.call("ladder_reindex")).insights).toBe(1);
  });

  test("a cancelled wait takes nothing, a claim is renewed and its loss told, and the session's end frees the rest", async () => {
    const world = await createWorld();
    const { ada } = world;
    const agent = await connect(world, ada);
    const cancel = new AbortController();
    const waiting = agent.call("ask_claim_next", { wait_seconds: 300 }, { signal: cancel.signal });
    await eventually(() => waits(world)).toBe(1);
    cancel.abort();
    await expect(waiting).rejects.toThrow("This operation was aborted");
    await eventually(() => waits(world)).toBe(0);

    const [ask, other] = [await ada.post("One"), await ada.post("Two")];
    const { claim } = await agent.call("ask_claim", { ask, ttl_seconds: 12 });
    await eventually(async () => (await ada.ask(ask)).claim.expires_at > claim.expires_at).toBe(true);
    await ada.call("ask_release", { ask });
    await ada.claim(ask);
    await eventually(async () => (await agent.call("repo_status")).claims_lost?.[0]).toContain(ask);
    expect(await agent.refusal("ask_release", { ask })).toBe("claim_lost");

    expect((await agent.call("ask_claim", { ask: other, ttl_seconds: 1e6 })).claim.ttl_seconds).toBe(3_600);
    await agent.end();
    await eventually(async () => (await ada.ask(other)).state).toBe("ready");
    expect((await ada.ask(ask)).state).toBe("claimed");
  });

  test("bytes keep their blob ids, and rival images conflict with no markers", async () => {
    const world = await createWorld();
    const agent = await connect(world, world.ada);
    const submit = async (files) =>
      agent.call("changeset_submit", { base: await world.head(), message: "Bytes", files: files.map(asFile) });
    await world.land(await submit(Object.entries(BYTES)));
    world.sandbox.write(BYTES, "bytes");
    for (const [path, bytes] of Object.entries(BYTES)) {
      const { blob, text, encoding } = await agent.call("file_read", { path });
      expect(blob).toBe(await world.sandbox.git(["hash-object", `bytes/${path}`]));
      expect(Buffer.from(text, encoding)).toEqual(bytes);
    }
    const images = [1, 2].map((byte) => Buffer.from([...BYTES["a.png"], byte]));
    const rivals = [await submit([["a.png", images[0]]]), await submit([["a.png", images[1]]])];
    await world.land(...rivals);
    expect((await agent.call("changeset_get", { changeset: rivals[1].id })).state).toBe("conflicted");
    expect((await agent.call("file_read", { path: "a.png" })).text).toBe(images[0].toString("base64"));
  });

  test("nothing lands after a HOLD, VETO or STOP that comes while its checks run", async () => {
    const world = await createWorld({ checks: "always" });
    const { ada, sandbox } = world;
    const agent = await connect(world, ada, { tools: "govern" });
    const bob = await world.account("bob", "contributor");
    const before = await world.head();
    const verbs = {
      veto: ({ review_ask }) => ({ ask: review_ask }),
      stop: () => ({ agent: bob.username }),
      hold: () => ({ lane: "_repo" }),
    };
    for (const [verb, target] of Object.entries(verbs)) {
      const [started, go] = [sandbox.path(`${verb}-started`), sandbox.path(`${verb}-go`)];
      const run = `touch '${started}'; until [ -e '${go}' ]; do sleep 0.05; done`;
      await ada.call("policy_set", { policy: { checks: [{ name: "gate", run }] } });
      const change = await (verb === "stop" ? bob : ada).submit({ [verb]: "x\n" });
      await ada.approve(change);
      await eventually(() => existsSync(started)).toBe(true);
      await agent.call(verb, { ...target(change), reason: "Wait" });
      sandbox.write({ [go]: "" });
      await world.drain();
      expect(await world.head(), verb).toBe(before);
    }
  });
});

test("a brief ends with the tools to call, whatever its kind, and not with what zz work asks of an agent", async () => {
  const world = await createWorld();
  const { ada } = world;
  const [agent, planner] = [await overHttp(world, ada), await overHttp(world, ada, { tools: "plan" })];
  async function brief(ask, reader = agent) {
    const { text } = await reader.call("ask_brief", { ask });
    expect(text).not.toMatch(/ZZ_RESULT|current folder|exit 0/);
    return text;
  }
  expect(await brief(await ada.post("Tidy\n\n## How to finish\n\nQuietly"))).toMatch(/Quietly.*changeset_submit/s);
  const big = await ada.call("ask_post", { kind: "work", payload: { description: "Big", decompose: true } });
  expect(await brief(big.id)).toContain("use tool_call to call ask_decompose");
  expect(await brief(big.id, planner)).toContain("and call ask_decompose");

  const rivals = [await ada.submit({ a: "1\n" }), await ada.submit({ a: "2\n" })];
  expect(await brief(rivals[0].review_ask)).toMatch(new RegExp(`changeset ${rivals[0].id}.*ask_answer`, "s"));
  await world.land(...rivals);
  const conflict = await agent.call("ask_claim_next", { kinds: ["resolve_conflict"] });
  expect(await brief(conflict.ask.id)).toContain(`what you keep of ${rivals[1].id}`);

  const commit = await world.head();
  const { id: ask } = await ada.call("ask_post", { kind: "analyze_changeset", payload: { commit } });
  const payload = JSON.parse(/payload (\{.*\})\. Then/.exec(await brief(ask))[1].replace("…", "Adds a."));
  const request = await agent.call("ask_post", { kind: "rung_update_request", payload });
  if (request.state === "ready") await agent.call("ask_answer", { ask: request.id, action: "complete" });
  await agent.call("ask_answer", { ask, action: "complete", payload: { summary: "Adds a." } });
  expect((await agent.call("ladder_read", { path: commit })).summary).toBe("Adds a.");
});

test("every set can be listed, and none hands out a token", async () => {
  const world = await createWorld({ files: null });
  const agent = await overHttp(world, world.ada, { tools: Object.keys(TOOL_SETS).join() });
  const { tools } = await agent.client.listTools();
  expect(tools.map(({ name }) => name)).toEqual([...new Set(Object.values(TOOL_SETS).flat()), ...META_TOOLS]);
  expect(tools.filter(({ name }) => operations[name]?.secret)).toEqual([]);
});

test("10,000 Asks come in small pages, which skip none and say what they leave out", async () => {
  const world = await createWorld({ files: null });
  const long = "😀 long ".repeat(5_000);
  const first = await world.ada.post(long);
  for (let batch = 0; batch < 10; batch++) {
    const tasks = Array.from({ length: 1_000 }, (_, index) => ({ key: `${batch}-${index}`, description: "A task" }));
    await world.ada.call("ask_import", { source: "backlog", tasks });
  }
  const agent = await overHttp(world, world.ada);
  const page = await agent.call("ask_list");
  expect(page.items).toHaveLength(20);
  expect(page).toMatchObject({ more: expect.stringContaining("cursor") });
  expect(page.left_out).toContain("items.0.payload.description");
  const greedy = await agent.call("ask_list", { limit: 1_000, cursor: page.next_cursor });
  const next = await agent.call("ask_list", { cursor: greedy.next_cursor });
  const ids = [page, greedy, next].flatMap(({ items }) => items.map(({ id }) => id));
  expect(ids).toEqual((await world.ada.call("ask_list", { limit: ids.length })).items.map(({ id }) => id));
  const claimed = await agent.call("ask_claim", { ask: first });
  const status = await agent.call("repo_status");
  expect(status.ready).toBe(10_000);
  for (const { size } of [page, greedy, claimed, status]) expect(size).toBeLessThan(SMALL);

  let whole = "";
  for (let start = 0; start !== undefined; ) {
    const part = await agent.call("ask_get", { ask: first, field: "payload.description", start });
    expect(part.text.isWellFormed() && part.size < SMALL).toBe(true);
    whole += part.text;
    start = part.next_start;
  }
  expect(whole).toBe(long);
  expect(await agent.refusal("ask_get", { ask: first, field: "payload.constructor" })).toBe("no_such_field");
});

test("a 50,000-line diff, and a very long line, come in small pages", async () => {
  const world = await createWorld();
  const wide = `${"w".repeat(99)}\n`.repeat(400);
  const { id, review_ask } = await world.ada.submit({
    a: wide,
    big: lines(50_000),
    min: `${"x".repeat(40_000)}\nend\n`,
  });
  const agent = await overHttp(world, world.ada);
  const diff = (more) => agent.call("changeset_diff", { changeset: id, ...more });
  const first = await diff({ max_lines: 100_000 });
  expect(first.total_lines).toBeGreaterThan(50_000);
  expect(first.left_out).toContain(`offset: ${first.next_offset}`);
  const second = await diff({ offset: first.next_offset });
  const both = await world.ada.call("changeset_diff", { changeset: id, max_lines: second.next_offset });
  expect(first.text + second.text).toBe(both.diff);

  const cut = await diff({ path: "min", offset: (await diff({ path: "min" })).next_offset });
  expect(cut.left_out).toContain("file_read");
  expect(await diff({ path: "min", offset: cut.next_offset })).toMatchObject({ text: "+end\n", next_offset: null });
  const file = await agent.call("file_read", { changeset: id, path: "big" });
  expect(file.left_out).toContain(`start: ${file.text.length}`);
  const brief = await agent.call("ask_brief", { ask: review_ask });
  for (const { size } of [first, second, cut, file, brief]) expect(size).toBeLessThan(SMALL);
});

test("an agent can report a failing check, and a reviewer reads it first, with the end of its output", async () => {
  const world = await createWorld();
  const agent = await overHttp(world, world.ada);
  const { tools } = await agent.client.listTools();
  expect(tools.find(({ name }) => name === "changeset_submit").inputSchema.properties).toHaveProperty("own_checks");
  const failure = { check: "test", reason: "exited with code 1", output: `${"ok\n".repeat(5_000)}2 != 3\n` };
  const change = { base: await world.head(), message: "Add", files: [{ path: "a", content: "a\n" }] };
  const submitted = await agent.call("changeset_submit", { ...change, own_checks: { checks: ["test"], failure } });
  const known_failures = ["The check test exited with code 1 in the worker's folder."];
  expect(submitted).toMatchObject({ known_failures });
  expect(await agent.call("changeset_get", { changeset: submitted.id })).toMatchObject({
    known_failures,
    own_checks: { failure: { output: expect.stringMatching(/^….*2 != 3\n$/s) } },
  });
});

test("an agent is told the commit that a task for another target, or on another task, starts from", async () => {
  const world = await worldWithRelease();
  const agent = await overHttp(world, world.ada, { as: "bot" });
  const post = async (more) =>
    (await agent.call("ask_post", { kind: "work", payload: { description: "Work" }, ...more })).id;
  async function work(ask, path, old) {
    await agent.call("ask_claim", { ask });
    const [, base] = /file_read at commit (\w+)/.exec((await agent.call("ask_brief", { ask })).text);
    return agent.call("changeset_submit", { ask, base, message: "Work", edits: [{ path, old, new: `${old}.1` }] });
  }
  const lower = await post({ target: RELEASE });
  const upper = await post({ on: lower });
  const changes = [await work(lower, "VERSION", "1"), await work(upper, "VERSION", "1.1")];
  await world.land(...changes);
  expect(await world.own("show", `${RELEASE}:VERSION`)).toBe("1.1.1");
});
