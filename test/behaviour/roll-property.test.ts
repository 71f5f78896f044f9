import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createRandom } from "../simulation/random.ts";
import { sized } from "../support/size.ts";
import { createWorld } from "../support/world.ts";
import { difference, idOfPath, randomEdits, render } from "./roll-model.ts";

/** For a longer run: RUNS=200 npx vitest run roll-property */
const SEEDS = process.env.RUNS
  ? Array.from({ length: Number(process.env.RUNS) }, (_, seed) => seed)
  : sized([15, 26, 67], [1, 2, 15, 26, 67]);
const STEPS = 9;
const START = ["a", "b", "c"].map((id) => ({ kind: "create", id }));

/** Three people land random changes, by the queue and by pushes, from the head and from older commits. */
async function randomHistory(seed: number) {
  const random = createRandom(seed);
  const world = await createWorld({ files: render(START) });
  const { ada, sandbox } = world;
  const people = [];
  for (const name of ["eve", "mal", "bob"]) people.push(await world.account(name, "maintainer"));
  const git = await world.inspect();
  const tryGit = async (...args) => (await sandbox.run("git", args, { cwd: git.cwd })).code === 0;
  let words = 0;
  const fresh = () => `w${++words}x`;
  const landed = [{ author: ada, edits: START, head: await world.head() }];

  function write(changes) {
    for (const [path, text] of Object.entries(changes))
      if (text === null) rmSync(join(git.cwd, path), { force: true });
      else sandbox.write({ [path]: text }, git.cwd);
  }
  const paths = () => readdirSync(git.cwd).filter((path) => path !== ".git");
  async function filesAtHead() {
    await git("fetch", "--quiet");
    await git("reset", "--quiet", "--hard", "origin/main");
    return Object.fromEntries(paths().map((path) => [path, readFileSync(join(git.cwd, path), "utf8")]));
  }

  async function submit(author, base, past, edits) {
    const change = await author.submit(difference(render(past), render([...past, ...edits])), { base });
    await world.land(change);
    if ((await ada.changeset(change)).state === "merged") return { edits, change };
    for (const { id } of (await ada.call("task_list", { state: "open" })).items)
      await ada.call("ask_cancel", { ask: id });
    return undefined;
  }

  async function push(author, base, past, first, isCopy) {
    await git("reset", "--quiet", "--hard", base);
    const edits = [];
    for (
      let next = first;
      next;
      next = random.chance(0.4) && !isCopy && randomEdits(random, [...past, ...edits], fresh)
    ) {
      write(difference(render([...past, ...edits]), render([...past, ...edits, ...next])));
      edits.push(...next);
      await git("add", "--all");
      await git("commit", "--quiet", "--message", fresh());
    }
    const own = await git("rev-parse", "HEAD");
    // A plain pull has the pusher's own commit as its first parent. Merging a branch into main has it as its second.
    const isPull = random.chance(0.6);
    if (!isPull) await git("reset", "--quiet", "--hard", "origin/main");
    if (!(await tryGit("merge", "--no-edit", ...(isPull ? ["origin/main"] : ["--no-ff", own])))) return undefined;
    expect((await author.push(git.cwd, "HEAD:main")).code).toBe(0);
    return { edits };
  }

  for (let step = 0; step < STEPS; step++) {
    const last = landed.at(-1);
    const isCopy = last.from === landed.length - 2 && random.chance(0.3);
    const from = isCopy ? last.from : Math.max(landed.length - 1 - random.pick([0, 0, 1, 2]), 0);
    const past = landed.slice(0, from + 1).flatMap(({ edits }) => edits);
    const author = random.pick(isCopy ? people.filter((person) => person !== last.author) : people);
    const extra = isCopy && random.chance(0.5) ? [{ kind: "create", id: fresh() }] : [];
    const edits = isCopy ? [...last.edits, ...extra] : randomEdits(random, past, fresh);
    if (Object.keys(difference(render(past), render([...past, ...edits]))).length === 0) continue;
    const done = await (random.chance(0.4) ? push : submit)(author, landed[from].head, past, edits, isCopy);
    if (done) landed.push({ ...done, author, from, head: await world.head() });
    expect(await filesAtHead(), "the model is wrong").toEqual(render(landed.flatMap((each) => each.edits)));
  }

  /** Resolves a conflict with stock git, and puts right only the files that git has marked. */
  async function resolve(ask, wanted) {
    await filesAtHead();
    await git("fetch", "--quiet", "origin", `refs/zz/changesets/${ask.payload.changeset}`);
    expect(await tryGit("cherry-pick", "--no-commit", "FETCH_HEAD")).toBe(false);
    const marked = (await git("diff", "--name-only", "--diff-filter=U")).split("\n").map(idOfPath);
    const isMarked = (path) => marked.includes(idOfPath(path));
    write(
      Object.fromEntries(
        paths()
          .filter(isMarked)
          .map((path) => [path, null]),
      ),
    );
    write(Object.fromEntries(Object.entries(wanted).filter(([path]) => isMarked(path))));
    await git("add", "--all");
    await git("commit", "--quiet", "--allow-empty", "--message", "Resolve");
    await ada.claim(ask.id);
    const { slug: shard, base } = await ada.call("shard_create", { ask: ask.id });
    await ada.push(git.cwd, "HEAD:refs/heads/work", shard);
    const head = await git("rev-parse", "HEAD");
    await world.land(await ada.call("changeset_submit", { ask: ask.id, shard, base, head, message: "Resolve" }));
  }

  return { world, people, landed, filesAtHead, resolve };
}

test.each(SEEDS)("ROLL leaves the code as if its target had never landed anything (seed %i)", async (seed) => {
  const { world, people, landed, filesAtHead, resolve } = await randomHistory(seed);
  const { ada } = world;
  const incidents = async () => (await ada.call("repo_status")).restraints.incidents;
  let staying = landed;
  for (const target of people.slice(0, 2)) {
    staying = staying.filter(({ author }) => author !== target);
    const wanted = render(staying.flatMap(({ edits }) => edits));
    const story = JSON.stringify(
      landed.map(({ author, from, change, edits }) => [author.username, from, !change, edits]),
    );
    const order = { agent: target.username, reason: "Compromised" };

    const predicted = (await ada.call("roll", { ...order, dry_run: true })).commits;
    const { commits } = await ada.call("roll", order);
    const fateOf = ({ why, conflicts }) => (why ? (conflicts ? "conflicted" : "approved") : "merged");
    expect(
      commits.map(({ state }) => state),
      story,
    ).toEqual(predicted.map(fateOf));

    while ((await incidents()).length > 0) {
      const [ask] = (await ada.call("ask_list", { kind: "resolve_conflict", state: "ready" })).items;
      await resolve(ask, wanted);
    }
    expect(await filesAtHead(), story).toEqual(wanted);
    expect((await ada.call("roll", order)).commits).toEqual([]);
    for (const each of landed.filter(({ change }) => change))
      expect((await ada.changeset(each.change)).state).toBe(staying.includes(each) ? "merged" : "rolled");
  }
  expect((await ada.call("repo_check")).findings).toEqual([]);
});
