import { describe, expect, test } from "vitest";
import { ADA, createSandbox } from "../support/cli.ts";
import { system, useDisk } from "../support/confinement.ts";
import { type Script, startProvider } from "../support/provider.ts";
import { hasTmux, openTerminal } from "../support/terminal.ts";
import { createProject, eventually, REPO } from "../worker/project.ts";

const WORKER = `${ADA}[worker]`;
const write = (path, content) => ["write_file", { path, content }];
const finish = (result) => ["finish", result];

/** Each reply costs $0.02. */
async function assist(project, script: Script, args: string[] = [], { local = false } = {}) {
  const provider = await startProvider("anthropic", script);
  const words = ["work", "-R", REPO, "--assist", "--model", provider.model, "--price", "10,100", ...args];
  const env = { ...provider.env, ...(local ? {} : project.server().env) };
  return { provider, terminal: await openTerminal(project.sandbox, words, { env }) };
}

test.each([
  [["--model", "anthropic/x"], "--assist needs a terminal"],
  [[], "--assist needs a model"],
  [["--model", "anthropic/x", "--parallel", "2"], "cannot be used with"],
])("--assist with %j and no terminal is refused", async (args, message) => {
  const { code, stderr } = await createSandbox().zz(["work", "--assist", ...args]);
  expect(stderr).toContain(message);
  expect(code).toBe(2);
});

