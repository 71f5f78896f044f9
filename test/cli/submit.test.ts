import { chmodSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { serveHere } from "../support/server.ts";

const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489", "hex");

test.each([
  ["local mode", "files"],
  ["local mode", "a shard"],
  ["a server", "files"],
  ["a server", "a shard"],
])("in %s, a submit as %s lands the very tree that is staged", async (mode, way) => {
  const box = createSandbox();
  const cwd = await box.checkout("hello", {
    "README.md": "# Hello\n",
    old: "old\n",
    "run.sh": "true\n",
    both: "file\n",
  });
  const here = { cwd, env: mode === "a server" ? (await serveHere(box)).env : {} };
  await box.ok(["init"], here);
  await box.commit(cwd, { "logo.png": PNG, "latin1.txt": Buffer.from("Größe\r\n", "latin1"), empty: "" }, "Add assets");
  for (const name of ["old", "both"]) rmSync(join(cwd, name));
  box.write({ ".gitmodules": '[submodule "vendor"]\npath = vendor\nurl = ../vendor.git\n' }, cwd);
  box.write({ "文档/Größe 1.md": "x", '-a "b"\tc\nd': "y", "both/inner": "z" }, cwd);
  chmodSync(join(cwd, "run.sh"), 0o755);
  symlinkSync("README.md", join(cwd, "link"));
  await box.git(["add", "--all"], here);
  await box.git(["update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},vendor`], here);
  box.write({ "README.md": "not staged\n" }, cwd);
  const state = async () => [readFileSync(join(cwd, ".git/index")), await box.git(["for-each-ref"], here)];
  const before = await state();

  const task = way === "a shard" ? [(await box.json(["repo", "ask", "Add assets"], here)).id] : [];
  const { id } = await box.json(["repo", "submit", ...task, "--as", "bot"], here);
  expect(await state()).toEqual(before);
  expect(await box.ok(["review", id, "--approve"], here)).toMatch(/^Approved cs-\w+\. It landed as \w{10}\.\n$/);

  await box.git(["fetch", "--no-recurse-submodules", "zz"], here);
  expect(await box.git(["rev-parse", "zz/main^{tree}"], here)).toBe(await box.git(["write-tree"], here));
  expect(await box.git(["log", "-1", "--format=%s, by %an", "zz/main"], here)).toBe(
    "Add assets, by ada@example.com[bot]",
  );
});

test("a submit with nothing new, or with no message, says what to do", async () => {
  const box = createSandbox();
  const cwd = await box.checkout();
  await box.ok(["init"], { cwd });
  box.write({ a: "1\n" }, cwd);
  expect(await box.zz(["repo", "submit"], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("git add"),
  });
  await box.git(["add", "a"], { cwd });
  expect(await box.zz(["repo", "submit"], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining("-m") });
});

test("a submodule's commit is neither submitted nor synced until its own remote has it", async () => {
  const box = createSandbox();
  const [cwd, library] = [await box.checkout("hello", { a: "a\n" }), await box.checkout("library", { b: "b\n" })];
  await box.git(["-c", "protocol.file.allow=always", "submodule", "add", library, "vendor"], { cwd });
  await box.git(["commit", "-m", "Add the library"], { cwd });
  await box.ok(["init"], { cwd });
  const vendor = join(cwd, "vendor");
  await box.commit(vendor, { b: "changed\n" });
  await box.git(["commit", "-am", "Move the library"], { cwd });
  for (const words of [["repo", "submit"], ["sync"]])
    expect((await box.zz(words, { cwd })).stderr).toMatch(/submodule "vendor" .* its own remote does not give out/);

  // A pull request's commit is on no branch, and can still be fetched.
  await box.git(["push", "origin", "HEAD:refs/pull/1/head"], { cwd: vendor });
  expect(await box.ok(["repo", "submit"], { cwd })).toContain("Submitted");
});
