import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { ZZ } from "../support/cli.ts";
import { APPEND, APPROVE, createProject, eventually, REPO } from "./project.ts";

test("task text stays text, and the brief comes on standard input and in a file", async () => {
  const project = await createProject();
  const text = `Say "$(touch "$OUT/ran")" and 'it'; \`touch "$OUT/ran"\` \x1b[2J\n\nMore.`;
  const id = await project.post(text);
  const printed = await project.work('cmp - "$ZZ_BRIEF" && cp "$ZZ_BRIEF" "$OUT/brief"; printf %s "$ZZ_TASK" > task');
  expect(existsSync(project.sandbox.path("ran"))).toBe(false);
  expect(printed).not.toContain("\x1b");
  expect(project.out("brief")).toContain(text);
  const changeset = await project.changeset(id);
  expect(changeset).toMatchObject({ author: "ada@example.com[worker]", message: text.split("\n")[0] });
  expect(await project.read("task", { changeset: changeset.id })).toBe(text);
});

test("a task that no environment variable could hold is cut short there, and whole in the brief", async () => {
  const project = await createProject();
  await project.post(`a\0b ${"é".repeat(200_000)} the end`);
  await project.work('printf %s "$ZZ_TASK" > "$OUT/task"; cat > "$OUT/brief"; touch new');
  expect(project.out("task")).toMatch(/^a\uFFFDb é+\n\[Cut short/);
  expect(project.out("brief")).toContain("é the end");
  expect((await project.tasks())[0].state).toBe("in_flight");
});

test("the token is in neither the agent's environment nor any file under work/", async () => {
  const project = await createProject();
  const { token } = project.server();
  await project.post("one");
  await project.work(`env > "$OUT/env"; ${APPEND}`, ["--once"], { MY_API_KEY: "kept" });
  expect(project.out("env")).toContain("MY_API_KEY=kept");
  for (const secret of [token, btoa(`zz:${token}`)]) {
    expect(project.out("env")).not.toContain(secret);
    expect((await project.sandbox.run("grep", ["-rF", "-e", secret, "zz-home/work"])).code).toBe(1);
  }
});

test("the agent's own zz and git can't write to this home", async () => {
  const project = await createProject({ local: true });
  const { clone_url } = await project.sandbox.json(["api", "repo_get", JSON.stringify({ repo: REPO })]);
  await project.post("one");
  const agent = `${APPEND}; git commit -qam Mine
    "$NODE" "$ZZ" repo ask -R ${REPO} "More work" > "$OUT/ask" 2>&1; echo "exit $?" >> "$OUT/ask"
    git push "$REMOTE" HEAD:main > "$OUT/push" 2>&1; echo "exit $?" >> "$OUT/push"`;
  await project.work(agent, ["--once"], { NODE: process.execPath, ZZ, REMOTE: clone_url });
  expect(project.out("ask")).toMatch(/zz work.*exit 1\n$/s);
  expect(project.out("push")).toMatch(/zz work.*exit 1\n$/s);
  expect(await project.tasks()).toHaveLength(1);
  expect(await project.read("log.txt")).toBe("start\n");
});

test("each way to fail spends an attempt, with a reason that holds no output", async () => {
  const project = await createProject();
  const failures = [
    ["touch new; exit 3", /exited with code 3/],
    ["touch new; kill -9 $$", /ended by SIGKILL/],
    ["touch new; sleep 600", /timed out/, "--timeout", "1"],
    ["true", /no change/],
    ["git commit -q --allow-empty -m Nothing", /no change/],
    ['touch new; echo "{" > "$ZZ_RESULT"', /not JSON/],
    [`touch new; echo '{"message": 1}' > "$ZZ_RESULT"`, /message must be a string/],
    ["git worktree add -q --detach inner", /worktree at "inner/],
  ];
  for (const [agent, reason, ...args] of failures) {
    const id = await project.post("one");
    await project.work(`echo some output; ${agent}`, ["--ask", id, ...args]);
    const { attempts, feedback, changeset } = await project.task(id);
    expect({ agent, attempts, changeset }).toEqual({ agent, attempts: 1, changeset: null });
    expect(feedback[0].text).toMatch(reason);
    expect(feedback[0].text).not.toContain("some output");
    expect((await project.call("ask_log", { ask: id })).items[0].text).toContain("some output");
    expect((await project.call("ask_log", { ask: id })).items.at(-1).text).toContain("[the run ended: failed. ");
  }
});

test("output reaches the log while the agent runs", async () => {
  const project = await createProject();
  const id = await project.post("one");
  project.start("echo early >&2; sleep 600");
  await eventually(async () => (await project.call("ask_log", { ask: id })).items[0]?.text).toBe("early\n");
});

test("an agent that is not installed stops the worker and spends no attempt", async () => {
  const project = await createProject();
  const id = await project.post("one");
  const command = await project.run("no-such-agent --go");
  expect(command).toMatchObject({ code: 1, stderr: expect.stringMatching(/no-such-agent.*not found/) });
  await project.sandbox.run("sh", ["-c", 'ln -s "$(command -v git)" git']);
  const preset = await project.run("codex", [], { PATH: project.sandbox.root });
  expect(preset).toMatchObject({ code: 1, stderr: expect.stringContaining("codex is not installed") });
  expect(await project.task(id)).toMatchObject({ attempts: 0, holder: null });
});

test("zz's own failure spends no attempt, and is not tried in a loop", async () => {
  const project = await createProject();
  const id = await project.post("one");
  project.sandbox.write({ "zz-home/work": "not a folder" });
  const { code, stdout } = await project.run(APPEND, ["--until-idle"]);
  expect(code).toBe(1);
  expect(stdout.match(/no attempt spent/g)).toHaveLength(1);
  expect(await project.task(id)).toMatchObject({ attempts: 0, holder: null });
});

test("a reviewer without the Role is told the command that gives it", async () => {
  const project = await createProject();
  await project.call("role_revoke", { principal: "reviewer" });
  const { code, stderr } = await project.run(APPROVE, ["--role", "reviewer"]);
  expect(code).toBe(1);
  expect(stderr).toContain("zz repo grant reviewer maintainer");
  await project.call("lane_update", { maintainers: ["reviewer"] });
  await project.work(APPROVE, ["--role", "reviewer", "--until-idle"]);
});

test("no verdict is no approval, and doesn't hold up the next review; a denial posts a follow-up", async () => {
  const project = await createProject();
  const [vague, bad] = [await project.post("vague"), await project.post("bad")];
  await project.work(APPEND, ["--until-idle"]);
  const reviewer = `tail -n 1 log.txt >> "$OUT/seen"
    if grep -q bad log.txt; then echo '{"verdict": "Request changes", "reason": "Not so."}'
    else echo '{"verdict": "not approved"}'; fi > "$ZZ_RESULT"`;
  await project.work(reviewer, ["--role", "reviewer", "--until-idle"]);
  expect(project.out("seen")).toBe("vague\nbad\n");
  expect(await project.changeset(vague)).toMatchObject({ state: "in_review", reviews: [] });
  expect((await project.task(vague)).attempts).toBe(0);
  expect(await project.task(bad)).toMatchObject({ state: "open", feedback: [{ kind: "denied", text: "Not so." }] });
});
