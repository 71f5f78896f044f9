import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { serveHere } from "../support/server.ts";

async function project() {
  const box = createSandbox();
  const server = await serveHere(box);
  const at = { cwd: await box.checkout("hello", { ".gitattributes": "* text=auto\n", old: "old\n" }), env: server.env };
  await box.ok(["init"], at);
  const repo = await box.git(["config", "remote.zz.zzRepo"], at);
  const base = await box.git(["rev-parse", "HEAD"], at);
  const call = (name, input) => server.client.call(name, { repo, ...input });
  const bot = (name, input) => server.client.as("bot").call(name, { repo, ...input });
  const post = async (description, more) =>
    (await call("ask_post", { kind: "work", payload: { description }, ...more })).id;
  const submit = async (ask, files, more) =>
    (await bot("changeset_submit", { ask, base, message: "Add", files, ...more })).id;
  return { box, at, call, bot, post, submit, say: (...args) => box.ok(args, at) };
}

test("a task is edited, watched, asked about and cancelled", async () => {
  const { box, at, call, bot, post, say } = await project();
  const ask = await post("First");
  const later = await box.json(["repo", "ask", "Second", "--not-before", "2h", "--after", ask], at);
  expect(Date.parse(later.payload.not_before) - Date.parse(later.at)).toBeCloseTo(7_200_000, -5);
  expect((await box.zz(["ask", "edit", ask, "--after", later.id], at)).stderr).toContain(
    `${ask} → ${later.id} → ${ask}`,
  );
  const waits = `1 task waits until ${later.payload.not_before}`;
  expect(await say("status")).toContain(waits);
  await say("ask", "edit", later.id, "--no-after", "--not-before", "none", "--priority", "-2");
  expect(await call("ask_get", { ask: later.id })).toMatchObject({ state: "ready", depends_on: [], priority: -2 });
  await call("ask_edit", { ask: later.id, depends_on: [ask] });

  const log = box.start(["ask", "log", ask, "--follow"], at);
  await log.waitFor(/Waiting for a worker/);
  const { claim } = await bot("ask_claim", { ask, ttl_seconds: 600 });
  await bot("ask_log_append", { ask, claim: claim.id, text: "one\n", folder: "/folder" });
  await bot("cost_report", { ask, usd: null });
  await log.waitFor(/one\n/);
  expect(await say("ask", "show", ask)).toMatch(/Folder +\/folder\nLast output +\d+s ago.*Cost +unknown/s);
  expect(await say("ask", "edit", ask, "Reworded")).toMatch(/The run of \S+\[bot\] is being ended/);
  await bot("ask_release", { ask });
  const second = await bot("ask_claim", { ask });
  await bot("ask_log_append", { ask, claim: second.claim.id, text: "two\n" });
  await bot("ask_release", { ask, question: "Which one?\nA or B?" });
  expect((await log.exited).stdout).toMatch(/^--- .*\none\n--- .*\ntwo\n$/);
  expect(await say("status")).toMatch(new RegExp(`Which one\\?\n +A or B\\?\n.*zz ask retry ${ask} --note`));
  await say("ask", "retry", ask, "--note", "Take B");
  expect((await call("ask_brief", { ask })).text).toContain("Take B");

  expect(await say("ask", "cancel", ask, "--reason", "Not now")).toContain(`1 task waiting for it:\n  ${later.id}`);
  for (const args of [["list"], ["show", ask]]) expect(await say("ask", ...args)).toMatch(/ work +cancelled/);
  expect(await say("status")).toContain(`zz ask cancel ${ask} --unblock`);
  expect(await say("ask", "cancel", ask, "--unblock")).toContain("Freed 1 task");
  expect((await call("ask_get", { ask: later.id })).state).toBe("ready");
  expect(await say("lane", "history", "_repo")).toMatch(
    /EDIT .* priority -2; after nothing; no delay\n.*COST .* unknown\n/s,
  );
  await call("ask_edit", { ask: later.id, not_before: later.payload.not_before });
  expect(await say("work", "--agent", "true", "--until-idle")).toContain(waits);
});

