import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { confined } from "../support/confinement.ts";
import { APPEND, createProject, REPO } from "./project.ts";

const paths = ({ files }) => files.map(({ path }) => path).sort();

test("what setup leaves is there for the agent and the reviewer, and is nobody's change", async () => {
  const setup = "! grep -q -e '<<<<<<<' -e broken log.txt && mkdir -p deps && echo $$ > deps/a && echo $$ >> lock";
  const project = await createProject({ confine: true, files: { "log.txt": "start\n", lock: "" }, policy: { setup } });
  const id = await project.post("mine");
  await project.work("git add -A; git commit -qm Nothing");
  expect((await project.task(id)).feedback[0].text).toContain("no change");
  await project.work(`test -s lock && test -s deps/a && echo again > deps/a && ${APPEND}`);
  expect(paths(await project.changeset(id))).toEqual(["log.txt"]);

  await project.work('cp deps/a "$OUT/deps"', ["--once", "--role", "reviewer"]);
  expect(project.out("deps")).toMatch(/^\d+\n$/);

  await project.land({ "log.txt": "start\ntheirs\n" });
  // The draft is now half-merged, which setup would fail on.
  await project.work("test -s deps/a && test -s lock && grep -q '<<<<<<<' log.txt && echo broken > log.txt");
  expect(paths(await project.changeset(id))).toEqual(["log.txt"]);
  await project.work('cat > "$OUT/brief"; cat log.txt > "$OUT/log"', ["--once", "--role", "reviewer"]);
  expect(project.out("brief")).toContain("the repo's setup exited with code 1");
  expect(project.out("log")).toBe("broken\n");
});

test("a setup that fails stops the worker, with its output, and spends no attempt", async () => {
  const project = await createProject({ confine: true, policy: { setup: "echo no registry; exit 2" } });
  const id = await project.post("one");
  const { code, stderr } = await project.run(APPEND);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/exited with code 2.*no registry/s) });
  expect(await project.task(id)).toMatchObject({ attempts: 0, holder: null });
  expect(await project.pauses()).toMatchObject([{ cause: "setup" }]);
});

test("--copy brings in ignored files that are never submitted, and unpublished commits get a warning", async () => {
  const project = await createProject({ confine: true, files: { ".gitignore": ".env\n", "api/a": "" } });
  const { sandbox } = project;
  const at = { cwd: "hello", env: { ...project.server().env, OUT: sandbox.root } };
  await sandbox.ok(["repo", "clone", REPO], { env: at.env });
  await sandbox.commit("hello", { ".gitignore": ".env\n*.key\n" });
  sandbox.write({ "api/.env": "A\n", "größe.key": "B\n" }, "hello");
  const run = (agent, ...args) => sandbox.zz(["work", "--once", "--agent", agent, ...args], at);
  expect(await run("true", "--copy", ".env")).toMatchObject({ code: 1, stderr: expect.stringContaining("No ignored") });

  const ids = [await project.post("one"), await project.post("two")];
  const addAll = "touch new; git add -f .; git commit -qm All";
  const { stderr } = await run(`cat api/.env *.key > "$OUT/seen"; ${addAll}`, "--copy", "**/.env", "--copy", "*.key");
  expect(stderr).toMatch(/1 commit that zz lacks.*zz sync/);
  expect(project.out("seen")).toBe("A\nB\n");
  await run(addAll);
  for (const id of ids) expect(paths(await project.changeset(id))).toEqual(["new"]);
});

