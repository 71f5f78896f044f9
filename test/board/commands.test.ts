import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { QUESTION, ROLE, sit } from "../support/seats.ts";
import { hasTmux, openTerminal } from "../support/terminal.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";

/** Words of a command line, in which quotes keep a text together. */
const words = (line) => line.match(/'[^']*'|\S+/g).map((word) => word.replace(/^'|'$/g, ""));
/** The command at the end of a hint. */
const hinted = (text) => /.*zz (board [^\n]*)/s.exec(text)[1];

function commandsIn(sandbox, shared) {
  const withShared = (more) => ({ ...shared, ...more, env: { ...shared.env, ...more?.env } });
  return {
    ok: (line, more?) => sandbox.ok(words(line), withShared(more)),
    zz: (line, more?) => sandbox.zz(words(line), withShared(more)),
    start: (line, more?) => sandbox.start(words(line), withShared(more)),
  };
}

async function onServer() {
  const world = await createWorld();
  const as = ({ token }) => ({ cwd: world.seed, env: { ZZ_URL: world.url, ZZ_TOKEN: token } });
  await world.sandbox.git(["remote", "add", "zz", `${world.url}/${REPO}.git`], { cwd: world.seed });
  return { world, as, ...commandsIn(world.sandbox, as(world.ada)) };
}

test("two seats share an identity and a checkout, and each hint works as it is typed", async () => {
  const sandbox = createSandbox();
  const slots = "surface:\n  roles: roles\nproject:\n  governance_policy: AGENTS.md\n";
  const cwd = await sandbox.checkout("hello", { "zz.board.yaml": slots, "AGENTS.md": "# Agents\n" });
  const { ok, zz, start } = commandsIn(sandbox, { cwd });
  const read = (path) => readFileSync(sandbox.path(cwd, path), "utf8");
  await ok("init");
  expect(await ok("board seat take parser --owns parser/**")).toContain("roles/parser.a.role.md");
  expect((await zz("board seat set --status Starting")).stderr).toContain("role document is complete");
  const written = read("roles/parser.a.role.md").replace(/<!--|-->/g, "");
  sandbox.write({ "roles/parser.a.role.md": written.replace('summary: ""', "summary: Parses") }, cwd);
  expect(await ok("board seat set --status Starting")).toMatch(/Status +Starting/);
  await ok("board seat take tests --owns tests/** --role -", { input: ROLE });
  expect(read("AGENTS.md")).toContain("A owns parser (parser/**); B owns tests");
  expect(await zz("board wait")).toMatchObject({ code: 2, stderr: expect.stringContaining("A (parser), B (tests)") });

  await ok("board read --seat A");
  const posting = start("board post --seat A --timeout 10m --to B --expects file:tests/crlf.txt 'A CRLF fixture'");
  await posting.waitFor(/Posted A-1 to B/);
  await eventually(() => ok("board seat show A")).toContain("waiting");
  const stop = await zz("board may-stop", { env: { ZZ_SEAT: "b" } });
  expect(stop).toMatchObject({ code: 2, stdout: "" });
  expect(await ok("board wait --seat B")).toMatch(/For you: ┌─── AGENT A-1 · artifact/);
  expect((await zz("board wait --seat B")).stderr).toContain("every other seat is waiting");
  expect((await zz(hinted(stop.stderr))).stderr).toContain("does not resolve");

  sandbox.write({ "tests/crlf.txt": "a\r\n" }, cwd);
  await sandbox.git(["add", "tests"], { cwd });
  expect((await zz("repo submit -m Fixture", { env: { ZZ_SEAT: "A" } })).stderr).toContain("Seat B");
  await ok("repo submit -m Fixture --seat B");
  await ok("review --approve --all");
  expect(await ok(hinted(stop.stderr))).toBe("Handled A-1. It is off the board.\n");
  expect(await posting.exited).toMatchObject({ code: 0, stdout: expect.stringContaining("B handled A-1 with file:") });
  expect(await ok("ask show A-1")).toMatch(/From seat A to B \(artifact\):[\s\S]*handled by B/);
  expect(await ok("board wait --seat A --timeout 0.1")).toBe("quiet\n");

  await ok("board blocker raise --seat A 'The build is red'");
  expect(read("AGENTS.md")).toContain("BLOCKER from A: The build is red");
  await ok(hinted(await ok("board read --seat A")));
  expect(read("AGENTS.md")).toContain("no blocker");
});

