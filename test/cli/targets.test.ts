import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";

/** A checkout on `main`, whose branches `release-1` and `experiment` are hosted, each with a commit of its own. */
async function project() {
  const box = createSandbox();
  const cwd = await box.checkout();
  const git = (...args) => box.git(args, { cwd });
  for (const branch of ["release-1", "experiment"]) {
    await git("switch", "--quiet", "--create", branch, "main");
    await box.commit(cwd, { [`${branch}.txt`]: "x\n" }, `Start ${branch}`);
  }
  await git("switch", "--quiet", "main");
  await box.commit(cwd, { "main.txt": "x\n" }, "Go on");
  await box.ok(["init"], { cwd });
  const url = await git("remote", "get-url", "zz");
  const ok = (...args) => box.ok(args, { cwd });
  const json = async (...args) => JSON.parse(await ok(...args, "--json"));
  const hosted = async (branch) =>
    (await box.git(["log", "--reverse", "--format=%s", branch], { cwd: url })).split("\n");
  return { box, cwd, git, ok, json, hosted };
}

test("submit and sync follow the target that a checkout came from, and refuse to guess from another hosted branch", async () => {
  const { box, cwd, git, ok, json, hosted } = await project();
  await git("switch", "--quiet", "release-1");
  await box.commit(cwd, { "fix.txt": "x\n" }, "Fix");
  for (const command of [["repo", "submit"], ["sync"]])
    expect(await box.zz(command, { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/not a target.*--target main/s),
    });

  expect(await ok("target", "add", "release-*")).toContain("can now land on release-1");
  const { id } = await json("repo", "submit");
  expect(await ok("review", id)).toMatch(/Target +release-1/);
  expect(await ok("review", id, "--approve")).toContain("on release-1");
  expect(await ok("sync")).toContain("release-1 is now at zz's head");
  expect(await hosted("release-1")).toEqual(["Start", "Start release-1", "Fix"]);

  for (const from of ["release-1", "main"]) {
    await git("switch", "--quiet", "--no-track", "--create", `topic-of-${from}`, from);
    await box.commit(cwd, { "topic.txt": "x\n" }, "Topic");
    expect(await json("review", (await json("repo", "submit")).id)).toMatchObject({
      target: from,
      write_set: ["topic.txt"],
    });
  }
  const task = await json("repo", "ask", "For the release", "--target", "release-1");
  expect((await box.zz(["repo", "submit", task.id], { cwd })).stderr).toContain(
    "has commits of main that release-1 lacks",
  );
});

test("a stack is sent a commit at a time, revised in the middle, landed in order and backported", async () => {
  const { box, cwd, git, ok, json, hosted } = await project();
  await ok("target", "add", "release-1");
  await git("switch", "--quiet", "--create", "feature");
  const commits = [];
  for (const name of ["One", "Two", "Three"]) commits.push(await box.commit(cwd, { [name]: "x\n" }, name));
  const { items: first } = await json("repo", "submit", "--stack");
  expect(await ok("review", first[2].id, "--approve")).toContain(`It lands after ${first[1].id}`);

  await git("reset", "--quiet", "--hard", commits[0]);
  await box.commit(cwd, { Two: "better\n" }, "Two");
  await git("cherry-pick", commits[2]);
  const { items } = await json("repo", "submit", "--stack");
  expect(items).toMatchObject([
    { id: first[0].id, how: "unchanged" },
    { revises: first[1].id, how: "revised" },
    { revises: first[2].id, how: "unchanged", state: "approved" },
  ]);
  await ok("review", "--approve", "--all");
  expect(await hosted("main")).toEqual(["Start", "Go on", "One", "Two", "Three"]);

  await ok("backport", items[2].id, "--stack", "--to", "release-1");
  expect(await hosted("release-1")).toEqual(["Start", "Start release-1", "One", "Two", "Three"]);
  expect(await ok("backport", items[2].id, "--stack", "--to", "release-1")).toContain("has landed on release-1");
});

test("after a squash, the rest of a stack lands without the change that was squashed", async () => {
  const { box, cwd, git, ok, json, hosted } = await project();
  await git("switch", "--quiet", "--create", "feature");
  const commits = [];
  for (const name of ["One", "Two", "Three"]) commits.push(await box.commit(cwd, { [name]: "x\n" }, name));
  await ok("repo", "submit", "--stack");
  await git("reset", "--quiet", "--hard", commits[0]);
  await git("cherry-pick", "--no-commit", commits[1]);
  await git("commit", "--quiet", "--amend", "--no-edit");
  await git("cherry-pick", commits[2]);
  const [, squashed] = /To end it: zz veto (\S+)/.exec(await ok("repo", "submit", "--stack"));
  await ok("veto", squashed, "--reason", "Squashed");
  expect((await json("repo", "submit", "--stack")).items.map(({ how }) => how)).toEqual(["unchanged", "unchanged"]);
  await ok("review", "--approve", "--all");
  expect(await hosted("main")).toEqual(["Start", "Go on", "One", "Three"]);
});

test("an entry is not retired while a wider one would keep its branch a target", async () => {
  const { box, cwd, ok, json } = await project();
  await ok("repo", "policy", "set", 'targets=[{branch: release-1, policy: {setup: make}}, "release-*"]');
  expect((await box.zz(["target", "retire", "release-1"], { cwd })).stderr).toContain("would stay a target");
  await ok("target", "retire", "release-*");
  expect((await json("target", "list")).items).toMatchObject([{ name: "main" }, { overrides: ["setup"] }]);
});
