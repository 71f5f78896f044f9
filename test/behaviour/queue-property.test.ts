import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { git, STOCK_ENV } from "../git/fixtures.ts";
import { applyEdit, BASE, edits, FOLDER_KINDS } from "../git/random-edits.ts";
import { sized } from "../support/size.ts";
import { createWorld, lines } from "../support/world.ts";

const ROUNDS = Number(process.env.RUNS ?? sized(6, 16));
const CHANGES_PER_ROUND = 6;

/** A world in which approved changes wait, so that `landTogether` lands them as one batch. */
async function heldWorld(files) {
  const world = await createWorld({ files, policy: { auto_merge: { on_approval: false, structural: false } } });
  const { ada } = world;
  const work = await ada.clone();
  return {
    ...world,
    work,
    /** Gives the Changesets as they end up, and fetches every commit into `work`. */
    async landTogether(changes) {
      for (const change of changes) await ada.approve(change);
      await ada.call("queue_drain", { as_coordinator: true });
      await world.sandbox.git(["fetch", "--quiet", "origin", "main", "refs/zz/*:refs/zz/*"], { cwd: work });
      return Promise.all(changes.map(ada.changeset));
    },
  };
}

/** Stock git's answer to one change on top of a commit. Undefined where git 2.39 aborts, on some tangled renames. */
function stockPick(work, onto, proposal) {
  git(work, ["reset", "--quiet", "--hard", onto]);
  git(work, ["clean", "--quiet", "-ffd"]);
  const { status, stderr } = spawnSync("git", ["cherry-pick", "--no-commit", proposal], { cwd: work, env: STOCK_ENV });
  if (status === 0) return { tree: git(work, ["write-tree"]) };
  if (/^BUG: |Assertion/.test(String(stderr))) return rmSync(join(work, ".git/index.lock"), { force: true });
  expect(status, String(stderr)).toBe(1);
  const unmerged = git(work, ["ls-files", "--unmerged", "-z"]).split("\0").filter(Boolean);
  const paths = unmerged.map((entry) => entry.slice(entry.indexOf("\t") + 1).replace(/~(HEAD|[0-9a-f]{7,} .*)$/, ""));
  return { unmerged: [...new Set(paths)].sort() };
}

const treeOf = (work, commit) => git(work, ["rev-parse", `${commit}^{tree}`]);

function filesAt(work, commit) {
  const entries = git(work, ["ls-tree", "-r", "-z", commit]).split("\0").filter(Boolean);
  const fields = entries.map((entry) => /^(\d+) blob (\w+)\t(.*)$/s.exec(entry).slice(1));
  const input = fields.map(([, oid]) => `${oid}\n`).join("");
  const { stdout } = spawnSync("git", ["cat-file", "--batch=<blob>"], { cwd: work, env: STOCK_ENV, input });
  const contents = String(stdout).split("<blob>\n").slice(1);
  return Object.fromEntries(fields.map(([mode, , path], at) => [path, { mode, content: contents[at].slice(0, -1) }]));
}

function difference(before, after) {
  const paths = Object.keys({ ...before, ...after });
  const changed = paths.filter((path) => JSON.stringify(before[path]) !== JSON.stringify(after[path]));
  return Object.fromEntries(changed.map((path) => [path, after[path] ?? null]));
}