test("readers, a post that can't wait, and a coordinator with no seat", async () => {
  const { world, as, ok, zz } = await onServer();
  const bot = await world.agent(world.ada, "bot", "contributor");
  const [a, b, c] = [await sit(world.ada, "a"), await sit(bot, "b"), await sit(world.ada, "c")];
  const posted = async (line) => JSON.parse(await ok(`board post --json --no-wait --seat A ${line}`)).item;
  expect(await posted("--to 'b, C' One")).toMatchObject({ to: ["B", "C"], all: false, kind: "judgement" });
  expect(await posted("--to 'B AND C' Two")).toMatchObject({ to: ["B", "C"], all: true });
  expect(await zz("board post --seat A --to 'B, C AND D' Three")).toMatchObject({ code: 2 });
  expect(await ok("board handle a-2", as(bot))).toContain("It stays for C");
  await ok("board decline A-1 'Not mine'", as(bot));
  await ok("board decline A-2 Stale --no-seat", { env: { ZZ_SEAT: "A" } });
  expect((await world.ada.ask("A-1")).answer.payload.seat).toBe("B");
  expect((await world.ada.ask("A-2")).answer.payload.seat).toBeNull();

  await ok(`board seat leave ${b.letter}`);
  await a.call("board_read");
  // C counts no change as news, so it sleeps through the post.
  const leaving = new AbortController();
  const since = Number.MAX_SAFE_INTEGER;
  const waiting = c.call("board_wait", { wait_seconds: 100, since }, { signal: leaving.signal });
  await eventually(async () => (await world.ada.call("seat_get", { seat: "C" })).waiting).toBe(true);
  expect(await ok("board post --seat A --to C Four")).toMatch(/^Posted A-3 to C.\nNot waiting. Seat A can't wait/);
  leaving.abort();
  await expect(waiting).rejects.toMatchObject({ name: "AbortError" });
});

test("may-stop never traps an agent that has no seat", async () => {
  const { world, zz } = await onServer();
  const [a, b] = [await sit(world.ada, "a"), await sit(await world.agent(world.ada, "bot", "contributor"), "b")];
  await b.post(["A"], "Look");
  const code = async (line, more?) => (await zz(`board may-stop ${line}`, more)).code;
  const again = { input: '{"stop_hook_active": true}' };
  const codes = await Promise.all([
    code(""),
    code("", again),
    code("--seat A", again),
    code("--as other"),
    code("--seat A", { env: { ZZ_AGENT_OF: world.sandbox.home } }),
    code("", { cwd: "." }),
  ]);
  expect(codes).toEqual([2, 0, 2, 0, 0, 1]);
  await a.call("seat_leave");
  expect(await code("--seat A")).toBe(0);
});

test("a question is asked, passed and answered, and a venue reaches its checklist", async () => {
  const { world, ok, zz } = await onServer();
  const [a, b] = [await sit(world.ada, "a"), await sit(world.ada, "b")];
  const others = "--option 'Dot: Odd' --option 'None: Unreadable' --option 'Plus: Escaped'";
  const asked = await ok(`board ask --json --seat A --to B Separator? --recommend 'Dash: Usual' ${others}`);
  const { id } = JSON.parse(asked);
  await ok(`board pass ${id} --seat B --to A`);
  const unanswered = await zz(hinted((await a.call("board_read")).owed));
  expect(unanswered).toMatchObject({ code: 2, stdout: expect.stringContaining("3. None (cost: Unreadable)") });
  await ok(`board answer ${id} 2`);
  expect(await ok(`ask show ${id}`)).toContain("Answer: Dot");

  const venue = JSON.parse(await ok("board venue open Naming --seat A --with B --json")).id;
  await ok(`board venue say ${venue} 'Keep it short'`);
  expect(await ok(`board venue conclude ${venue} Dashes --seat A`)).toContain("not yet signed by B");
  expect(await ok(hinted((await b.call("board_read")).owed))).toContain("converged");
  await ok(`board venue plan ${venue} 'b: Rename: all of it' 'A: Redirect'`);
  expect((await zz(`board venue absorb ${venue}`)).stderr).toContain("has yet to land");
  expect(await ok(`board venue show ${venue}`)).toMatch(/Keep it short[\s\S]*Dashes[\s\S]*B {2}Rename: all of it/);
});

test.runIf(hasTmux)("a person answers a question set by prompts", async () => {
  const { world, as, ok } = await onServer();
  await sit(world.ada, "a");
  const input = JSON.stringify([QUESTION, { ...QUESTION, text: "And in file names?" }]);
  const { id } = JSON.parse(await ok("board ask --json --file -", { input }));
  const terminal = await openTerminal(world.sandbox, ["board", "answer", id], as(world.ada));
  await terminal.shows("Dash (recommended: It reads best)");
  await terminal.press("Down", "Enter");
  await terminal.shows("And in file names?");
  await terminal.press("Up", "Enter");
  await terminal.shows("Your answer");
  await terminal.enter("A space");
  await terminal.ends();
  expect((await world.ada.ask(id)).answer.payload.answers).toEqual([
    { option: 2, text: "Underscore" },
    { option: null, text: "A space" },
  ]);
});

test("in another Lane, hints lead to its board, and an item or venue says which seat is meant", async () => {
  const { world, as, ok, zz } = await onServer();
  const { id: lane } = await world.ada.call("lane_create", { name: "side", objective: "" });
  const bot = await world.agent(world.ada, "bot", "contributor");
  await sit(world.ada, "root");
  const [b, c] = [await sit(world.ada, "b", { lane }), await sit(bot, "c", { lane })];
  const follow = async (line, more?) => ok(hinted((await zz(line, more)).stderr), more);

  expect(await follow("board handle B-9 --seat B")).toContain("Board of side");
  await b.post(["C"], "Look");
  expect(await ok("board handle b-1", as(bot))).toContain("Handled B-1");
  const { id } = await b.call("venue_open", { subject: "Tabs?" });
  expect(await follow(`board venue sign ${id}`)).toContain("not yet signed by C");
  expect(await follow(`board venue absorb ${id}`)).toContain("not yet signed by C");
  expect(await ok(`board venue sign ${id}`, as(bot))).toContain("converged");
  const asked = await ok("board ask --seat B --file -", { input: JSON.stringify([QUESTION]) });
  expect(hinted(asked)).toBe("board wait --seat B");

  await c.call("seat_leave");
  expect(await follow("board wait --seat C", as(bot))).toContain("seat D on the board of side");
});

test("from a folder of the checkout, the role file is named by its path from there", async () => {
  const { world, ok } = await onServer();
  world.sandbox.write({ "zz.board.yaml": "surface:\n  roles: roles\n", "src/a": "" }, world.seed);
  const inside = { cwd: world.sandbox.path(world.seed, "src") };
  const hint = hinted(await ok("board seat take parser", inside));
  expect(hint).toBe("board seat role ../roles/parser.a.role.md --seat A");
  expect(await ok(hint, inside)).toContain("Stored");
});
