import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { escapeControls, jsonText } from "../../src/terminal/text.ts";
import { createSandbox, ZZ } from "../support/cli.ts";

test("docs/cli.md is current: if not, run `npm run docs`", () => {
  const fresh = execFileSync(process.execPath, ["scripts/cli-reference.js", "--print"], { encoding: "utf8" });
  expect(fresh).toContain("### zz repo submit");
  expect(readFileSync("docs/cli.md", "utf8")).toBe(fresh);
});

test("the help lists every command under a heading, the everyday ones first", async () => {
  const help = await createSandbox().ok(["--help"]);
  expect(help).toMatch(/^Everyday:\n {2}demo .*^ {2}init .*^Other tools:.*^ {2}help /ms);
  expect(help).not.toMatch(/^Commands:|git-hook/m);
});

test("no control character survives neutralising, and JSON keeps its value", () => {
  const unit = fc.oneof(fc.integer({ min: 0, max: 0xa0 }), fc.constantFrom(0x202e, 0x2066, 0x6587));
  const control = /(?![\t\n])[\p{Cc}\u202e\u2066]/u;
  fc.assert(
    fc.property(fc.string({ unit: unit.map((code) => String.fromCharCode(code)) }), (text) => {
      expect(escapeControls(text)).not.toMatch(control);
      expect(jsonText(text)).not.toMatch(control);
      expect(JSON.parse(jsonText(text))).toBe(text);
    }),
    { seed: 1 },
  );
  expect(escapeControls("文档\tGröße\r\n\x1b[2J")).toBe("文档\tGröße\n\\x1b[2J");
});

test("wrong usage exits 2, with a hint and nothing on standard output", async () => {
  const { zz } = createSandbox();
  for (const args of [
    ["nonsense"],
    ["repo", "ask"],
    ["repo", "ask", "x", "--priority", "high"],
    ["review", "--approve"],
    ["review", "cs-1", "--approve", "--deny", "no"],
    ["ask", "retry"],
    ["api", "ask_lst"],
    ["api", "whoami", "{"],
    ["status"],
  ]) {
    expect(await zz(args), args.join(" ")).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(/^error: .*hint: /s),
    });
  }
});

test("a slip on the command line is named, and an option never takes another as its value", async () => {
  const { zz } = createSandbox();
  for (const [args, said] of [
    [["review", "cs-1", "--deny", "--follow-up"], "--deny needs a value"],
    [["repo", "submit", "-m", "--as=bot"], "-m needs a value"],
    [["review", "cs-1", "--deny=--follow-up"], "No repo is named"],
    [["repo", "ask", "do", "a", "thing"], "in quotes"],
    [["ask", "do a thing"], "zz repo ask"],
    [["lane", "create", "--scope", "src/**", "docs"], "put <name> first"],
  ] as const)
    expect(await zz([...args]), args.join(" ")).toMatchObject({ code: 2, stderr: expect.stringContaining(said) });
});

test("a refusal exits 1 with its cause, as JSON if asked, and with a stack only under ZZ_DEBUG", async () => {
  const { zz } = createSandbox();
  const plain = await zz(["status", "-R", "absent"]);
  expect(plain).toMatchObject({ code: 1, stdout: "" });
  expect(plain.stderr).toMatch(/^error: .*ada@example.com\/absent.*\nhint: .*\n$/);
  const json = await zz(["--json", "-R", "absent", "status"]);
  expect(json).toMatchObject({ code: 1, stdout: "" });
  expect(JSON.parse(json.stderr).error.message).toContain("ada@example.com/absent");
  expect((await zz(["status", "-R", "absent"], { env: { ZZ_DEBUG: "1" } })).stderr).toMatch(/\n +at /);
});

test("local mode says how to set a missing identity", async () => {
  const { zz, write } = createSandbox();
  write({ "home/.gitconfig": "" });
  expect(await zz(["whoami"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("git config --global user.email"),
  });
});

test("a closed pipe is quiet", async () => {
  const { run } = createSandbox();
  const result = await run("bash", ["-c", 'set -o pipefail; "$0" "$1" api | true', process.execPath, ZZ]);
  expect(result).toEqual({ code: 0, stdout: "", stderr: "" });
});