test("a batch of random changes from old bases lands, or conflicts, as stock git does them in order", async () => {
  const seedFiles = Object.fromEntries(Object.entries(BASE).map(([path, { content }]) => [path, content]));
  const { ada, head, work, landTogether } = await heldWorld(seedFiles);
  const change = fc.record({ behind: fc.nat(5), edits: edits.map((list) => list.slice(0, 2)) });
  const round = fc.array(change, { minLength: CHANGES_PER_ROUND, maxLength: CHANGES_PER_ROUND });
  const branch = [await head()];
  const seen = { merged: 0, conflicted: 0 };

  for (const changes of fc.sample(round, { seed: Number(process.env.SEED ?? 7), numRuns: ROUNDS })) {
    const submitted = [];
    const tipAtSubmission = branch.at(-1);
    for (const { behind, edits } of changes) {
      const base = branch.at(-1 - behind) ?? branch[0];
      const before = filesAt(work, base);
      const files = difference(before, edits.reduce(applyEdit, { ...before }));
      if (Object.keys(files).length > 0) submitted.push(await ada.submit(files, { base }));
    }
    const sentBackAtOnce = (await Promise.all(submitted.map(ada.changeset))).filter(
      ({ state }) => state === "conflicted",
    );
    const changesets = await landTogether(submitted);
    const { items: asks } = await ada.call("ask_list", { kind: "resolve_conflict", limit: 1_000 });

    for (const { id, state, commit, head: proposal } of changesets) {
      const tip = sentBackAtOnce.some((early) => early.id === id) ? tipAtSubmission : branch.at(-1);
      const expected = stockPick(work, tip, proposal);
      if (state === "conflicted") {
        const { conflicts } = asks.find(({ payload }) => payload.changeset === id).payload;
        const listed = conflicts.filter(
          ({ path, kind }) => !FOLDER_KINDS.includes(kind) || expected?.unmerged?.includes(path),
        );
        if (expected) expect({ unmerged: listed.map(({ path }) => path).sort() }).toEqual(expected);
      } else {
        if (expected) expect({ tree: treeOf(work, commit) }).toEqual(expected);
        if (commit !== tip) {
          expect(git(work, ["rev-parse", `${commit}^@`])).toBe(tip);
          branch.push(commit);
        }
      }
      if (expected) seen[state === "conflicted" ? "conflicted" : "merged"]++;
    }
    expect(await head()).toBe(branch.at(-1));
  }
  expect(Math.min(seen.merged, seen.conflicted)).toBeGreaterThan(ROUNDS);
});

test("three changes from three bases far behind land in one batch, with git's trees, and move no other path", async () => {
  const { ada, sandbox, seed, head, work, landTogether } = await heldWorld({
    "long.txt": lines(60),
    "old.txt": "old\n",
  });
  const bases = [];
  for (let count = 1; count <= 52; count++) {
    await sandbox.commit(seed, { [`log/${count}.txt`]: `${count}\n`, "long.txt": lines(60, { 30: `push ${count}` }) });
    if (count <= 3) bases.push(git(seed, ["rev-parse", "HEAD"]));
  }
  await sandbox.commit(seed, { "last.txt": "last\n" });
  await ada.push(seed, "HEAD");
  const start = await head();

  const proposals = [
    { "long.txt": lines(60, { 2: "first", 30: "push 1" }) },
    { "log/mine.txt": "second\n", "old.txt": null },
    { "long.txt": lines(60, { 30: "push 3", 58: "third" }) },
  ];
  const submitted = [];
  for (const [at, files] of proposals.entries()) submitted.push(await ada.submit(files, { base: bases[at] }));

  let tip = start;
  for (const [at, { commit, head: proposal }] of (await landTogether(submitted)).entries()) {
    expect({ tree: treeOf(work, commit) }).toEqual(stockPick(work, tip, proposal));
    expect(git(work, ["diff", "--name-only", tip, commit]).split("\n")).toEqual(Object.keys(proposals[at]));
    tip = commit;
  }
  expect(git(work, ["rev-parse", `${await head()}~3`])).toBe(start);
});

test("the queue honours a union attribute, and only for the paths that have it", async () => {
  const files = { ".gitattributes": "NEWS merge=union\n", NEWS: "start\n", TODO: "start\n" };
  const { ada, read, landTogether } = await heldWorld(files);
  const submitted = [];
  for (const path of ["NEWS", "TODO"]) {
    for (const word of ["one", "two"]) submitted.push(await ada.submit({ [path]: `start\n${word}\n` }));
  }
  const changesets = await landTogether(submitted);
  expect(changesets.map(({ commit }) => commit !== null)).toEqual([true, true, true, false]);
  expect([await read("NEWS"), await read("TODO")]).toEqual(["start\none\ntwo\n", "start\none\n"]);
});
