import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { serveHere } from "../support/server.ts";

test("an owner sets rules by path, and a maintainer of one folder reviews and pushes there", async () => {
  const box = createSandbox();
  const server = await serveHere(box);
  const at = { cwd: await box.checkout("hello", { "billing/pay.txt": "1\n", "web/page.txt": "1\n" }), env: server.env };
  await box.ok(["init"], at);
  const repo = await box.git(["config", "remote.zz.zzRepo"], at);
  const call = (name, input = {}) => server.client.call(name, { repo, ...input });
  const noted = async (...args) => (await box.zz(args, at)).stderr;

  expect(await noted("repo", "grant", "pay", "maintainer", "--paths", "billing/", "biling/")).toContain(
    'billing/, biling/ match 1 of 2 files: "billing/pay.txt". Nothing matches biling/ yet.',
  );
  expect(await noted("tripwire", "set", "auth", "--path-touched", "auth/", "--action", "review")).toContain(
    "auth/ matches no file yet.",
  );
  expect(await noted("repo", "policy", "set", "escalation=[{scope: web, require: human_review}]")).toContain(
    "web matches 1 of 2 files",
  );
  await call("role_grant", { principal: "bob@example.com", role: "viewer", paths: ["web/"] });
  expect(await noted("repo", "grant", "bob@example.com[bot]", "contributor")).toContain(
    "bob@example.com is not kept to its paths",
  );

  async function submit(paths, ...files) {
    const { id: ask } = await call("ask_post", { kind: "work", payload: { description: "Do it", paths } });
    const edits = files.map((path) => ({ path, content: ask }));
    return call("changeset_submit", { ask, base: (await call("repo_get")).head, message: "Do it", files: edits });
  }
  const both = await submit([], "billing/a", "web/a");
  const stray = await submit(["billing/api/"], "billing/b");
  await submit([], "web/c");
  const approved = await box.ok(["--as", "pay", "review", "--approve", "--all"], at);
  expect(approved.trim().split("\n")).toEqual([
    expect.stringContaining(`Approved ${both.id}. It needs 1 approval for "web/a"; and a person's approval`),
    expect.stringContaining(`Skipped ${stray.id}. Outside the task's paths: "billing/b".`),
  ]);
  expect(await box.ok(["review", both.id], at)).toMatch(
    /Waits for\n +approval: it has 0 of 1 for "web\/a"\n +a person, because of web \("web\/a"\)/,
  );

  await box.commit(at.cwd, { "billing/own.txt": "1\n" });
  await box.ok(["--as", "pay", "sync"], at);
  expect((await call("repo_get")).head).toBe(await box.git(["rev-parse", "HEAD"], at));
  await box.commit(at.cwd, { "web/own.txt": "1\n" });
  expect(await noted("--as", "pay", "sync")).toContain('this changes "web/own.txt"');
});
