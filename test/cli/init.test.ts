import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";

/** Every file of a checkout and of its .git, but for the configuration. */
function snapshot(folder: string) {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const files = names.filter((name) => name !== ".git/config" && statSync(join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(folder, name), "base64")]));
}

test("init imports branches and tags, and leaves hooks and uncommitted work alone", async () => {
  const box = createSandbox();
  const cwd = await box.checkout("My Project");
  await box.git(["tag", "--annotate", "--message", "One", "v1"], { cwd });
  await box.git(["switch", "--create", "topic"], { cwd });
  await box.commit(cwd, { "topic.txt": "topic\n" });
  box.write({ "staged.txt": "staged\n" }, cwd);
  await box.git(["add", "staged.txt"], { cwd });
  box.write({ "README.md": "edited\n", "untracked.txt": "new\n" }, cwd);
  for (const hook of ["pre-push", "reference-transaction"]) {
    box.write({ [`.git/hooks/${hook}`]: "#!/bin/sh\ntouch hook-ran\nexit 1\n" }, cwd);
    chmodSync(join(cwd, ".git/hooks", hook), 0o755);
  }
  const before = snapshot(cwd);

  expect(await box.ok(["init"], { cwd })).toMatchInlineSnapshot(`
    "Hosting ada@example.com/My-Project as the remote zz, with 2 branches and 1 tag. Changes land on main.

    Next:
      zz repo ask "Add slugify() with tests"  post a task
      zz work --agent codex --until-idle      have an agent do it
      zz review                               read the diff; approving lands it
      zz sync                                 bring it into this checkout
    "
  `);
  expect(await box.ok(["init"], { cwd })).toContain("is already hosted");

  expect(snapshot(cwd)).toEqual(before);
  expect(await box.git(["remote"], { cwd })).toBe("zz");
  const refs = (remote: string) => box.git(["ls-remote", remote, "main", "topic", "v1"], { cwd });
  expect(await refs("zz")).toBe(await refs("."));
});

test("the default branch is the checkout's, even beside a stale main", async () => {
  const box = createSandbox();
  await box.git(["init", "--initial-branch", "release", "hello"]);
  await box.commit("hello", { a: "1\n" });
  await box.git(["branch", "main"], { cwd: "hello" });
  const head = await box.commit("hello", { a: "2\n" });
  await box.git(["clone", "hello", "copy"]);
  await box.git(["switch", "main"], { cwd: "copy" });
  await box.git(["branch", "--delete", "--force", "release"], { cwd: "copy" });
  for (const cwd of ["hello", "copy"]) {
    await box.ok(["init"], { cwd });
    expect(await box.json(["repo", "show"], { cwd })).toMatchObject({ default_branch: "release", head });
  }
});

test("an empty checkout can be hosted, and its first change submitted", async () => {
  const box = createSandbox();
  const cwd = box.path("empty");
  await box.git(["init", cwd]);
  await box.ok(["init"], { cwd });
  expect(await box.ok(["status"], { cwd })).toMatchInlineSnapshot(`
    "ada@example.com/empty  main has no commits yet
    No tasks yet.

    Next
      Nothing to do: post a task  zz repo ask "TEXT"
    "
  `);
  box.write({ "a.txt": "a\n" }, cwd);
  await box.git(["add", "."], { cwd });
  const { id } = await box.json(["repo", "submit", "-m", "Begin"], { cwd });
  expect(await box.ok(["review", id, "--approve"], { cwd })).toContain("It landed");
});

