import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { installLfs, largeFile, TRACK_BIN } from "../support/lfs.ts";
import { landThreeTasks } from "./three-tasks.ts";

const TESTS = `const { statSync } = require("node:fs");
require("node:assert").equal(statSync("model.bin").size, 3000);
console.log("Passed with", require("./vendor/lib"));`;

test.each(["claude", "codex"])("%s lands three tasks on a repo with LFS files and a submodule", async (tool) => {
  const sandbox = createSandbox();
  await installLfs(sandbox);
  await sandbox.git(["config", "--global", "protocol.file.allow", "always"]);
  const library = await sandbox.checkout("lib", { "index.js": 'module.exports = "the library";' });
  const cwd = await sandbox.checkout("app", {
    ...TRACK_BIN,
    "model.bin": largeFile("model").bytes,
    "package.json": JSON.stringify({ scripts: { test: "node test.js" } }),
    "test.js": TESTS,
    "NOTES.md": "# Notes\n",
  });
  await sandbox.git(["submodule", "--quiet", "add", library, "vendor/lib"], { cwd });
  await sandbox.commit(cwd, {});

  await landThreeTasks(tool, sandbox, cwd, {
    shared: "NOTES.md",
    third: "cat model.bin model.bin > twice.bin",
    passed: /Passed with the library/,
  });

  const twice = Buffer.concat(Array(2).fill(largeFile("model").bytes));
  expect(await sandbox.git(["show", "HEAD:twice.bin"], { cwd })).toMatch(/^version https:\/\/git-lfs.*\nsize 6000$/s);
  expect(readFileSync(sandbox.path("app/twice.bin"))).toEqual(twice);
});
