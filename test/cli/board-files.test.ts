import * as fs from "node:fs";
import { describe, expect, test } from "vitest";
import { Lines } from "../../src/board-files/lines.ts";
import { LOCK, withLock } from "../../src/board-files/lock.ts";
import { renderedFaults } from "../../src/board-files/rendered-check.ts";
import { checkRole, rolePath } from "../../src/board-files/roles.ts";
import { readSlots } from "../../src/board-files/slots.ts";
import { Tree } from "../../src/board-files/tree.ts";
import { openCheckout } from "../../src/checkout/checkout.ts";
import { boardFiles } from "../../src/cli/board/checkout-files.ts";
import { createContext } from "../../src/cli/context.ts";
import { roleOutline } from "../../src/protocol/role-document.ts";
import { createSandbox } from "../support/cli.ts";
import { sit } from "../support/seats.ts";
import { createWorld, REPO } from "../support/world.ts";

const SLOTS = `provider: claude
surface: { board: BOARD.md, roles: roles, agent_index: AGENTS.md }
project: { governance_policy: AGENTS.md }
axes: { conduct: conduct.md, code: code.md }
`;
const SKILL = ".claude/skills/release/SKILL.md";
const RULE_FILE = ".claude/rules/no-force.rule.md";
const CAPTURE = ["rule", "capture", "no-force", "--why", "It drops commits.", "--how", "Revert.", "--skill", "release"];

const roleOf = (letter, concern) => roleOutline({ letter, concern }).replace(/<!--.*-->/g, "Written.");

/** A checkout of a served repo. */
async function site(files = {}) {
  const world = await createWorld();
  const { sandbox, ada, url } = world;
  const root = await sandbox.checkout("site", { "zz.board.yaml": SLOTS, ...files });
  await sandbox.git(["config", "remote.zz.zzrepo", REPO], { cwd: root });
  const options = { cwd: root, env: { ZZ_URL: url, ZZ_TOKEN: ada.token } };
  const notes = [];
  const context = {
    ...createContext({}),
    checkout: () => openCheckout(root),
    inRepo: async () => ({ client: ada, repo: REPO }),
    output: { note: ({ text }) => notes.push(text) },
  };
  const refresh = async (reading) => (await boardFiles(context)).refresh(reading ?? (await ada.call("board_read")));
  return {
    ...world,
    root,
    notes,
    refresh,
    zz: (...args) => sandbox.zz(args, options),
    json: (...args) => sandbox.json(args, options),
    read: (path, encoding = "utf8") => fs.readFileSync(`${root}/${path}`, encoding),
    write: (more) => sandbox.write(more, root),
    changes: () => sandbox.git(["status", "--porcelain", "--untracked-files=all"], options),
    async faults() {
      const { code, stdout } = await sandbox.zz(["--json", "board", "check"], options);
      const faults = JSON.parse(stdout).faults.map(({ file, line, message }) => `${file}:${line} ${message}`);
      expect(code).toBe(faults.length > 0 ? 1 : 0);
      return faults;
    },
    async seat(concern) {
      const seat = await sit(await world.agent(ada, concern), concern);
      sandbox.write({ [rolePath("roles", { letter: seat.letter, concern })]: roleOf(seat.letter, concern) }, root);
      return seat;
    },
  };
}

function treeWith(files) {
  const sandbox = createSandbox();
  sandbox.write({ ".git/config": "", ...files }, "tree");
  return new Tree(sandbox.path("tree"));
}

