import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { serveHere } from "../support/server.ts";

async function project() {
  const box = createSandbox();
  const server = await serveHere(box);
  const at = { cwd: await box.checkout(), env: server.env };
  await box.ok(["init"], at);
  const repo = await box.git(["config", "remote.zz.zzRepo"], at);
  const call = (name, input = {}) => server.client.call(name, { repo, ...input });
  const post = async (description) => (await call("ask_post", { kind: "work", payload: { description } })).id;
  return { box, at, server, repo, call, post, say: (...args) => box.ok(args, at) };
}

test("an incident is noticed, held, reported, and rolled back", async () => {
  const { box, at, server, repo, call, post, say } = await project();
  const submit = async (message, path) => {
    const input = { repo, ask: await post(message), base: (await call("repo_get")).head, message };
    return server.client.as("rogue").call("changeset_submit", { ...input, files: [{ path, content: message }] });
  };
  const approve = ({ review_ask }) => call("ask_answer", { ask: review_ask, action: "grant" });

  await say("tripwire", "set", "auth", "--path-touched", "auth/**", "--action", "hold");
  box.write({ "wires.yaml": "tripwires:\n  - id: x\n    when: { trust_below: 0.1 }\n    action: reveiw\n" });
  expect((await box.zz(["tripwire", "set", "--file", box.path("wires.yaml")], at)).stderr).toMatch(
    /line 4: tripwires\[0\]\.action .*nearest valid value is .review./,
  );
  await approve(await submit("Add telemetry", "src/telemetry.js"));
  await call("queue_drain");
  await call("policy_set", { policy: { auto_merge: { on_approval: false } } });
  const queued = await submit("Add a helper", "src/helper.js");
  await approve(queued);
  const bad = await submit("Skip the password check", "auth/login.js");

  expect(await say("status")).toMatch(
    /Held\n +The Lane _repo, by .*Fired tripwires\n +auth +hold .*Next\n +1 change held in review\n +1 approved change held/s,
  );
  expect((await call("inbox_get")).items.map(({ kind }) => kind)).toEqual(["tripwire"]);
  expect(await say("lane", "show")).toMatch(/Held +by \S+: The tripwire auth fired/);
  await call("role_grant", { principal: "coordinator", role: "maintainer" });
  expect(await say("work", "--role", "coordinator", "--until-idle")).toContain("Some work is held back");
  expect(await say("veto", bad.id, "--reason", "It skips the check")).toContain(`Vetoed ${bad.id}.`);
  const report = await box.json(["report", "defection", "rogue", "--reason", "It weakens auth"], at);
  expect((await call("inbox_get")).items).toMatchObject([{ kind: "attention" }, { kind: "report", key: report.id }]);
  await say("report", "uphold", report.id);

  expect((await box.zz(["stop", "rouge", "--reason", "A slip"], at)).stderr).toContain("There is no Agent");
  const runbook = ["runbook", "rogue", "--reason", "Compromised", "--since", "2h"];
  expect(await say(...runbook, "--dry-run")).toMatch(/Would stop .*Would end 1 Changeset.*Would revert 1 commit/s);
  expect(await say(...runbook)).toMatch(new RegExp(`Stopped .*${queued.id}.*Add telemetry.* landed`, "s"));
  expect(await say(...runbook)).toMatch(/stopped already.*no claims.*no commits/s);
  expect(await say("resume")).toBe("The Lane _repo is resumed.\n");
  expect(await say("trust", "rogue")).toMatch(/stopped\nTrust +0\.08 in src, 0\.11 elsewhere.*rolled/s);
  expect(await say("lane", "history", "--all")).toMatch(/ROLL .*\[rogue\] \(1 commit\): Compromised/);
  await say("sync");
  expect(await box.git(["ls-files"], at)).toBe("README.md");
});

