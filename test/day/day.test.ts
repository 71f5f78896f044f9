import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openLocal } from "../../src/hosts/local/local.ts";
import { ADA, createSandbox, ZZ } from "../support/cli.ts";
import { sized } from "../support/size.ts";
import { eventually } from "../support/world.ts";

const repo = `${ADA}/hello`;
const TASKS = sized(11, 25);
const [EDITED, CANCELLED, UNSURE, COMMENTED, FIXED] = [0, 6, 2, 3, 4];

/** A task reads "FILE MOOD", and is done by writing that file. The checks refuse a file that is empty. */
const AGENT = `
test -e vendor/verify || { echo "setup has not run"; exit 1; }
if test -e "$DAY/outage"; then echo >> "$DAY/refused"; echo "429 Too Many Requests"; exit 75; fi
set -- $ZZ_TASK
case $2 in
  slow) echo "first half" > "$1"; touch "$DAY/running"; sleep 600 ;;
  reworded) echo "second half" >> "$1" ;;
  unsure) if grep -q "Blue, please" "$ZZ_BRIEF"; then echo blue >> "$1"
          else echo "colour:" > "$1"; echo '{"question": "Which colour?"}' > "$ZZ_RESULT"; fi ;;
  sloppy) if grep -q "$1:1: Spell it out" "$ZZ_BRIEF"; then sed -i.old s/teh/the/ "$1"; rm "$1.old"; else echo "teh end" > "$1"; fi ;;
  *) echo done > "$1" ;;
esac`;

const MOODS = { [EDITED]: "slow", [UNSURE]: "unsure", [COMMENTED]: "sloppy", [FIXED]: "sloppy" };

