import { describe, expect, test } from "vitest";
import { confined } from "../support/confinement.ts";
import { type Format, KEY, type Script, startProvider, type Turn } from "../support/provider.ts";
import { createProject, REPO } from "./project.ts";

const call = (name: string, input: object = {}): Turn => ({ calls: [[name, input]] });
const write = (path: string, content: string) => call("write_file", { path, content });
const finish = (result: object = {}) => call("finish", result);
const busy = (status: number): Turn => ({ error: { status, message: "Busy", headers: { "retry-after": "0" } } });
const REVIEWER = ["--role", "reviewer", "--as", "reviewer", "--once"];

async function start(format: Format, script: Script, setting = {}) {
  const [project, provider] = await Promise.all([createProject(setting), startProvider(format, script)]);
  const run = (args = ["--once"], env = {}) =>
    project.sandbox.start(["work", "-R", REPO, "--model", provider.model, ...args], {
      env: { ...project.server().env, ...provider.env, ...env },
    }).exited;
  async function work(args?: string[]) {
    const { code, stdout, stderr } = await run(args);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }
  return { ...project, ...provider, run, work };
}

// model-runner.test.ts has every format, without the cost of a process.
describe.each(["anthropic", "openai"] as const)("zz work --model, in the %s format", (format) => {
  test("case 35: a cut stream and a 429 are retried, nothing half-written lands, and the Decision names the judge", async () => {
    const {
      post,
      work,
      changeset,
      call: api,
      read,
      script,
      requests,
      model,
    } = await start(format, [
      {
        calls: [
          ["write_file", { path: "half.txt", content: "ha" }],
          ["finish", {}],
        ],
        cut: "drop",
      },
      busy(429),
      write("whole.txt", "whole\n"),
      finish({ message: "Add the whole" }),
    ]);
    const task = await post("Add a file");
    expect(await work(["--once", "--price", "10,100"])).toMatch(/HTTP 429.* Trying again in 0 s\.[\s\S]*Cost: \$0\.04/);
    const { files, message, id } = await changeset(task);
    expect([files, message.trim()]).toEqual([[{ path: "whole.txt", status: "added" }], "Add the whole"]);

    script.push(finish({ verdict: "approve", reason: "It is whole." }));
    expect(await work(REVIEWER)).toContain("Cost: unknown");
    expect(JSON.stringify(requests.at(-1).body.tools)).not.toContain("write_file");
    await api("queue_drain");
    expect(await read("whole.txt")).toBe("whole\n");
    const { commit } = await api("changeset_get", { changeset: id });
    expect((await api("decision_get", { commit })).llm_judge).toEqual({ model, verdict: "approve" });
  });
});

test("an outage and an empty account keep the draft, a bad key stops the worker, and none spends an attempt", async () => {
  const { post, run, task, script } = await start("anthropic", [write("a.txt", "a"), ...Array(5).fill(busy(529))]);
  const id = await post("Add a file");
  const { stdout } = await run();
  expect(stdout).toMatch(/kept the draft.*no attempt spent.*HTTP 529/s);
  expect(script).toEqual([]);

  script.push(write("b.txt", "b"), { error: { status: 402, message: "Pay first." } });
  const broke = await run(["--until-idle", "--price", "10,100"]);
  expect(broke.stdout).toContain("kept the draft");
  expect(broke.stderr).toMatch(/no credit left.*Pay first/);

  const refused = await run(["--until-idle"], { ANTHROPIC_API_KEY: "sk-wrong-0123456789" });
  expect(refused.code).not.toBe(0);
  expect(refused.stderr).toMatch(/key for anthropic\/test-model was refused.*ANTHROPIC_API_KEY/s);
  expect(refused.stdout + refused.stderr).not.toContain("sk-wrong");
  expect(await task(id)).toMatchObject({ attempts: 0, state: "open" });
});

test("the model can run the checks, which see no key and run again before it submits", async () => {
  const checks = [{ name: "ok", run: 'touch litter; echo "key=[$OPENAI_API_KEY]"; test -f ok.txt' }];
  const { post, work, changeset, requests, script } = await start(
    "openai",
    [call("run_checks"), write("a.txt", "a"), finish(), write("ok.txt", "ok"), call("run_checks"), finish()],
    { policy: { checks } },
  );
  const task = await post("Pass");
  expect(await work()).toContain("back to the agent");
  expect(requests[1].results[0]).toMatch(/"ok" exited with code 1.*key=\[\]/s);
  expect(requests[3].said).toContain("Your change fails a check");
  expect(requests[5].results.at(-1)).toBe("The checks pass.");
  expect(requests.map(({ said }) => said).join()).not.toContain(KEY);
  expect(await changeset(task)).toMatchObject({ write_set: ["a.txt", "ok.txt"], own_checks: { failure: null } });

  script.push(call("run_checks"), finish({ verdict: "deny", reason: "a.txt is not needed." }));
  expect(await work(REVIEWER)).toContain("denied: a.txt is not needed.");
  expect(requests.at(-1).results).toEqual(["The checks pass."]);
});

test("it asks, splits, and resolves a conflict", async () => {
  const { post, work, script, land, changeset, approve, read, requests } = await start("anthropic", [
    finish({ question: "Which colour?" }),
    write("log.txt", "mine\n"),
    finish(),
  ]);
  await post("Paint it");
  const task = await post("Change the log");
  expect(await work(["--max-runs", "2"])).toMatch(/asks: Which colour\?.*submitted/s);
  await land({ "log.txt": "theirs\n" });
  await approve((await changeset(task)).review_ask);

  const parts = [
    { id: "a", description: "First" },
    { id: "b", description: "Second", after: ["a"] },
  ];
  script.push(call("read_file", { path: "log.txt" }), write("log.txt", "theirs\nmine\n"), finish(), finish({ parts }));
  await post("Something big");
  expect(await work(["--max-runs", "2"])).toMatch(/resolving.*submitted.*split into \S+, \S+/s);
  expect(requests[4].results[0]).toContain("<<<<<<<");
  await approve((await changeset(task)).review_ask);
  expect(await read("log.txt")).toBe("theirs\nmine\n");
});

test("it writes the Ladder, under its own name", async () => {
  const {
    sandbox,
    server,
    work,
    call: api,
    model,
  } = await start("openai", Array(2).fill(finish({ summary: "A log." })));
  const build = (flag) => sandbox.json(["ladder", "build", "-R", REPO, flag], { env: server().env });
  await build("--distribute");
  expect(await work(["--until-idle"])).toContain("2 summarised");
  await build("--accept");
  expect(await api("ladder_read", { path: "_repo" })).toMatchObject({
    summary: "A log.",
    written_by: { kind: "model", name: model },
  });
});

confined("with --sandbox, its commands reach only the folder, and search still works", async () => {
  const { sandbox, post, work, script, requests } = await start("anthropic", []);
  sandbox.write({ "home/diary": "private" });
  const command = `cat "${sandbox.path("home/diary")}"; echo made > made.txt`;
  script.push(call("run_command", { command }), call("search", { pattern: "made" }), finish());
  await post("Look around");
  expect(await work(["--once", "--sandbox"])).toContain("submitted");
  expect(requests.at(-1).results).toEqual([expect.stringContaining("No such file"), "made.txt:1:made\n"]);
});