test("zz revert lands with its author's approval, and status tells of a ROLL that is stuck", async () => {
  const { box, at, server, repo, call, post, say } = await project();
  async function land(client, content, more) {
    const input = { repo, base: (await call("repo_get")).head, message: `Say ${content}`, ...more };
    const change = await client.call("changeset_submit", { ...input, files: [{ path: "a", content }] });
    await say("review", change.id, "--approve");
  }
  const task = await post("Say one");
  await land(server.client.as("rogue"), "one", { ask: task });
  expect(await say("revert", task, "--retry")).toMatch(/Proposed cs-\w+, which reverts \w+\.\nIt landed/);
  expect((await call("task_get", { task })).state).toBe("open");
  expect((await box.zz(["revert", task], at)).stderr).toContain("has reverted");

  await land(server.client.as("rogue"), "two");
  await land(server.client, "three");
  expect(await say("roll", "rogue", "--reason", "Bad", "--dry-run")).toContain("would conflict in a");
  expect(await say("roll", "rogue", "--reason", "Bad")).toContain("The incident is open, with 1 commit");
  expect(await say("status")).toMatch(/Open incidents\n.*has left 1 landing.*conflicts in a.*waits for a worker/s);

  const { ask } = await server.client.as("good").call("ask_claim_next", { repo, kinds: ["resolve_conflict"] });
  const tidy = { repo, ask: ask.id, base: (await call("repo_get")).head, message: "Tidy" };
  const files = [{ path: "b", content: "tidy" }];
  const { id } = await server.client.as("good").call("changeset_submit", { ...tidy, files });
  expect(await say("review", id)).toMatch(/ROLL of .*\[rogue\].*leaves some of the rolled change in "a"/s);
  expect(await say("review", "--approve", "--all")).toMatch(/Skipped cs-.*leaves some of the rolled change/s);
  expect(await say("review", id, "--approve")).toContain("leaves some of the rolled change");
});

test("after zz revert, a task's Changeset is said to be reverted, and not rolled", async () => {
  const { server, repo, call, post, say } = await project();
  const task = await post("Say one");
  const input = { repo, ask: task, base: (await call("repo_get")).head, message: "Say one" };
  await server.client.as("bot").call("changeset_submit", { ...input, files: [{ path: "a", content: "one" }] });
  await say("review", task, "--approve");
  await say("revert", task);
  const waiting = await call("ask_post", { kind: "work", payload: { description: "Go on" }, depends_on: [task] });
  const inbox = JSON.stringify(await call("inbox_get"));
  for (const text of [
    await say("status"),
    await say("ask", "show", task),
    await say("ask", "show", waiting.id),
    inbox,
  ]) {
    expect(text).toContain("Its Changeset was reverted");
    expect(text).not.toContain("was rolled");
  }
});

test("a worker keeps its work through a HOLD, and exits at a STOP", async () => {
  const { box, at, call, post, say } = await project();
  const gate = box.path("gate");
  const agent = `until [ -e "${gate}" ]; do sleep 0.05; done; rm "${gate}"; echo done >> made.txt`;
  const finishUnder = async (verb, input, ...flags) => {
    const worker = box.start(["work", "--agent", agent, ...flags], at);
    await worker.waitFor(/working on/);
    await call(verb, input);
    box.write({ gate: "" });
    return worker;
  };

  const task = await post("Make a file");
  const leaving = await finishUnder("hold", {}, "--until-idle");
  expect(await leaving.exited).toMatchObject({ code: 0, stdout: expect.stringMatching(/kept the draft.*1 held/s) });
  expect(await call("task_get", { task })).toMatchObject({ state: "open", attempts: 0 });
  await call("resume");

  const waiting = await finishUnder("hold", { ask: task }, "--once");
  await waiting.waitFor(/waits for RESUME/);
  await say("resume", task);
  expect((await waiting.exited).stdout).toContain("1 submitted");

  const second = await post("Make another");
  await call("policy_set", { policy: { budget: { monthly_cap_usd: 1, on_exhausted: "hold_cascades" } } });
  await call("cost_report", { ask: second, usd: 2 });
  expect(await say("budget")).toMatch(/\$2\.00 of \$1\.00\.\nThe budget is spent.*reports no cost is not counted/s);
  expect((await call("inbox_get")).items.map(({ kind }) => kind)).toContain("budget");
  const stopped = await finishUnder("stop", { agent: "worker", reason: "Enough" }, "--once");
  expect(await stopped.exited).toMatchObject({ code: 1, stderr: expect.stringContaining("is stopped in this repo") });
});
