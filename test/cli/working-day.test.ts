import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";

/** A hosted checkout. `say` gives a command's output with ids and times made constant. */
async function project() {
  const box = createSandbox();
  const cwd = await box.checkout();
  await box.ok(["init"], { cwd });
  const json = (...args: string[]) => box.json(args, { cwd });
  const say = async (...args: string[]) =>
    (await box.ok(args, { cwd }))
      .replace(/\b(ask|cs)-[0-9a-f]+/g, "$1-ID")
      .replace(/\b[0-9a-f]{10}\b/g, "COMMIT")
      .replace(/\d+[sm] ago/g, "lately");
  async function propose(files: Record<string, string>, ...args: string[]) {
    box.write(files, cwd);
    await box.git(["add", "."], { cwd });
    const submitted = await json("repo", "submit", "--as", "bot", ...args);
    await box.git(["reset", "--hard"], { cwd });
    return submitted;
  }
  return { box, cwd, json, say, propose };
}

test("a task is denied, retried, sent back and landed", async () => {
  const { json, say, propose } = await project();
  await say("lane", "create", "Docs", "--id", "docs", "--scope", "*.md");
  const { id } = await json("repo", "ask", "Greet the world", "--lane", "docs");
  await propose({ "README.md": "# Hello, world\n", "stray.js": "1\n" }, id);
  expect(await say("review")).toMatchInlineSnapshot(`
    "1 change to review.

    cs-ID  in_review
    Author  ada@example.com[bot], lately
    Lane    docs
    Target  main

    Waits for
        approval: it has 0 of 1

    Task ask-ID
        Greet the world

    Message
        Greet the world

    2 files
        modified  README.md
        added     stray.js  (outside the Lane's scope)

    diff --git a/README.md b/README.md
    index fec5601..48228c5 100644
    --- a/README.md
    +++ b/README.md
    @@ -1 +1 @@
    -# Hello
    +# Hello, world

    diff --git a/stray.js b/stray.js
    new file mode 100644
    index 0000000..d00491f
    --- /dev/null
    +++ b/stray.js
    @@ -0,0 +1 @@
    +1

    Approve:    zz review cs-ID --approve
    Revise:     zz review cs-ID --revise TEXT
    Edit:       zz review cs-ID --edit
    Send back:  zz review cs-ID --deny REASON --follow-up
    Deny:       zz review cs-ID --deny REASON

    "
  `);

  expect(await say("review", id, "--deny", "-Race in stray.js")).toContain("zz ask retry ask-ID");
  expect(await say("status")).toMatchInlineSnapshot(`
    "ada@example.com/hello  main at COMMIT
    Tasks: 1 needing attention.

    Needs attention
      ask-ID  Greet the world
        Its Changeset was denied, and nothing follows it up: -Race in stray.js
        Offer it again:  zz ask retry ask-ID
        Drop this task:  zz ask cancel ask-ID
    "
  `);
  expect(await say("ask", "retry", "--all", "--note", "Only the README")).toContain("Offered ask-ID again");
  await propose({ "README.md": "# Hello world\n" }, id);
  expect(await say("review", id, "--deny", "Add a comma", "--follow-up")).toContain("goes back to a worker");
  await propose({ "README.md": "# Hello, world\n" }, id);
  expect(await say("review", "--approve", "--all")).toBe("Approved cs-ID. It landed as COMMIT.\n");
  expect(await say("ask", "show", id)).toMatchInlineSnapshot(`
    "ask-ID  work  completed
    From       ada@example.com, lately
    Lane       docs
    Target     main
    Answer     complete by ada@example.com[bot]  cs-ID
    Task       ask-ID  landed, now at ask-ID
    Attempts   1
    Changeset  cs-ID
    Landed     COMMIT

        Greet the world

    denied by ada@example.com, lately
        -Race in stray.js

    note by ada@example.com, lately
        Only the README

    denied by ada@example.com, lately
        Add a comma
    "
  `);
});

test("a conflict is reported, and resolved by submitting a merge", async () => {
  const { box, cwd, json, say, propose } = await project();
  await propose({ "README.md": "one\n" }, "-m", "One");
  const { id } = await json("repo", "ask", "Say two");
  await box.commit(cwd, { "README.md": "two\n" });
  await say("repo", "submit", id);
  expect(await say("review", "--approve", "--all")).toMatch(/It landed.*\n.*It conflicts/);

  await box.run("git", ["pull", "--no-rebase", "zz", "main"], { cwd });
  expect((await box.zz(["repo", "submit", id], { cwd })).stderr).toContain("unresolved conflicts");
  box.write({ "README.md": "one\ntwo\n" }, cwd);
  await box.git(["add", "."], { cwd });
  await say("repo", "submit", id);
  expect(await say("review", id, "--approve")).toContain("It landed");
  expect((await json("api", "file_read", '{"path": "README.md"}')).content).toBe("one\ntwo\n");
});

