import { expect, test } from "vitest";
import { createWorld, eventually, lines, REPO, refused } from "../support/world.ts";

test("task_list finds by words, id, worker and what blocks, and follows an edit", async () => {
  const world = await createWorld();
  const { ada } = world;
  const [bot, bob] = [await world.agent(ada, "bot"), await world.account("bob", "contributor")];
  const menu = await ada.post("Fix the menu\n\nIn the ÉCOLE, 100% of it");
  const snake = await ada.post("Rename a_b!", { depends_on: [menu] });
  const other = await ada.post("Rename axb, 100 times");
  await bot.submit({ a: "a\n" }, { ask: menu });
  await bob.claim(other);
  const found = async (input) => (await ada.call("task_list", input)).items.map(({ id }) => id);
  for (const [input, ids] of [
    [{ query: ' "ecole  MENU" ' }, [menu]],
    [{ query: "100%" }, [menu]],
    [{ query: "a_b!" }, [snake]],
    [{ query: "rename", newest_first: true }, [other, snake]],
    [{ query: "open" }, []],
    [{ query: "\0" }, []],
    [{ query: snake.slice(0, 12) }, [snake]],
    [{ blocked: true }, [snake]],
    [{ blocked: true, state: "landed" }, []],
    [{ agent: "bot" }, [menu]],
    [{ agent: ada.username }, [menu]],
    [{ agent: bob.username, query: "rename", lane: "_repo", target: "main" }, [other]],
  ])
    expect(await found(input), JSON.stringify(input)).toEqual(ids);
  const { next_cursor: cursor } = await ada.call("task_list", { query: "rename", limit: 1 });
  expect(await found({ query: "rename", cursor })).toEqual([other]);
  await ada.call("ask_edit", { ask: snake, description: "Something else" });
  expect([await found({ query: "a_b" }), await found({ query: "else" })]).toEqual([[], [snake]]);
});

test("a search of every repo leaves out those that the caller can't read, and one of a repo finds text that has no words", async () => {
  const world = await createWorld({ files: { "a.js": `${lines(9)}if (!!~x) needle();\n` } });
  const { ada } = world;
  const bob = await world.account("bob");
  await ada.post("Find the needle");
  await ada.call("ladder_reindex");
  const everywhere = async ({ client }) => [
    ...(await client.call("work_search", { query: "needle" })).tasks,
    ...(await client.call("code_search", { query: "needle" })).items,
  ];
  // On Cloudflare, the index of every repo follows a repo's own by a moment.
  await eventually(() => everywhere(ada)).toMatchObject([
    { repo: REPO, title: "Find the needle" },
    { path: "a.js", lines: [10, 10] },
  ]);
  expect(await everywhere(bob)).toEqual([]);
  expect((await ada.call("code_search", { query: "(!!~" })).items).toMatchObject([{ lines: [10, 10], exact: true }]);
});

test("a name means a branch before a tag, and a full id always its commit", async () => {
  const world = await createWorld();
  const { ada, sandbox, seed: cwd } = world;
  const first = await world.head();
  await sandbox.git(["tag", "--annotate", "--message", "A tag", "same"], { cwd });
  await sandbox.commit(cwd, { b: "b\n" });
  const second = await sandbox.git(["rev-parse", "HEAD"], { cwd });
  for (const refspec of ["refs/tags/same", "HEAD:refs/heads/same", "HEAD:refs/heads/deep/er"])
    await ada.push(cwd, refspec);
  const commitOf = async (ref) => (await ada.call("ref_get", { ref })).commit;
  expect(await Promise.all(["same", "tags/same", first, second.slice(0, 8)].map(commitOf))).toEqual([
    second,
    first,
    first,
    second,
  ]);
  await refused(commitOf("deep"), 404, "ref_not_found");
  await refused(commitOf("main^"), 400, "invalid_input");
  expect(await ada.call("ref_compare", { base: "main", head: "same" })).toMatchObject({
    merge_base: first,
    ahead: 1,
    behind: 0,
  });
});

test("a Lane's line is credited to its part, though other work has moved it, and a path to every part that changed it", async () => {
  const world = await createWorld({ files: { a: lines(40) } });
  const { ada } = world;
  await ada.call("lane_create", { id: "big", name: "Big", objective: "", review_gate: "end_of_lane" });
  const tasks = [await ada.post("Twenty", { lane: "big" }), await ada.post("Thirty", { lane: "big" })];
  for (const [at, line] of [20, 30].entries())
    await ada.submit({ a: lines(40, { [line]: "ours" }) }, { ask: tasks[at] });
  await world.drain();
  const [whole] = (await ada.call("changeset_list", { state: "in_review" })).items;
  await world.land(await ada.submit({ a: `${"above\n".repeat(10)}${lines(40)}` }), whole);
  const why = async (line) => (await ada.call("ladder_why", { path: "a", line })).changes[0];
  expect(await why(30)).toMatchObject({
    changeset: { id: whole.id },
    task: { id: tasks[0] },
    parts: [{ task: tasks[0] }],
  });
  expect((await why(40)).task.id).toBe(tasks[1]);
  expect((await why()).parts.map(({ task }) => task)).toEqual(tasks);
});

test("a thread follows its file's new name, and outlasts the file", async () => {
  const { ada } = await createWorld();
  const task = await ada.post("Add two");
  const first = await ada.submit({ old: lines(20), gone: "x\n" }, { ask: task });
  const comments = [
    { path: "old", line: 7, text: "Rename it" },
    { path: "gone", line: 1, text: "Drop it" },
  ];
  await ada.call("changeset_revise", { changeset: first.id, text: "Two things", comments });
  const { id } = await ada.submit({ new: lines(20) }, { ask: (await ada.task(task)).ask });
  expect((await ada.call("changeset_threads", { changeset: id })).threads).toMatchObject([
    { path: "new", line: 7, comments: [{ text: "Rename it", changeset: first.id }] },
    { path: "gone", line: null, comments: [{ was: "x" }] },
  ]);
});

test("a repo with code keeps its default branch", async () => {
  const { ada } = await createWorld();
  await refused(ada.call("repo_update", { default_branch: "master" }), 409, "repo_has_code");
  expect((await ada.call("repo_get")).default_branch).toBe("main");
});