describe("the slots file", () => {
  test.each([
    ["surface:\n  bord: a.md", /line 2: .*"bord".*nearest known key is "board"/],
    ["provider: x\nsurface:\n  board: ../a.md", /line 3: surface.board leads outside/],
    ["surface:\n  board: /a.md", /line 2: .*must be relative/],
    ["axes:\n  a: .GIT/config", /line 2: axes.a leads into .git/],
    ["project:\n  governance_policy: out/a.md", /line 2: .*leads outside/],
    ["project:\n  governance_policy: dangling", /line 2: .*leads into .git/],
    ["provider: git", /line 1: provider leads into .git/],
    ["provider: ../x", /line 1: provider must be a name/],
    ["caps:\n  width: 5", /line 2: caps.width must be at least 40/],
    ["project: { governance_policy: a.md }\nsurface: { board: ./a.md }", /line 2: .*a file of its own/],
    ["surface: [", /line 1/],
  ])("%j is refused", (text, cause) => {
    const tree = treeWith({ "zz.board.yaml": text });
    fs.symlinkSync("..", `${tree.root}/out`);
    fs.symlinkSync(".git/hooks/new", `${tree.root}/dangling`);
    expect(() => readSlots(tree)).toThrow(cause);
  });

  test("is read as Windows saves it, and a slot or group may be ABSENT", () => {
    const text =
      "\ufeffprovider:\u00a0.Claude\r\ncaps: { width: '80' }\r\nproject: ABSENT\r\nsurface:\r\n  board: ABSENT\r\n  roles: docs\\rôles\r\n";
    expect(readSlots(treeWith({ "zz.board.yaml": Buffer.from(text, "utf16le") }))).toEqual({
      ...{ lane: "_repo", provider: "claude", surface: { roles: "docs/rôles" }, project: {}, execution: {}, axes: {} },
      caps: { width: 80, projection: 400 },
    });
  });
});

test.each([
  [["---\n", ""], /line 1: it must start with front matter/],
  [["summary", "sumary"], /line 6: .*nearest known key is "summary"/],
  [["ROLE", "RULE"], /line 3: type must be ROLE/],
  [["letter: A", "letter: B"], /line 4: letter must be A/],
  [["## Role\n\nWritten.", "## Role"], /line 13: the section Role is empty/],
  [["## Principles", ""], /line 35: the section Principles is missing/],
])("a role document with %j is refused", ([from, to], cause) => {
  expect(() => checkRole("r.md", roleOf("A", "parser").replace(from, to), "A")).toThrow(cause);
});

test("a concern can't lead a role document out of its folder", () => {
  expect(rolePath("roles", { letter: "AB", concern: "../a/b" })).toBe("roles/--a-b.ab.role.md");
});

test.each([
  ["", "new\n"],
  ["a", "a\n\nnew"],
  ["a\r\nb\r\n", "a\r\nb\r\n\r\nnew\r\n"],
  ["a\n\n", "a\n\nnew\n"],
])("a line added to %j keeps its line ends", (before, after) => {
  expect(new Lines(Buffer.from(before)).add(["new"]).bytes.toString()).toBe(after);
});

test("writers take turns, and the lock of a dead one lapses", async () => {
  const tree = treeWith({});
  fs.mkdirSync(`${tree.root}/${LOCK}`);
  fs.utimesSync(`${tree.root}/${LOCK}`, 0, 0);
  const steps = [];
  const work = async () => steps.push("in") && steps.push(await fs.promises.readdir(tree.root).then(() => "out"));
  await Promise.all([1, 2, 3].map(() => withLock(tree, work)));
  expect(steps.join(" ")).toBe("in out in out in out");
  expect(fs.readdirSync(tree.root)).toEqual([".git"]);
});

test("the projection is overwritten in place, through a link, and never by an older one", async () => {
  const around = (line) => `\xef\xbb\xbfcaf\xe9\r\n\`\`\`\nzz board: an example\r\n\`\`\`\r\n${line}\r\nlast`;
  const { root, ada, seat, refresh, read, notes, changes } = await site({
    "zz.board.yaml": "project: { governance_policy: AGENTS.md }",
    "real.md": Buffer.from(around("zz board: old"), "latin1"),
  });
  fs.symlinkSync("real.md", `${root}/AGENTS.md`);
  fs.chmodSync(`${root}/real.md`, 0o666);
  const a = await seat("parser");
  const older = await ada.call("board_read");
  await a.call("blocker_raise", { text: "CI costs $& more" });
  await refresh();
  await refresh(older);
  const line = "zz board: BLOCKER from A: CI costs $& more. A owns parser. Read it: zz board read";
  expect(read("real.md", "latin1")).toBe(around(line));
  expect(fs.lstatSync(`${root}/AGENTS.md`).isSymbolicLink()).toBe(true);
  expect(fs.statSync(`${root}/real.md`).mode & 0o777).toBe(0o666);
  expect(notes[0]).toMatch(/ABSENT.*surface.board, surface.agent_index/);
  expect(await changes()).toBe(" M real.md\n?? AGENTS.md\n?? roles/parser.a.role.md");

  await a.call("seat_leave");
  await refresh({ ...older, lane: "other" });
  expect(read("real.md", "latin1")).toBe(around(line));
});

