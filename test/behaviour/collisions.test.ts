import { describe, expect, test } from "vitest";
import { createWorld, eventually, lines, refused } from "../support/world.ts";

async function busy(options = {}) {
  const world = await createWorld({ files: { "LOG.md": "# Log\n", "a.txt": lines(30) }, ...options });
  const { ada } = world;
  const bot = await world.agent(ada, "bot", "contributor");
  const post = (paths, more = {}) => ada.post("Work", { payload: { description: "Work", paths }, ...more });
  const next = (more = {}) => bot.call("ask_claim_next", { kinds: ["work", "resolve_conflict"], ...more });
  /** Adds a line to the log, starting where the claim says. */
  async function append({ ask, claim }) {
    const { commit: base, content } = await bot.call("file_read", { path: "LOG.md", commit: claim.on?.head });
    return bot.submit({ "LOG.md": `${content}${ask.task}\n` }, { ask: ask.id, base });
  }
  return { ...world, bot, post, next, append };
}

describe("tasks that name one file", () => {
  test("wait for each other, while unrelated work behind any number of them is offered", async () => {
    const { ada, post, next } = await busy();
    const tasks = Array.from({ length: 400 }, (_, key) => ({
      key: String(key),
      description: `Line ${key}`,
      paths: ["LOG.md"],
    }));
    const { added } = await ada.call("ask_import", { tasks });
    const unrelated = await post(["a.txt"]);
    expect([(await next()).ask.id, (await next()).ask.id]).toEqual([added[0].id, unrelated]);
    expect(await next()).toMatchObject({
      ask: null,
      reason: `${added[1].id} is ready, but would conflict with ${added[0].id} in "LOG.md".`,
    });
    expect((await ada.claim(added[2].id)).claim.on).toBeUndefined();
  });

  test("are stacked five deep, and all land with one run and one review each", async () => {
    const { ada, post, next, append, land, read } = await busy();
    const tasks = [];
    for (let count = 0; count < 6; count++) tasks.push(await post(["LOG.md"]));
    const changes = [];
    for (let claimed = await next(); claimed.ask; claimed = await next()) changes.push(await append(claimed));
    expect((await ada.changeset(changes.at(-1))).stack).toHaveLength(5);
    await land(changes[0]);
    await land(...changes.slice(1), await append(await next()));
    expect(await read("LOG.md")).toBe(`# Log\n${tasks.join("\n")}\n`);
  });

  test("go after unrelated work of the same priority, where they would be stacked", async () => {
    const { post, next, append } = await busy();
    const [, stacked, unrelated] = [await post(["LOG.md"]), await post(["LOG.md"]), await post(["a.txt"])];
    await post(["b.txt"], { priority: -1 });
    await append(await next());
    expect([(await next()).ask.id, (await next()).ask.id]).toEqual([unrelated, stacked]);
  });

  test("both land when one resolves its conflict on top of another, which then conflicts too", async () => {
    const { ada, bot, post, next, append, land, read } = await busy();
    const [upper, lower] = [await post(["LOG.md"]), await post(["LOG.md"])];
    const { head: base } = await ada.call("repo_get");
    await land(await ada.submit({ "LOG.md": "# Log\nfirst\n" }));
    await bot.submit({ "LOG.md": "# Log\nupper\n" }, { ask: upper, base });
    const below = await bot.submit({ "LOG.md": "# Log\nfirst\nlower\n" }, { ask: lower });
    const resolving = await next();
    expect(resolving).toMatchObject({ ask: { kind: "resolve_conflict" }, claim: { on: { changeset: below.id } } });
    await append(resolving);
    await ada.claim(below.review_ask);
    await land(await ada.submit({ "LOG.md": "# Log\nfirst\nsecond\n" }));
    await land(below);

    const freed = await next();
    expect(freed.ask).toMatchObject({ kind: "resolve_conflict", task: lower });
    await land(await append(freed));
    await land(await append(await next()));
    expect(await read("LOG.md")).toBe(`# Log\nfirst\nsecond\n${lower}\n${upper}\n`);
  });

  test("are detached from a change that is denied", async () => {
    const { ada, bot, post, next, land, read } = await busy();
    const [lower, upper] = [await post(["a.txt"]), await post(["a.txt"])];
    const denied = await bot.submit({ "a.txt": lines(30, { 2: "lower" }) }, { ask: lower });
    const { claim } = await next();
    const stacked = await bot.submit(
      { "a.txt": lines(30, { 2: "lower", 20: "upper" }) },
      { ask: upper, base: claim.on.head },
    );
    await land(stacked);
    await ada.deny(denied);
    await land();
    expect(await read("a.txt")).toBe(lines(30, { 20: "upper" }));
    expect((await ada.task(upper)).state).toBe("landed");
  });

  test("wake a waiting worker once the file is free", async () => {
    const { bot, post, next } = await busy();
    const [first, second] = [await post(["LOG.md"]), await post(["LOG.md"])];
    await bot.claim(first);
    const waiting = next({ wait_seconds: 60, except: [first] });
    await bot.call("ask_release", { ask: first });
    expect((await waiting).ask.id).toBe(second);
  });

  test("don't wait for a viewer, for held work or for a claim that looks abandoned", async () => {
    const world = await busy();
    const { ada, post, next, append } = world;
    await ada.call("lane_create", { id: "side", name: "Side", objective: "" });
    await post(["LOG.md"], { lane: "side" });
    await append(await next());
    await ada.call("hold", { lane: "side" });
    await (await world.account("vic", "viewer")).claim(await post(["LOG.md"]));
    const [first, second] = [await post(["LOG.md"]), await post(["LOG.md"])];
    expect(await next()).toMatchObject({
      ask: { id: first },
      claim: expect.not.objectContaining({ on: expect.anything() }),
    });
    expect((await next()).ask).toBeNull();
    world.advance(3_601);
    expect((await next()).ask.id).toBe(second);
  });

  test("a task that needs two files is not starved by a stream of tasks on each", async () => {
    const { bot, post, next } = await busy();
    const [one, both, two, three] = [
      await post(["LOG.md"]),
      await post(["LOG.md", "a.txt"]),
      await post(["a.txt"]),
      await post(["LOG.md"]),
    ];
    const finish = (ask) => bot.answer(ask, "complete");
    expect([(await next()).ask.id, (await next()).ask.id]).toEqual([one, two]);
    await finish(one);
    expect((await next()).reason).toContain(both);
    await finish(two);
    expect((await next()).ask.id).toBe(both);
    await finish(both);
    expect((await next()).ask.id).toBe(three);
  });
});