test("a revision carries my comments, and its review shows what changed since, and its checks", async () => {
  const { call, post, submit, say } = await project();
  const task = await post("Add files");
  const kept = { path: "kept", content: "seen before\n" };
  const first = await submit(task, [kept, { path: "a:b", content: "one\n" }]);
  expect(await say("ask", "edit", task, "Add two files")).toContain(`${first} was made for the old text`);
  const comment = (path, line) =>
    call("changeset_revise", { changeset: first, text: "x", comments: [{ path, line, text: "hm" }] });
  await expect(comment("kpt", 1)).rejects.toThrow(/no file .kpt.*nearest.*kept/);
  await expect(comment("kept", 2)).rejects.toThrow("which has 1 line");
  await say("review", first, "--revise", "Nearly", "--comment", "a:b:1=x=y, as at c:2=z", "--comment", "kept:1=Good");
  const { ask, attempts } = await call("task_get", { task });
  expect(attempts).toBe(0);
  expect((await call("ask_get", { ask })).payload.comments).toEqual([
    { path: "a:b", line: 1, text: "x=y, as at c:2=z" },
    { path: "kept", line: 1, text: "Good" },
  ]);

  const own_checks = { checks: ["test"], failure: { check: "test", reason: "exited with code 1", output: "2 != 3\n" } };
  const second = await submit(ask, [kept, { path: "a:b", content: "two\n" }], { own_checks });
  const shown = await say("review", second);
  expect(shown).toMatch(/test exited with code 1.*2 != 3.*since you reviewed.*\n-one\n\+two\n/s);
  expect(shown).toMatch(/What you asked of \S+\n +Nearly\n +a:b:1: x=y.*\n +kept:1: Good/);
  expect(shown).not.toContain("seen before");
  expect(await say("review", second, "--full")).toContain("+seen before");
});

test("zz review --edit submits my fix exactly, nothing if there is none, and keeps it if it is refused", async () => {
  const { box, at, call, post, submit } = await project();
  const task = await post("Add files");
  const id = await submit(task, [
    { path: "dos", content: "a\r\n" },
    { path: "run", content: "true\n" },
  ]);
  function edit(script, ...args) {
    box.write({ "editor.sh": `test "$1" -ef . || exit 9\n${script}\n` });
    const env = { ...at.env, EDITOR: `sh ${box.path("editor.sh")}`, TMPDIR: box.root };
    return box.zz(["review", task, "--edit", ...args], { ...at, env });
  }
  expect((await edit("pwd >../used", "--approve")).stdout).toContain("nothing was submitted");
  expect(existsSync(readFileSync(box.path("used"), "utf8").trim())).toBe(false);
  expect((await call("changeset_get", { changeset: task })).id).toBe(id);

  const refused = await edit("git rm -qf dos run; echo fix >.git/note");
  const folder = /kept in (.*)\n/.exec(refused.stderr)[1];
  expect([refused.code, readFileSync(join(folder, ".git/note"), "utf8"), statSync(folder).mode & 0o777]).toEqual([
    1,
    "fix\n",
    0o700,
  ]);
  rmSync(folder, { recursive: true });

  const fixed = await edit("chmod +x run; rm old; printf '\\377\\0' >logo; printf 'b\\r\\n' >>dos", "--approve");
  expect(fixed.stdout).toMatch(/^Submitted your fix.*\nApproved .* It landed/);
  await box.ok(["sync"], at);
  expect(await box.git(["ls-tree", "--format=%(objectmode) %(objectsize) %(path)", "HEAD"], at)).toBe(
    "100644 12 .gitattributes\n100644 6 dos\n100644 2 logo\n100755 5 run",
  );
  expect(readFileSync(join(at.cwd, "logo"))).toEqual(Buffer.from([255, 0]));
  expect(await box.git(["log", "-1", "--format=%(trailers:key=Co-authored-by)"], at)).toContain("[bot] <");
  expect((await call("task_get", { task })).state).toBe("landed");
});