test("what can't be hosted is refused, and leaves no repo or remote", async () => {
  const box = createSandbox();
  const source = await box.checkout("source");
  await box.commit(source, { a: "1\n" });
  await box.git(["clone", "--depth", "1", `file://${source}`, "shallow"]);
  await box.git(["init", "--object-format", "sha256", "modern"]);
  // The push of this one fails after the repo is made.
  await box.checkout("damaged");
  await box.run("sh", ["-c", "rm -f .git/objects/$(git rev-parse HEAD:README.md | sed 's|..|&/|')"], {
    cwd: "damaged",
  });
  for (const [cwd, cause] of [
    ["shallow", "git fetch --unshallow"],
    ["modern", "SHA-256"],
    ["damaged", "git push failed"],
    ["home", "not in a git checkout"],
  ]) {
    expect(await box.zz(["init"], { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  }
  expect(await box.git(["remote"], { cwd: "damaged" })).toBe("");
  expect((await box.json(["repo", "list"])).items).toEqual([]);
});

test("a second checkout of a project joins it, and another project can't take its name", async () => {
  const box = createSandbox();
  await box.ok(["init"], { cwd: await box.checkout() });
  await box.git(["clone", "hello", "second/hello"]);
  expect(await box.ok(["init"], { cwd: "second/hello" })).toContain("is already hosted");
  const other = await box.zz(["init"], { cwd: await box.checkout("other/hello", { other: "x\n" }) });
  expect(other).toMatchObject({ code: 1, stderr: expect.stringContaining("zz init --name") });
});

test("a local git push meets the rules, as the checkout's own user", async () => {
  const box = createSandbox();
  const cwd = await box.checkout();
  await box.ok(["init"], { cwd });
  const commit = await box.commit(cwd, { a: "1\n" });
  expect(await box.ok(["status"], { cwd })).toMatch(/1 commit that zz lacks +zz sync/);
  await box.git(["push", "zz", "main"], { cwd });
  const decision = await box.json(["api", "decision_get", JSON.stringify({ commit })], { cwd });
  expect(decision).toMatchObject({ merged_via: "direct_push", by: "ada@example.com" });

  expect((await box.run("git", ["push", "--force", "zz", "HEAD~:main"], { cwd })).code).toBe(1);
  await box.commit(cwd, { a: "2\n" });
  expect((await box.run("git", ["push", "zz", "main"], { cwd, env: { ZZ_AGENT_OF: box.home } })).code).toBe(1);
  await box.git(["config", "user.email", "bob@example.com"], { cwd });
  expect((await box.run("git", ["push", "zz", "main"], { cwd })).code).toBe(1);
  expect(await box.git(["ls-remote", "zz", "main"], { cwd })).toContain(commit);
});

test("import takes a URL, and keeps nothing of it", async () => {
  const box = createSandbox();
  const head = await box.commit(await box.checkout("source"), { a: "1\n" });
  await box.git(["config", "--global", `url.${box.root}/.insteadOf`, "https://ada:s3cret@git.invalid/"]);
  const imported = await box.zz(["repo", "import", "https://ada:s3cret@git.invalid/source"]);
  expect(imported).toMatchObject({ code: 0, stderr: "Fetching https://git.invalid/source\n" });
  expect(await box.json(["repo", "show", "source"])).toMatchObject({ head });
  expect((await box.run("grep", ["-r", "s3cret", box.home])).code).toBe(1);

  await box.ok(["repo", "clone", "source", "copy"]);
  expect(existsSync(box.path("copy/a"))).toBe(true);
  expect((await box.zz(["repo", "delete"], { cwd: "copy" })).code).toBe(2);
  expect(await box.ok(["repo", "delete", "--yes"], { cwd: "copy" })).toBe("Deleted ada@example.com/source.\n");
});

test("init hosts the branches that only origin has, and names those that it leaves out", async () => {
  const box = createSandbox();
  const source = await box.checkout("source");
  for (const branch of ["release/1", "mine", "fix/a"]) await box.git(["branch", branch], { cwd: source });
  await box.git(["clone", "source", "hello"]);
  const here = { cwd: "hello" };
  await box.git(["branch", "fix"], here);
  await box.git(["remote", "add", "fork", source], here);
  for (const branch of ["main", "idea"]) await box.git(["update-ref", `refs/remotes/fork/${branch}`, "HEAD"], here);
  await box.git(["switch", "--track", "origin/mine"], here);
  const mine = await box.commit("hello", { a: "1\n" });

  const said = await box.ok(["init"], here);
  expect(said).toContain("with 4 branches and 0 tags");
  expect(said).toContain("That includes 1 branch that only origin has: release/1.\nLeft out: fork/idea, origin/fix/a.");
  const hosted = await box.git(["ls-remote", "--heads", "zz"], here);
  expect(hosted.match(/(?<=heads\/).*/g)).toEqual(["fix", "main", "mine", "release/1", "zz-meta"]);
  expect(hosted).toContain(`${mine}\trefs/heads/mine`);
});