test("tasks that only share a folder give way to others, but never leave a worker idle", async () => {
  const { post, next } = await busy();
  const [first, second, other] = [await post(["src/"]), await post(["src/**"]), await post(["docs/"])];
  expect([(await next()).ask.id, (await next()).ask.id, (await next()).ask.id]).toEqual([first, other, second]);
});

test("with no paths, a task that the Ladder expects in a file that is being changed goes after the next", async () => {
  const files = {
    "invoice.js": "/** Rounds an invoice's total. */\nexport function roundInvoice() {}\n",
    "avatar.js": "/** Crops an avatar. */\nexport function cropAvatar() {}\n",
  };
  const { ada, bot, next, advance } = await busy({ files });
  await ada.call("ladder_search", { query: "invoice" });
  const tasks = [];
  for (const words of ["Round invoice up", "Round invoice twice", "Crop avatar"]) tasks.push(await ada.post(words));
  expect((await next()).ask.id).toBe(tasks[0]);
  // The guesses are made in the background.
  await eventually(async () => {
    const { ask } = await next();
    await bot.call("ask_release", { ask: ask.id });
    advance(10);
    return ask.id;
  }).toBe(tasks[2]);
});

test("with no paths, a file that keeps conflicting keeps tasks apart, and merge=union is suggested once", async () => {
  const { ada, bot, post, next, append, land, head } = await busy();
  const base = await head();
  const claims = [];
  for (let count = 0; count < 6; count++) await post(undefined);
  while (claims.length < 5) claims.push(await next());
  await land(await append(claims[0]));
  for (const { ask } of claims.slice(1)) await bot.submit({ "LOG.md": `# Log\n${ask.id}\n` }, { ask: ask.id, base });

  expect((await next()).ask).not.toBeNull();
  expect((await next()).reason).toContain('"LOG.md"');
  expect((await ada.history()).filter(({ type }) => type === "UNION_HINT")).toMatchObject([
    { path: "LOG.md", conflicts: 3 },
  ]);
  expect((await ada.call("repo_status")).union_hints).toEqual([{ path: "LOG.md", conflicts: 4 }]);
});

describe("a change that is known to conflict", () => {
  const edit = (who, text, more = {}) => who.submit({ "a.txt": lines(30, { 2: text }) }, more);

  test("gets no review, whether that is known when it is submitted or later", async () => {
    const { ada, bot, land, head } = await busy();
    const base = await head();
    const [winner, overtaken, clean] = [
      await edit(bot, "one"),
      await edit(bot, "two"),
      await bot.submit({ "a.txt": lines(30, { 20: "far" }) }),
    ];
    await land(winner);
    const late = await edit(bot, "three", { base });
    await ada.call("queue_drain");
    await expect.poll(async () => (await ada.changeset(overtaken)).state, { timeout: 30_000 }).toBe("conflicted");
    expect((await ada.changeset(late)).state).toBe("conflicted");
    expect((await ada.call("ask_list", { kind: "changeset_review", unanswered: true })).items).toMatchObject([
      { id: clean.review_ask },
    ]);
    expect((await ada.call("ask_list", { kind: "resolve_conflict" })).items).toHaveLength(2);
    expect(await ada.approve(late)).toMatchObject({ state: "denied" });
    await refused(bot.approve(late), 403, "out_of_scope");
  });

  test("is still reviewed first if a viewer wrote it", async () => {
    const world = await busy();
    const base = await world.head();
    await world.land(await edit(world.bot, "one"));
    const theirs = await edit(await world.account("vic", "viewer"), "two", { base });
    expect((await world.ada.changeset(theirs)).state).toBe("in_review");
  });
});
