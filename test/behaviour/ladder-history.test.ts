import { expect, test } from "vitest";
import { inBucket } from "../support/database.ts";
import { createWorld, eventually, lines, REPO, refused } from "../support/world.ts";

const NOTES = "refs/notes/zz/ladder/changeset";
const read = (who, path, kind?) => who.call("ladder_read", { path, kind });

async function build(who) {
  const written = {};
  for (;;) {
    const step = await who.call("ladder_build");
    if (!step.progress) return written;
    if (step.written > 0) written[step.progress.stage] = (written[step.progress.stage] ?? 0) + step.written;
  }
}

async function notesOf({ inspect }) {
  const git = await inspect();
  async function noteOn(commit) {
    await git("fetch", "--quiet", "origin", "+refs/notes/*:refs/notes/*");
    return git("notes", "--ref=zz/ladder/changeset", "show", commit).catch(() => "null");
  }
  return { git, noteOn, rungOn: (commit) => noteOn(commit).then(JSON.parse) };
}

/** A repo whose first push is a history of three commits, by three authors, with two tags. */
async function imported() {
  const world = await createWorld({ files: null });
  const { sandbox, ada } = world;
  const cwd = await sandbox.checkout("old", { "a.txt": lines(5) });
  const git = (...args) => sandbox.git(args, { cwd });
  const manifest = { name: "app", version: "1.0.0", dependencies: { left: "^1" }, devDependencies: { right: "2" } };
  for (const [author, files] of [
    ["dependabot[bot]", { "package.json": JSON.stringify(manifest) }],
    ["app/agent", { "agent/go.mod": "module app/agent\n" }],
  ]) {
    sandbox.write(files, cwd);
    await git("add", "--all");
    await git("commit", "--message", `By ${author}`, `--author=${author} <bot@example.com>`);
  }
  await git("tag", "light", "HEAD~");
  await git("tag", "--message", "The first\n\nWith notes.", "v1/final");
  await git("push", "--tags", ada.gitUrl(), "HEAD:refs/heads/main");
  return { ...world, git, commits: (await git("rev-list", "--reverse", "HEAD")).split("\n") };
}

test("stock git reads a landing's rung, with its files, lines, Changeset and task", async () => {
  const world = await createWorld({ files: { "a.txt": lines(30), link: "x\n", "old.txt": lines(9) } });
  const { ada, land } = world;
  const task = await ada.post("Spell some numbers");
  const odd = 'é "q"\t#.txt';
  const files = {
    "a.txt": lines(30, { 10: "ten", 11: "eleven" }),
    "new.txt": lines(9),
    "old.txt": null,
    [odd]: "++ x\n",
  };
  const changeset = await ada.submit(
    { ...files, link: { content: "a.txt", mode: "120000" } },
    { ask: task, message: "Spell" },
  );
  const { head } = await land(changeset);
  const { rungOn } = await notesOf(world);
  await eventually(() => rungOn(head)).toMatchObject({
    path: head,
    kind: "changeset",
    sources: [{ ref: head, title: "Spell" }, { ref: changeset.id }, { ref: task, title: "Spell some numbers" }],
    children: [
      {
        path: `${head}/a.txt`,
        added: 2,
        removed: 2,
        children: [{ path: `${head}/a.txt#L10-L11`, kind: "linechange" }],
      },
      { path: `${head}/link`, added: 1, removed: 1 },
      { summary: "Renames old.txt to new.txt.", children: [] },
      { path: `${head}/${odd}`, kind: "filechange", children: [{ summary: "Adds 1 line: ++ x" }] },
    ],
  });
  expect((await read(ada, `${head}/a.txt#L10-L11`)).summary).toMatch(/^Replaces 2 lines with 2.*: ten$/);
});

test("20 landings write rungs while a maintainer pushes notes, and every commit has the right note", async () => {
  const world = await createWorld();
  const { ada, land } = world;
  await read(ada, "_repo");
  const { git, noteOn } = await notesOf(world);
  const own = new Map();
  async function annotate() {
    for (let round = 0; round < 4; ) {
      await git("fetch", "--quiet", "origin", `+${NOTES}:${NOTES}`, "main");
      const commit = await git("rev-parse", "origin/main");
      await git("notes", `--ref=${NOTES}`, "add", "--force", "--message", `Mine ${round}`, commit);
      if ((await ada.push(git.cwd, NOTES)).code === 0) own.set(commit, `Mine ${round++}`);
    }
  }
  const landed = new Map();
  async function landAll() {
    for (let index = 0; index < 20; index++) {
      const changeset = await ada.submit({ [`${index}.txt`]: "x\n" });
      const { head } = await land(changeset);
      landed.set(head, expect.stringMatching(new RegExp(`"${changeset.id}".*"${head}/${index}.txt"`)));
      if (index % 2) await read(ada, "_repo");
    }
  }
  await Promise.all([annotate(), landAll()]);
  await git("pull", "--quiet");
  for (const [commit, note] of new Map([...landed, ...own])) expect(await noteOn(commit)).toEqual(note);
});

test.skipIf(inBucket)("a restart catches up with what landed while nothing followed", async () => {
  const world = await createWorld({ files: null });
  const { sandbox, ada } = world;
  const cwd = await sandbox.checkout("old", { a: "a\n" });
  await sandbox.commit(cwd, { b: "b\n" });
  await ada.push(cwd, "HEAD:refs/heads/main");
  await sandbox.commit(cwd, { c: "c\n" });
  await sandbox.commit(cwd, { d: "d\n" });
  await ada.push(cwd, "HEAD:refs/heads/main");
  await world.stop();
  const bare = (...args) => sandbox.git(["--git-dir", `${sandbox.home}/repos/${REPO}`, ...args]);
  const noted = async () => (await bare("notes", `--ref=${NOTES}`, "list")).replace(/^\w+ /gm, "").split("\n");
  await world.start();
  await eventually(noted).toEqual((await bare("rev-list", "--max-count=3", "main")).split("\n").sort());
});