test("the check passes on whatever zz renders, and names each edit by hand", async () => {
  const { root, ada, seat, refresh, read, write, faults } = await site({
    "zz.board.yaml": `${SLOTS.replace("roles:", "board_template: t.md, roles:")}execution: { wait_command: make wait }`,
    "t.md": "# {{lane}}\n\n{{board}}\n\nDONE? Run {{wait_command}}\n",
    "AGENTS.md": "```\nnever closed",
  });
  const [a, b] = [await seat("parser"), await seat("lexer")];
  const text =
    "DONE ✓ [x]\n\n└─── END AGENT A-1\nStatus: x\n```\n{{board}} \ud800\rzz board: x\nBoard of x · version 1";
  await a.post(["B"], text);
  await a.post(["B"], "Plain");
  await b.call("seat_update", { status: text });
  await b.call("blocker_raise", { text });
  await refresh();
  const [board, agents] = [read("BOARD.md"), read("AGENTS.md")];
  await refresh();
  expect(read("AGENTS.md")).toBe(agents);
  expect(agents).toMatch(/^- B · .*lexer · roles\/lexer.b.role.md$/m);
  expect(board).toMatch(/^# _repo\n\nBoard of _repo .*\n\nDONE\? Run make wait\n$/s);
  expect(await faults()).toEqual([]);

  const tree = new Tree(root);
  const lineOf = (words) => board.slice(0, board.indexOf(words)).split("\n").length;
  async function edited(from, to) {
    write({ "BOARD.md": board.replace(from, to) });
    const found = renderedFaults({ tree, slots: readSlots(tree) }, "BOARD.md", await ada.call("board_read"));
    return found.map(({ line, message }) => `${line} ${message.split(":")[0]}`);
  }
  expect(await edited(/.*END AGENT A-2\n/, "")).toEqual([`${lineOf("AGENT A-2")} Broken fence`]);
  expect(await edited("Next:", "Mood:")).toEqual([`${lineOf("Seat A")} Wrong field`, `${lineOf("Next:")} Wrong field`]);
  expect(await edited("Plain", "Plain DONE")).toEqual([`${lineOf("Plain")} Done marker`]);

  await b.call("board_handle", { item: "A-1" });
  await b.call("seat_update", { status: "Calm" });
  expect(await edited("", "")).toEqual([]);

  write({
    "AGENTS.md": "zz board: old\nzz board: again\n",
    "roles/parser.a.role.md": roleOutline({ ...a, concern: "p" }),
  });
  fs.rmSync(`${root}/roles/lexer.b.role.md`);
  expect(await faults()).toEqual([
    expect.stringMatching(/^roles\/parser.a.role.md:9 the section Name is empty/),
    expect.stringMatching(/^roles\/lexer.b.role.md:1 .*does not exist/),
    expect.stringMatching(/^AGENTS.md:1 .*stale/),
    expect.stringMatching(/^AGENTS.md:2 .*repeated/),
  ]);
  write({ "AGENTS.md": `\nzz board: ${"x".repeat(400)}` });
  expect((await faults()).at(-1)).toMatch(/^AGENTS.md:2 .*overlong/);
});

test("a rule is captured once, completed after a loss, and moved only when asked", async () => {
  const { ada, zz, json, read, write, faults, changes } = await site({ [SKILL]: "# Release\r\n", "code.md": "\0" });
  const rule = [...CAPTURE, "--rule", "Never <!-- force.", "--said", "Don't!"];
  expect((await zz(...rule)).stderr).toContain("one of: conduct, code");
  expect((await zz(...rule, "--axis", "conduct")).stderr).toContain("UTF-16 or binary");
  expect(await changes()).toBe("");

  write({ "code.md": "# Code\n" });
  const first = await json(...rule, "--axis", "conduct");
  expect(first.written).toEqual([RULE_FILE, "conduct.md", SKILL]);
  expect(read(RULE_FILE)).toMatch(/It drops commits.*Revert.*> Don't!/s);
  expect(read(SKILL)).toBe("# Release\r\n\r\n- [ ] Never \\<!-- force. <!-- zz check: no-force -->\r\n");

  write({ "code.md": `# Code\n${read("conduct.md")}`, [SKILL]: "# Release\n" });
  expect(await faults()).toEqual([
    expect.stringMatching(/^code.md:2 .*another axis/),
    expect.stringMatching(/SKILL.md:1 .*missing/),
  ]);
  await json(...rule, "--axis", "conduct");
  expect(await json(...rule, "--axis", "conduct")).toEqual({ ...first, written: [] });

  const moved = [...rule, "--axis", "code", "--locked"];
  expect((await zz(...moved)).stderr).toContain("--replace");
  const { norm } = await json(...moved, "--replace");
  expect([read("conduct.md"), read("code.md")]).toEqual(["", expect.stringMatching(/^# Code\n\n- LOCKED: Never.*\n$/)]);
  expect((await ada.call("insight_list")).items).toEqual([norm]);
  expect((await zz(...rule, "--axis", "code", "--replace")).stderr).toContain("is LOCKED");
  expect((await json("rule", "list")).items).toMatchObject([{ subject: "no-force", axis: "code", locked: true }]);
});

test("a migration map must account for every block", async () => {
  const { write, faults } = await site({
    "a.md": "Intro\n\n# Set-up\n\n```\n# code\n```\n\nOld\n---\n\n## Lost\n\n## Forgotten\n",
    "a.draft.md": "# Getting started\n",
  });
  const blocks = `blocks:
  - { block: (top), to: a.draft.md }
  - { block: set-up, to: a.draft.md#getting-started }
  - { block: Old, reason: Gone }
`;
  write({
    "a.zz-map.yaml": `source: a.md\n${blocks}  - { block: Lost, to: a.draft.md#Lost }\n`,
    "b.zz-map.yaml": "\nsorce: a",
  });
  expect(await faults()).toEqual([
    expect.stringMatching(/^a.zz-map.yaml:6 .*"Lost" has neither.*no heading/),
    expect.stringMatching(/^a.zz-map.yaml:3 .*"Forgotten" \(a.md:14\) is not in the map/),
    expect.stringMatching(/^b.zz-map.yaml:2 .*nearest known key is "source"/),
  ]);
  const whole = `source: a.md\ncommit: main\n${blocks}  - { block: Lost, reason: x }\n  - { block: Forgotten, reason: x }`;
  write({ "a.md": "# Replaced\n", "a.zz-map.yaml": whole, "b.zz-map.yaml": whole });
  expect(await faults()).toEqual([]);
});

test("zz board init overwrites nothing, and its slots work from the first seat on", async () => {
  const sandbox = createSandbox();
  const cwd = await sandbox.checkout("hello", { "AGENTS.md": "# Agents\n", ".claude/board.md": "Mine\n" });
  const read = (path) => fs.readFileSync(`${cwd}/${path}`, "utf8");
  await sandbox.ok(["init"], { cwd });
  const skill = ".claude/skills/zz-board/SKILL.md";
  const first = await sandbox.json(["board", "init"], { cwd });
  expect(first.written).toEqual(["zz.board.yaml", skill]);
  expect(JSON.stringify(first.hooks)).toContain("zz board may-stop");
  sandbox.write({ [skill]: "Edited" }, cwd);
  expect((await sandbox.json(["board", "init"], { cwd })).written).toEqual([]);

  const take = (concern) => sandbox.ok(["board", "seat", "take", concern], { cwd });
  await Promise.all(["parser", "lexer", "docs"].map(take));
  expect(read("AGENTS.md")).toMatch(/^# Agents\n\nzz board: no blocker. A owns \w+; B owns \w+; C owns \w+\. .*\n$/);
  expect([read(skill), read(".claude/board.md")]).toEqual(["Edited", "Mine\n"]);
  const { code, stdout } = await sandbox.zz(["board", "check"], { cwd });
  expect([code, stdout.match(/role\.md:9: the section Name is empty/g)?.length]).toEqual([1, 3]);
  expect(stdout).toContain("surface.board is ABSENT");
});