test("a team's day: edits, an outage, a question, revisions, their own commits and a protected remote", {
  timeout: 300_000,
}, async () => {
  const sandbox = createSandbox();
  const { path, git, write, commit } = sandbox;
  const cwd = await sandbox.checkout("hello", { ".gitignore": "/vendor\n", "README.md": "# Hello\n" });
  const zz = (...args) => sandbox.ok(args, { cwd, env: { EDITOR: path("fix") } });

  // The outside remote, whose main branch changes only by its own hand.
  const remote = path("remote.git");
  await git(["clone", "--quiet", "--bare", cwd, remote]);
  await git(["clone", "--quiet", remote, "upstream"]);
  write({
    "remote.git/hooks/update": '#!/bin/sh\ntest "$1" != refs/heads/main || { echo "protected branch"; exit 1; }\n',
    fix: `#!/bin/sh\necho "the end, fixed" > f${FIXED}.txt\n`,
    agent: AGENT,
  });
  for (const script of ["remote.git/hooks/update", "fix"]) chmodSync(path(script), 0o755);
  const upstream = (...args) => git(args, { cwd: "upstream" });
  async function squashUpstream(ownFile) {
    await upstream("fetch", "--quiet");
    await upstream("merge", "--quiet", "--squash", "origin/from-zz");
    await upstream("commit", "--quiet", "--message", "Changes from zz (#1)");
    if (ownFile) await commit("upstream", { [ownFile]: "theirs\n" });
    await git(["fetch", "--quiet", path("upstream"), "main:main"], { cwd: remote });
  }

  await zz("init");
  await zz(
    "repo",
    "policy",
    "set",
    "setup=mkdir -p vendor && echo '! find . -name \"f*.txt\" -empty | grep .' > vendor/verify",
    "checks=[{name: verify, run: sh vendor/verify}]",
  );
  await zz("repo", "mirror", remote, "--branch", "from-zz");

  const local = await openLocal({ home: sandbox.home, email: ADA, launcher: [process.execPath, ZZ] });
  onTestFinished(local.close);
  const call = (name, input = {}) => local.client.call(name, { repo, ...input });
  const tasks = [];
  for (let number = 0; number < TASKS; number++) {
    const payload = { description: `f${number}.txt ${MOODS[number] ?? "plain"}` };
    tasks.push(
      (await call("ask_post", { kind: "work", payload, depends_on: number < 5 ? [] : [tasks[number - 5]] })).id,
    );
  }
  const taskOf = (number) => call("task_get", { task: tasks[number] });
  const finished = async () => {
    const { landed, closed } = (await call("repo_status")).tasks;
    return landed + closed;
  };
  async function approveUntil(goal) {
    while ((await finished()) < goal) {
      for (const { review_ask } of (await call("changeset_list", { state: "in_review" })).items) {
        await call("ask_answer", { ask: review_ask, action: "grant" });
      }
      expect((await call("repo_status")).needs_attention).toEqual([]);
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
  }

  const worker = sandbox.start(["work", "--agent", `sh '${path("agent")}'`, "--parallel", "3", "--pause", "0.2"], {
    cwd,
    env: { DAY: sandbox.root },
  });

  // Second thoughts.
  await eventually(() => existsSync(path("running"))).toBe(true);
  await zz("ask", "edit", tasks[EDITED], `f${EDITED}.txt reworded`);
  await zz("ask", "cancel", tasks[CANCELLED], "--unblock");

  // A question, and two changes that are almost right.
  await eventually(async () => (await taskOf(UNSURE)).attention).toContain("Which colour?");
  await zz("ask", "retry", tasks[UNSURE], "--note", "Blue, please");
  for (const number of [COMMENTED, FIXED])
    await eventually(async () => (await taskOf(number)).changeset).not.toBeNull();
  await zz("review", tasks[COMMENTED], "--revise", "Almost.", "--comment", `f${COMMENTED}.txt:1=Spell it out`);
  await zz("review", tasks[FIXED], "--edit");
  await approveUntil(6);

  // The provider goes down, and the people carry on.
  write({ outage: "" });
  await commit("hello", { "NOTES.md": "Mine\n" }, "My own commit");
  await zz("sync");
  await zz("repo", "mirror");
  await squashUpstream("UPSTREAM.md");
  const extra = (await call("ask_post", { kind: "work", payload: { description: `f${TASKS}.txt plain` } })).id;
  await eventually(() => existsSync(path("refused")) && readFileSync(path("refused")).length >= 2).toBe(true);
  rmSync(path("outage"));

  await approveUntil(sized(9, 16));
  await zz("repo", "mirror");
  await approveUntil(TASKS + 1);
  expect((await worker.stop("SIGINT")).code).toBe(0);
  await zz("repo", "mirror");
  await squashUpstream();
  await zz("repo", "mirror");
  await zz("sync");

  const all = (await call("task_list")).items;
  expect(all.map(({ id, state, attempts }) => [id, state, attempts])).toEqual(
    [...tasks, extra].map((id) => [id, id === tasks[CANCELLED] ? "closed" : "landed", 0]),
  );
  const trailers = await git(["log", "--format=%(trailers:key=Zz-Changeset,valueonly)"], { cwd });
  expect(trailers.split("\n").filter(Boolean).sort()).toEqual(
    all.flatMap(({ state, changeset }) => (state === "landed" ? changeset : [])).sort(),
  );

  const read = (file) => readFileSync(path("hello", file), "utf8");
  expect([EDITED, UNSURE, COMMENTED, FIXED].map((number) => read(`f${number}.txt`))).toEqual([
    "first half\nsecond half\n",
    "colour:\nblue\n",
    "the end\n",
    "the end, fixed\n",
  ]);
  expect([read("NOTES.md"), read("UPSTREAM.md"), existsSync(path("hello", `f${CANCELLED}.txt`))]).toEqual([
    "Mine\n",
    "theirs\n",
    false,
  ]);
  const treeIn = (where) => git(["rev-parse", "main^{tree}"], { cwd: where });
  expect([await treeIn(path(sandbox.home, "repos", repo)), await treeIn(remote)]).toEqual([
    await treeIn(cwd),
    await treeIn(cwd),
  ]);
});