test("with automatic merging off, a coordinator lands changes once or as they come", async () => {
  const { box, cwd, say, propose } = await project();
  await say("repo", "policy", "set", "auto_merge.on_approval=false");
  expect(await say("review", (await propose({ a: "1\n" }, "-m", "A")).id, "--approve")).toContain("zz repo merge");
  expect(await say("repo", "merge")).toBe("Landed cs-ID as COMMIT.\nThe merge queue is empty.\n");

  const watcher = box.start(["repo", "merge", "--watch"], { cwd });
  await watcher.waitFor(/Ctrl-C/);
  const { id } = await propose({ b: "1\n" }, "-m", "B");
  await say("review", id, "--approve");
  await watcher.waitFor(new RegExp(`Landed ${id}`));
  expect((await watcher.stop("SIGINT")).code).toBe(0);
});

test("Asks are claimed, logged, released and answered by hand", async () => {
  const { box, cwd, json, say } = await project();
  const first = await json("repo", "ask", "First", "--priority", "-1", "--decompose");
  expect(first).toMatchObject({ priority: -1, payload: { description: "First", decompose: true } });
  const urgent = await json("ask", "post", "work", "Urgent", "--priority", "5");
  expect(await say("repo", "ask", "Last", "--after", first.id.slice(0, 12), urgent.id)).toContain("Blocked: ");
  const { ask, claim } = await json("ask", "claim", "--as", "bot");
  expect(ask.id).toBe(urgent.id);
  expect(await say("ask", "list")).toMatchInlineSnapshot(`
    "ID              KIND  STATE    LANE   SUBJECT
    ask-ID  work  ready    _repo  First
    ask-ID  work  claimed  _repo  Urgent (ada@example.com[bot])
    ask-ID  work  blocked  _repo  Last
    "
  `);
  expect(await say("ask", "list", "--limit", "2")).toContain("There are more");

  const follower = box.start(["ask", "log", ask.id, "--follow"], { cwd });
  for (const text of ["\x1b[32mhal", "f\x1b[0m\nrest"])
    await json("--as", "bot", "api", "ask_log_append", JSON.stringify({ ask: ask.id, claim: claim.id, text }));
  await follower.waitFor(/\nhalf\n/);
  expect(await say("ask", "release", ask.id)).toBe("Released ask-ID, which is now ready.\n");
  await say("ask", "answer", ask.id, "complete", "--reason", "Done elsewhere");
  expect(await follower.exited).toMatchObject({ code: 0, stdout: await box.ok(["ask", "log", ask.id], { cwd }) });
});

test("escape sequences in anyone's text don't reach the terminal", async () => {
  const { json, say, propose } = await project();
  const sly = "a\x1b]0;title\x07\x9b2J\rb\u202e";
  const { id } = await json("repo", "ask", sly);
  await propose({ [`${sly}.txt`]: `${sly}\n` }, id);
  for (const args of [["ask", "list"], ["ask", "show", id], ["review"], ["lane", "history"], ["api", "ask_list"]]) {
    const shown = await say(...args);
    expect(shown).toContain("]0;title");
    expect(shown).not.toMatch(/(?!\n|\t)[\p{Cc}\u202e]/u);
  }
  expect((await json("ask", "show", id)).payload.description).toBe(sly);
});

test("the Policy is set by key or from a file, and a fault is refused with its line", async () => {
  const { box, cwd, json, say } = await project();
  await say("repo", "policy", "set", "review.max_attempts=5", "checks=[{name: test, run: npm test}]");
  const shown = await box.ok(["repo", "policy"], { cwd });
  box.write({ "good.yaml": `\ufeff${shown.replace("setup: null", "setup: npm ci").replaceAll("\n", "\r\n")}` });
  const policy = await json("repo", "policy", "--file", box.path("good.yaml"));
  expect(policy).toMatchObject({ setup: "npm ci", review: { max_attempts: 5 }, checks: [{ run: "npm test" }] });

  for (const [input, fault] of [
    ["setup: x\nreview:\n  max_atempts: 2\n", /line 3: .*max_attempts/],
    ["checks:\n  - name: a\n    run: a\n  - name: b\n", /line 4: checks\[1\] must have either run or status/],
    ["checks: [test]\n", /checks\[0\] must be an object, whose fields are name, run, timeout_seconds/],
    ["setup: x\nsetup: y\n", /line 2: /],
  ] as const) {
    const refused = await box.zz(["repo", "policy", "set", "--file", "-"], { cwd, input });
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(fault) });
  }
  const clash = await box.zz(["repo", "policy", "set", "review=1", "review.max_attempts=2"], { cwd });
  expect(clash).toMatchObject({ code: 1, stderr: expect.stringContaining("review must be an object") });
  expect(await json("repo", "policy")).toEqual(policy);
  for (const text of ["true", "[ -f a ] || echo a: b # c", "null"])
    expect((await json("repo", "policy", "set", `setup=${text}`)).setup).toBe(text === "null" ? null : text);
});

test("Lanes and grants are changed without typing a bracket", async () => {
  const { json, say } = await project();
  expect(await say("repo", "grant", "reviewer", "maintainer")).toContain("ada@example.com[reviewer] now has");
  await say("lane", "create", "Search", "--id", "search");
  const lane = await json("lane", "edit", "search", "--maintainers", "reviewer", "--scope", "src/**");
  expect(lane).toMatchObject({ maintainers: ["ada@example.com[reviewer]"], scope: ["src/**"] });
  await say("lane", "close", "search");
  expect(await say("lane", "list")).toMatch(/search +closed/);
  await say("repo", "revoke", "reviewer");
  expect(await say("repo", "show")).not.toContain("reviewer");
});