test("a check runs on the change alone, is repeated before the agent is, and is skipped if its paths are untouched", async () => {
  const flaky = 'echo run >> "$OUT/runs"; test "$(wc -l < "$OUT/runs")" = 2';
  const checks = [
    { name: "flaky", run: flaky, paths: ["flaky"] },
    { name: "built", run: "test -f dist/app", paths: ["src/"] },
  ];
  const project = await createProject({ confine: true, files: { ".gitignore": "dist\n" } });
  await project.call("policy_set", { policy: { checks } });
  const ids = [await project.post("flaky"), await project.post("docs"), await project.post("src/app")];
  await project.work('cat >> "$OUT/briefs"; mkdir -p src dist; touch "$ZZ_TASK" dist/app', ["--until-idle"]);
  expect(project.out("runs")).toBe("run\nrun\n");
  expect(project.out("briefs").match(/The check "\w+" exited.*/g)).toEqual([
    'The check "built" exited with code 1 in a fresh clone, which lacks these ignored files of yours: ["dist/"]. Put that right.',
  ]);
  expect((await Promise.all(ids.map(project.changeset))).map(({ own_checks }) => own_checks)).toMatchObject([
    { checks: ["flaky"], failure: null },
    undefined,
    { checks: ["built"], failure: { check: "built" }, conditions: { ignored: ["dist/"] } },
  ]);
});

test("a failed check goes back to the agent once, and the change is submitted either way", async () => {
  const project = await createProject({ confine: true });
  const run = "touch litter; echo formatted >> log.txt; test -f fix || { echo needs a fix; exit 1; }";
  await project.call("policy_set", { policy: { checks: [{ name: "unit", run }] } });
  const ids = [await project.post("fixes"), await project.post("ignores"), await project.post("crashes")];
  const agent = `echo "$ZZ_TASK" >> "$OUT/runs"; grep -q 'needs a fix' "$ZZ_BRIEF" || { touch first; exit; }
    case $ZZ_TASK in fixes) touch fix ;; crashes) touch half; exit 1 ;; esac`;
  await project.work(agent, ["--until-idle"]);
  expect(project.out("runs")).toBe("fixes\nfixes\nignores\nignores\ncrashes\ncrashes\n");
  const changesets = await Promise.all(ids.map(project.changeset));
  expect(changesets.map(paths)).toEqual([["first", "fix"], ["first"], ["first"]]);
  const red = { checks: ["unit"], failure: { check: "unit", reason: "exited with code 1", output: "needs a fix\n" } };
  expect(changesets.map(({ own_checks }) => own_checks)).toMatchObject([{ checks: ["unit"], failure: null }, red, red]);
});

test("a check that fails for want of a variable costs no second run of the agent", async () => {
  const project = await createProject({ confine: true });
  await project.call("policy_set", { policy: { checks: [{ name: "db", run: 'test -n "$DB"', env: ["DB"] }] } });
  await project.post("one");
  const { stdout, stderr } = await project.run('echo run >> "$OUT/runs"; touch new', ["--once"]);
  expect(stdout + stderr).toMatch(/was not given DB.*zz sandbox save --env DB/);
  expect(project.out("runs")).toBe("run\n");
});

confined("an agent that can't reach a port of this machine is followed by how to allow it", async () => {
  const project = await createProject({ confine: true });
  const id = await project.post("one");
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address();
  await project.work(`node -e 'require("net").connect(${port}, "127.0.0.1")'; touch new`);
  const log = (await project.call("ask_log", { ask: id })).items.map(({ text }) => text).join("");
  expect(log).toContain(`zz sandbox save --allow-host localhost:${port}`);
});

test("a coordinator clears the queue and runs its checks, alone or beside a worker", async () => {
  const project = await createProject({ confine: true });
  const checks = [{ name: "unit", run: "test -f log.txt" }];
  const policy = { checks, require_changeset_review: false, auto_merge: { on_approval: false } };
  await project.call("policy_set", { policy });
  const alone = () =>
    project.sandbox.zz(["work", "-R", REPO, "--role", "coordinator", "--until-idle"], project.server());
  expect((await alone()).stderr).toContain("zz repo grant coordinator maintainer");
  await project.call("role_grant", { principal: "coordinator", role: "maintainer" });

  await project.post("one");
  await project.work(APPEND);
  expect(await alone()).toMatchObject({ code: 0, stdout: expect.stringContaining("Landed") });
  await project.post("three", { depends_on: [await project.post("two")] });
  await project.work(APPEND, ["--role", "worker,coordinator", "--until-idle"]);
  expect(await project.read("log.txt")).toBe("start\none\ntwo\nthree\n");
});