describe.skipIf(!hasTmux)("in a terminal", () => {
  test("a person picks a task, steers it past a failing check, and lands it", async () => {
    const checks = [{ name: "polite", run: "grep -q please hello.txt || { echo Say please; exit 1; }" }];
    const project = await createProject({ policy: { checks, auto_merge: { on_approval: false } }, files: {} });
    await project.post("Something else");
    const id = await project.post("Add a greeting");
    const { terminal, provider } = await assist(
      project,
      [
        { text: "I will \x1b]2;owned\x07write it.", calls: [write("hello.txt", "hello\n")] },
        { calls: [finish({ message: "Greet" })] },
        { calls: [write("hello.txt", "hello, world\n"), finish({ message: "Greet the world" })] },
        { calls: [write("hello.txt", "hello, world, please\n"), finish({ message: "Greet politely" })] },
      ],
      [],
      { local: true },
    );
    await terminal.shows(/❯ +task .*Something else[\s\S]*Pick one/);
    await terminal.press("Down");
    await terminal.shows(/❯ +task .*Add a greeting/);
    await terminal.press("Enter");
    expect(await terminal.shows(/\+hello\n[\s\S]*Your turn/)).toMatch(/\$0\.04\n[\s\S]*I will \\x1b\]2;owned/);
    expect(await project.task(id)).toMatchObject({ holder: WORKER, changeset: null });

    await terminal.paste("Greet the world.\nAll of it.");
    await terminal.shows(/> Greet the world\.\n {2}All of it\.\nYour turn/);
    await terminal.press("Enter");
    await terminal.shows(/\+hello, world\n[\s\S]*Your turn/);
    expect(provider.requests[2].said).toContain("Greet the world.\\nAll of it.");

    await terminal.enter("/submit");
    await terminal.shows(/Say please[\s\S]*The check polite exited with code 1[\s\S]*Your turn/);
    expect((await project.task(id)).changeset).toBeNull();
    await terminal.press("Enter");
    await terminal.shows(/\+hello, world, please\n[\s\S]*Your turn/);
    expect(provider.requests[3].said).toContain("Say please");

    await project.call("hold", { lane: "_repo", reason: "Freeze" });
    await terminal.shows("1 HOLD");
    await terminal.enter("/submit");
    await terminal.shows("waits for RESUME");
    await project.call("resume", { lane: "_repo" });
    await terminal.shows(/^[^\n]*\n─[\s\S]*To review it yourself/);
    await terminal.enter("/approve");
    await terminal.shows("Approved cs-");
    expect((await project.changeset(id)).state).toBe("approved");
    await terminal.enter("/merge");
    await terminal.shows(/Landed cs-/);

    expect(await project.read("hello.txt")).toBe("hello, world, please\n");
    expect(await project.task(id)).toMatchObject({ state: "landed", cost: { usd: 0.08, unknown_runs: 0 } });
    expect(await project.changeset(id)).toMatchObject({
      author: WORKER,
      message: expect.stringMatching(/^Greet politely/),
      reviews: [{ agent: ADA, verdict: "approve" }],
    });
    await terminal.enter("/quit");
    expect(await terminal.ends()).toContain("Cost: $0.08.");
  });

  test("esc keeps the claim past its lease, and /release and Ctrl-C give it up and keep the draft", async () => {
    const project = await createProject();
    const id = await project.post("Write two files");
    const { terminal, provider } = await assist(
      project,
      [{ calls: [write("one.txt", "one\n")] }, { text: "Thinking it over", cut: "hang" }],
      ["--ask", id, "--lease", "4"],
    );
    await terminal.shows(/Thinking it over[\s\S]*esc pauses/);
    await terminal.press("Escape");
    await terminal.shows(/Paused, and the claim is kept[\s\S]*Your turn/);
    const claim = async () => (await project.call("ask_get", { ask: id })).claim;
    const first = await claim();
    await eventually(() => Date.now()).toBeGreaterThan(Date.parse(first.expires_at));
    expect((await claim()).id).toBe(first.id);
    expect(provider.requests).toHaveLength(2);

    await terminal.enter("/submit");
    await terminal.shows(/\+one\n\n1 file changed, in 7 lines[\s\S]*\/submit again/);
    await terminal.enter("/aprove");
    await terminal.shows(/no command \/aprove[\s\S]*> \/aprove\n/);
    await terminal.press("C-u");
    await terminal.enter("/release");
    await terminal.shows(/kept the draft[\s\S]*released[\s\S]*❯ +task[\s\S]*Pick one/);
    expect(await project.task(id)).toMatchObject({ state: "open", holder: null, attempts: 0, changeset: null });
    expect(await project.read("one.txt", { changeset: (await project.task(id)).draft })).toBe("one\n");

    provider.script.push(
      { text: "Starting again", cut: "hang" },
      { calls: [write("two.txt", "two\n")] },
      { text: "Nearly there", cut: "hang" },
    );
    await terminal.press("Enter");
    await terminal.shows("Starting again");
    await terminal.enter("Only two.txt is left");
    await terminal.shows("Nearly there");
    expect(provider.requests[3].said).toContain("Only two.txt is left");
    await terminal.press("C-c");
    expect(await terminal.ends()).toContain("released");
    const { holder, draft: changeset } = await project.task(id);
    expect(holder).toBeNull();
    expect((await project.call("changeset_get", { changeset })).write_set).toEqual(["one.txt", "two.txt"]);
  });

  test("in a review the model only advises, a failing provider loses nothing, and a hang-up releases", async () => {
    const project = await createProject();
    const id = await project.post("Add a");
    const files = [{ path: "a.txt", content: "a\n" }];
    const { head: base } = await project.call("repo_get");
    await project.call("ask_claim", { ask: id });
    const { review_ask } = await project.call("changeset_submit", { ask: id, base, message: "Add a", files });
    const { terminal, provider } = await assist(
      project,
      [
        { error: { status: 400, message: "Not today" } },
        { calls: [finish({ verdict: "approve", reason: "It is fine." })] },
      ],
      ["--ask", review_ask],
    );
    await terminal.shows(/\+a\n[\s\S]*refused a request[\s\S]*Your turn/);
    await terminal.press("Enter");
    await terminal.shows(/The model advises: approve\. It is fine\.[\s\S]*Your turn/);
    expect(await project.call("ask_get", { ask: review_ask })).toMatchObject({ answer: null, claim: { holder: ADA } });

    await terminal.enter("/help");
    await terminal.shows(/\/deny REASON[\s\S]*Pause the model/);
    await terminal.press("PageUp", "PageUp", "PageUp");
    await terminal.shows(/Claimed [\s\S]*There is more below/);
    await terminal.resize(120, 40);
    await terminal.enter("/deny It needs a test");
    await terminal.shows(/Denied cs-[\s\S]*❯ +task[\s\S]*Pick one/);
    expect((await project.changeset(id)).reviews).toMatchObject([
      { agent: ADA, verdict: "deny", reason: "It needs a test" },
    ]);

    provider.script.push({ text: "On it", cut: "hang" });
    await terminal.press("Enter");
    await terminal.shows("On it");
    await terminal.close();
    // Well within the lease, whose end would release it too.
    await expect.poll(async () => (await project.task(id)).holder, { timeout: 30_000 }).toBeNull();
  });

  test.skipIf(!system)("--sandbox confines every turn, --max-usd ends them, and a cancel is told", async () => {
    useDisk();
    const project = await createProject();
    const id = await project.post("Look around");
    project.sandbox.write({ "home/private.txt": "a private note" });
    const peek = ["run_command", { command: `cat ${project.sandbox.path("home/private.txt")}; cat log.txt` }];
    const { terminal, provider } = await assist(
      project,
      [{ text: "Where shall I look?" }, { calls: [peek] }],
      ["--ask", id, "--sandbox", "--max-usd", "0.04"],
    );
    await terminal.shows(/Where shall I look\?[\s\S]*Your turn/);
    await terminal.enter("At home");
    const screen = await terminal.shows(/ start\n[\s\S]*The limit on cost is reached[\s\S]*Your turn/);
    expect(screen).not.toContain("a private note");
    expect(provider.requests).toHaveLength(2);

    await terminal.enter("/submit");
    await terminal.shows("there is nothing to submit");
    await project.call("ask_cancel", { ask: id });
    await terminal.shows(/stopped: [\s\S]*Waiting for work/);
  });
});