test("a huge commit gets a partial rung, and those around it whole ones", async () => {
  const { ada, sandbox, seed } = await createWorld();
  const text = `${"x".repeat(999)}\n`.repeat(900);
  await sandbox.commit(seed, { before: "1\n" });
  await sandbox.commit(seed, Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`big${index}`, text])));
  await sandbox.commit(seed, { after: "1\n" });
  await ada.push(seed, "HEAD:refs/heads/main");
  const commits = (await sandbox.git(["rev-list", "--max-count=3", "HEAD"], { cwd: seed })).split("\n");
  const rungs = await Promise.all(commits.map((commit) => read(ada, commit)));
  expect(rungs.map(({ partial, children }) => [partial, children.length])).toEqual([
    [undefined, 1],
    [true, 12],
    [undefined, 1],
  ]);
});

test("a build describes an existing history, goes on after a restart, and then adds only what is new", async () => {
  const world = await imported();
  const { commits, git } = world;
  await refused(read(world.ada, commits[0]), 404, "rung_not_found");
  await read(world.ada, "_repo");
  expect(await world.ada.call("ladder_build")).toEqual({
    written: 2,
    progress: { stage: "commits", done: 3, total: 3 },
  });
  await world.stop();
  const ada = world.member(world.ada, (await world.start()).url);
  expect(await build(ada)).toEqual({ releases: 2, packages: 4, contributors: 3 });

  expect((await read(ada, `${commits[0]}/a.txt`)).summary).toBe("Adds a.txt (+5 -0).");
  expect(await read(ada, "v1/final")).toMatchObject({
    summary: expect.stringContaining("With notes."),
    sources: [{ kind: "tag" }, { ref: commits[2] }],
  });
  expect((await read(ada, "light")).sources[1].ref).toBe(commits[1]);
  expect((await read(ada, "app/dependencies")).summary).toBe("It needs left ^1.\nFor development, it needs right 2.");
  expect((await read(ada, "app/agent")).ecosystem).toBe("go");
  expect((await read(ada, "app/agent", "contributor")).sources).toMatchObject([{ ref: commits[2] }]);
  expect(await build(ada)).toEqual({});

  await ada.call("ladder_edit", { path: "dependabot[bot]", summary: "A bot" });
  await git("commit", "--allow-empty", "--message", "Again", "--author=dependabot[bot] <bot@example.com>");
  await git("tag", "v2");
  await git("push", "--tags", ada.gitUrl(), "HEAD:refs/heads/main");
  expect(await build(ada)).toEqual({ releases: 1, contributors: 1 });
  expect(await read(ada, "dependabot[bot]")).toMatchObject({ summary: "A bot", commits: 2 });
});

test("gh's exports become threads, and a later one with fewer fields loses nothing", async () => {
  const { ada, sandbox, url } = await createWorld();
  const comments = [{ id: "IC_1", author: { login: "app/agent" }, body: "Seen on wombats too" }];
  const issue = { number: 7, title: "Crash", body: "It\r\n\r\nfails", state: "OPEN", author: null, comments };
  const run = (items) => {
    sandbox.write({ "issues.json": Buffer.from(`\ufeff${JSON.stringify(items)}\r\n`, "utf16le") });
    return sandbox.json(["ladder", "build", "-R", REPO, "--issues", "issues.json"], {
      env: { ZZ_URL: url, ZZ_TOKEN: ada.token },
    });
  };
  expect((await run([issue])).written.threads).toBe(1);
  expect((await run([issue])).written.threads).toBe(0);
  await run([{ number: 7, state: "CLOSED" }]);
  expect(await read(ada, "issues/7")).toMatchObject({ kind: "ask", summary: "Crash\n\nIt\n\nfails", state: "closed" });
  expect(await read(ada, "issues/7#IC_1")).toMatchObject({ kind: "answer", sources: [{ author: "app/agent" }] });
  expect(JSON.stringify(await ada.call("ladder_search", { query: "wombats" }))).toContain("issues/7");
});

test("why gives the task, review and Decision behind a line, and invents none for older code", async () => {
  const { ada, land, commits, sandbox, url } = await imported();
  const task = await ada.post("Spell two");
  const changeset = await ada.submit({ "a.txt": lines(5, { 2: "two" }) }, { ask: task });
  const { head } = await land(changeset);
  const why = (path, line?) => ada.call("ladder_why", { path, line });
  expect(await why("a.txt", 2)).toMatchObject({
    line: { text: "two" },
    changes: [
      {
        commit: head,
        task: { id: task },
        changeset: { id: changeset.id, reviews: [{ verdict: "approve" }] },
        decision: { merged_via: "review" },
      },
    ],
  });
  expect((await why("a.txt", 1)).changes).toMatchObject([{ commit: commits[0], decision: null, task: null }]);
  expect((await why("a.txt")).changes.map(({ commit }) => commit)).toEqual([head, commits[0]]);
  expect((await why(".")).changes).toHaveLength(4);
  await refused(why("a.txt", 6), 400, "no_such_line");
  await refused(why("nope"), 404, "file_not_found");
  const shown = await sandbox.ok(["ladder", "why", "a.txt:2", "-R", REPO], {
    env: { ZZ_URL: url, ZZ_TOKEN: ada.token },
  });
  expect(shown).toMatch(/Task +\S+ +Spell two.*Review +approved by ada.*Decision +review/s);
});
