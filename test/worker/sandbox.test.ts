import { chmodSync, existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { confined, useDisk } from "../support/confinement.ts";
import { createProject, eventually, REPO } from "./project.ts";

const ONCE = ["--once", "--env", "OUT"];
const lines = (text) => text.split("\n").filter(Boolean);

/** Prints which of the test's files can be read, and tries to write beside them. */
const LOOK = `test -n "$OUT" || exit 1; for name in home/.ssh/key home/.git-credentials zz-home/secret checkout/mine shown/file shared/file; do
  if cat "$OUT/$name" >/dev/null 2>&1; then echo "$name"; fi
  touch "$OUT/$name.new" 2>/dev/null || true
done`;
const FILES = [
  "home/.ssh/key",
  "home/.git-credentials",
  "zz-home/secret",
  "checkout/mine",
  "shown/file",
  "shared/file",
];

async function furnished(policy) {
  useDisk();
  const project = await createProject();
  project.sandbox.env.ZZ_SANDBOX = undefined;
  if (policy) await project.call("policy_set", { policy });
  project.sandbox.write(Object.fromEntries(FILES.map((name) => [name, "text"])));
  await project.sandbox.git(["init", "--quiet", "checkout"]);
  const id = await project.post("one");
  return {
    ...project,
    id,
    submitted: async (path) => project.read(path, { changeset: (await project.changeset(id)).id }),
    written: () => FILES.filter((name) => existsSync(project.sandbox.path(`${name}.new`))),
    async workInCheckout(agent, args) {
      const env = {
        ...project.server().env,
        OUT: project.sandbox.root,
        GH_TOKEN: "token",
        MY_KEY: "kept",
        OPENAI_API_KEY: "model",
      };
      await project.sandbox.ok(["work", "-R", REPO, "--agent", agent, ...ONCE, ...args], { cwd: "checkout", env });
      expect((await project.task(id)).state, await project.sandbox.ok(["ask", "log", id, "-R", REPO], { env })).toBe(
        "in_flight",
      );
    },
  };
}

confined("the agent, setup and checks reach only the folder and what is let in, and git works", async () => {
  const project = await furnished({
    setup: `(${LOOK}) > setup-saw; echo "$GH_TOKEN,$MY_KEY,$OPENAI_API_KEY" > setup-env`,
    checks: [{ name: "look", run: `(${LOOK}) > "$OUT/shared/check-saw"` }],
  });
  await project.workInCheckout(
    `set -e; (${LOOK}) > saw; cp setup-saw setup-copy; echo "$GH_TOKEN,$MY_KEY,$OPENAI_API_KEY" | cat - setup-env > env; mktemp
    if touch "$(cat .git/objects/info/alternates)/new"; then exit 1; fi
    git log --format=%s > history; git add saw; git commit -qm "From inside"`,
    ["--sandbox-read", "../shown", "--sandbox-write", "../shared", "--env", "MY_KEY", "--env", "OPENAI_API_KEY"],
  );
  for (const saw of [
    await project.submitted("saw"),
    await project.submitted("setup-copy"),
    project.out("shared/check-saw"),
  ])
    expect(lines(saw)).toEqual(["shown/file", "shared/file"]);
  expect(project.written()).toEqual(["shared/file"]);
  expect(await project.submitted("env")).toBe(",kept,model\n,kept,\n");
  expect(await project.submitted("history")).toBe("By hand\n");
  expect((await project.changeset(project.id)).message).toBe("From inside");
});

confined("letting in a folder above them opens neither home, nor the checkout", async () => {
  const project = await furnished();
  symlinkSync(project.sandbox.root, project.sandbox.path("shown/link"));
  await project.workInCheckout(`(${LOOK}) > saw`, ["--sandbox-read", "../shown/link"]);
  expect(lines(await project.submitted("saw"))).toEqual(["shown/file", "shared/file"]);
  expect(project.written()).toEqual([]);
});

confined("a preset has its program and login, can't change its settings, and setup has neither", async () => {
  const project = await furnished({ setup: 'test ! -e "$HOME/.codex/auth.json"' });
  const { path, write } = project.sandbox;
  write({
    "home/.codex/auth.json": "old",
    "home/.codex/config.toml": "settings",
    "home/.codex/history.jsonl": "earlier",
    "home/tools/node_modules/codex/run": `#!/bin/sh
      cat ~/.codex/* > saw; printf new > ~/.codex/auth.json; echo more >> ~/.codex/config.toml; touch ~/.codex/hooks.json`,
  });
  chmodSync(path("home/tools/node_modules/codex/run"), 0o755);
  mkdirSync(path("home/bin"));
  symlinkSync("../tools/node_modules/codex/run", path("home/bin/codex"));
  await project.work("codex", ONCE, { PATH: `${path("home/bin")}:${process.env.PATH}` });
  expect(await project.submitted("saw")).toBe("oldsettings");
  expect([project.out("home/.codex/auth.json"), project.out("home/.codex/config.toml")]).toEqual(["new", "settings"]);
  expect(existsSync(path("home/.codex/hooks.json"))).toBe(false);
});

confined("zz runs nothing that the agent left, and reads nothing for it through a link", async () => {
  const project = await furnished({ checks: [{ name: "pass", run: "true" }] });
  const monitor = `config core.fsmonitor "touch '$OUT/ran'; false"`;
  await project.work(
    `git init -q inner; touch inner/a; git -C inner add a; git -C inner -c user.name=a -c user.email=a commit -qm a
    git -C inner ${monitor}; git ${monitor}`,
    ONCE,
  );
  expect((await project.task(project.id)).state).toBe("in_flight");
  expect(existsSync(project.sandbox.path("ran"))).toBe(false);

  project.sandbox.write({ "private.json": '{"message": "Private"}' });
  const second = await project.post("two");
  expect(await project.work('touch new; ln -s "$OUT/private.json" "$ZZ_RESULT"', ONCE)).toContain("unreadable");

  const commit = ["-c", "user.name=a", "-c", "user.email=a", "commit", "--allow-empty", "-m", "Private"];
  await project.sandbox.git(commit, { cwd: "checkout" });
  await project.work('touch new; rm -rf .git; ln -s "$OUT/checkout/.git" .git', ONCE);
  expect((await project.changeset(second)).message).toBe("two");
});

confined("a folder that a confined agent kept never reaches a run outside the sandbox", async () => {
  const project = await createProject({ files: { ".gitignore": "cache\n" }, policy: { keep: ["cache"] } });
  for (const task of ["one", "two", "three"]) await project.post(task);
  await project.work("mkdir cache; touch new", ["--once", "--sandbox"]);
  expect(await project.work("test ! -e cache && touch other")).toContain("1 submitted");
  expect(await project.work("test -d cache && touch other", ["--once", "--sandbox"])).toContain("1 submitted");
});

confined("an ACP agent works inside, and Ctrl-C ends a confined agent and keeps its draft", async () => {
  const project = await furnished();
  const here = (path) => fileURLToPath(new URL(path, import.meta.url));
  // The copy that runs on Node 22 only links to its packages.
  const packages = [here("../../node_modules"), dirname(realpathSync(here("../../node_modules/zod")))];
  const grants = [here("."), ...packages].flatMap((path) => ["--sandbox-read", path]);
  await project.work(["--acp", `'${process.execPath}' '${here("acp-agent.mjs")}' work`], ["--once", ...grants]);
  expect(await project.submitted("brief.txt")).toContain("one");

  await project.post("two");
  const worker = project.start('touch draft "$OUT/shared/started"; sleep 600', [
    "--env",
    "OUT",
    "--sandbox-write",
    "shared",
  ]);
  await eventually(() => existsSync(project.sandbox.path("shared/started"))).toBe(true);
  await worker.stop();
  expect((await worker.exited).stdout).toContain("kept the draft");
});

test("without a bubblewrap that works, or with a bad path, no agent runs", async () => {
  const project = await furnished();
  project.sandbox.write({ "bin/bwrap": "#!/bin/sh\necho No namespaces >&2; exit 1" });
  chmodSync(project.sandbox.path("bin/bwrap"), 0o755);
  const env = { PATH: `${project.sandbox.path("bin")}:${process.env.PATH}` };
  for (const [args, message] of [
    [[], /bubblewrap does not work here.*No namespaces.*--no-sandbox/s],
    [["--env", "KEY=secret"], /"KEY=…" is not a variable's name/],
    [["--env", "ZZ_TOKEN"], /never given/],
    [["--allow-host", "a b"], /is not a host/],
    [["--sandbox-read", "nowhere"], /does not exist/],
    [["--sandbox-write", "zz-home/secret"], /in zz's home/],
  ]) {
    const { code, stderr } = await project.run('touch "$OUT/ran"', ["--once", ...args], env);
    expect(code).not.toBe(0);
    expect(stderr).toMatch(message);
  }
  expect(existsSync(project.sandbox.path("ran"))).toBe(false);
  await project.work('touch "$OUT/ran" new', ["--once", "--no-sandbox"], env);
  expect(existsSync(project.sandbox.path("ran"))).toBe(true);
  expect(await project.sandbox.ok(["demo"], { env })).toContain("tasks landed");
});

confined("saved allowances hold for every command that runs this repo's checks, until they are forgotten", async () => {
  const { ok, json, checkout, write, path, env } = createSandbox();
  Object.assign(env, { ZZ_SANDBOX: undefined, GREETING: "hello" });
  const at = { cwd: await checkout() };
  write({ "data/file": "hello" });
  await ok(["init"], at);
  const check = { name: "test", run: `grep -x "\${GREETING:?}" '${path("data/file")}'`, env: ["GREETING"] };
  await ok(["repo", "policy", "set", `checks=${JSON.stringify([check])}`], at);
  await ok(["sandbox", "save", "--env", "GREETING", "--sandbox-read", "../data", "--allow-host", "example.com"], at);
  await ok(["sandbox", "forget", "--allow-host", "example.com"], at);
  expect(await json(["sandbox"], at)).toMatchObject({ confined: true, variables: ["GREETING"], hosts: [] });
  for (const task of ["one", "two"]) await ok(["repo", "ask", task], at);
  await ok(["work", "--agent", 'touch "$ZZ_TASK"', "--until-idle"], at);
  const [first, second] = (await json(["api", "changeset_list", JSON.stringify({ repo: REPO })], at)).items;
  expect(await ok(["review", first.id, "--approve"], at)).toContain("Landed");

  await ok(["sandbox", "forget"], at);
  await ok(["review", second.id, "--approve"], at);
  expect((await json(["status"], at)).queue.red_head.output).toContain("zz sandbox save --env GREETING");
});
