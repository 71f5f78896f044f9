import { sha256 } from "../../src/engine/digest.ts";
import { githubToken } from "../support/made-up-keys.ts";
import { ABSENT, commitTree, lines, storeCommit, TIME, treeWith } from "./changes.ts";

const MAIN = "refs/heads/main";

/** What `ports/git.ts` promises. It runs on each adapter, and uses nothing but that port. */
export function gitContract({ test, expect, openRepositories }) {
  async function newRepo() {
    const repositories = await openRepositories();
    const folder = await repositories.reserve("ada@example.com/hello");
    await repositories.create(folder, "main");
    const row = { id: folder, folder, default_branch: "main", settings: {} };
    return { repositories, row, git: repositories.of(row) };
  }

  /** The three trees of a merge, of which only the base is stored. */
  async function sidesOf(git, batch, files, ours, theirs) {
    const base = await batch.treeOf(await storeCommit(git, null, files));
    return { base, head: await treeWith(batch, base, ours), proposal: await treeWith(batch, base, theirs) };
  }

  const textAt = async (batch, tree, name) => String(await batch.readBlob((await batch.readTree(tree)).get(name).oid));

  test("what is stored can be read by another instance, and what is not is only absent", async () => {
    const { repositories, row, git } = await newRepo();
    const bytes = Buffer.from([0, 255, 10, 13]);
    const first = await storeCommit(git, null, { "src/é.bin": bytes });
    const second = await storeCommit(git, first, { text: "hello\n" }, MAIN);
    const other = repositories.open(row.folder);
    expect(await other.readBlob((await other.entryAt(second, "src/é.bin")).oid)).toEqual(bytes);
    expect((await other.readCommit(second)).parents).toEqual([first]);
    expect([await other.isAncestor(first, second), await other.isAncestor(second, first)]).toEqual([true, false]);
    expect([await other.resolveCommit(second.slice(0, 8)), await other.log.between(null, second)]).toEqual([
      second,
      [first, second],
    ]);
    expect(await other.diff(first, second)).toContain("+hello");
    expect([await other.has(ABSENT), await other.objectSize(ABSENT), await other.objectType(first)]).toEqual([
      false,
      null,
      "commit",
    ]);
    await expect(other.readCommit(ABSENT)).rejects.toMatchObject({ code: "no_such_commit", status: 404 });
    await expect(other.readTree(first)).rejects.toMatchObject({ code: "no_such_tree" });
    await other.close();
  });

  test("refs move together or not at all, and of rivals for one, one wins", async () => {
    const { git } = await newRepo();
    const base = await storeCommit(git, null, { a: "a" }, MAIN);
    const rivals = await Promise.all(["b", "c", "d"].map((name) => storeCommit(git, base, { [name]: name })));
    const both = [
      { ref: "refs/tags/new", from: null, to: base },
      { ref: MAIN, from: rivals[0], to: base },
    ];
    expect([await git.moveRefs(both), await git.readRef("refs/tags/new")]).toEqual([false, null]);
    const won = await Promise.all(rivals.map((to) => git.moveRefs([{ ref: MAIN, from: base, to }])));
    expect(won.filter(Boolean)).toHaveLength(1);
    const tip = rivals[won.indexOf(true)];
    expect(await git.listRefs("refs/")).toEqual(new Map([[MAIN, tip]]));
    await expect(git.moveRefs([{ ref: `${MAIN}/below`, from: null, to: base }])).rejects.toThrow();
    expect([await git.moveRefs([{ ref: MAIN, from: tip, to: null }]), await git.readRef(MAIN)]).toEqual([true, null]);
  });

  test("a clean merge adds its objects to the batch, and a conflict is settled or reported", async () => {
    const { git } = await newRepo();
    const batch = git.batch();
    async function merge(sides, settle?) {
      const merger = git.merger(batch, { settle });
      return merger.merge(sides).finally(() => merger.close());
    }
    const apart = await sidesOf(git, batch, { a: lines(9) }, { a: lines(9, { 1: "x" }) }, { a: lines(9, { 9: "y" }) });
    const { tree } = await merge(apart);
    const commit = commitTree(batch, tree, null);
    await git.store(batch);
    expect(String(await git.readBlob((await git.entryAt(commit, "a")).oid))).toBe(lines(9, { 1: "x", 9: "y" }));

    const clash = await sidesOf(git, batch, { a: "0\n", b: "0\n" }, { a: "1\n", b: "2\n" }, { a: "3\n", b: "4\n" });
    expect((await merge(clash)).conflicts.map(({ path }) => path)).toEqual(["a", "b"]);
    expect((await merge(clash, async ({ path, head }) => (path === "a" ? head : null))).conflicts).toHaveLength(2);
    const settled = await merge(clash, async ({ head, proposal }) => Buffer.concat([head, proposal]));
    expect([settled.settled, await textAt(batch, settled.tree, "b")]).toEqual([["a", "b"], "2\n4\n"]);
  });

  test("a change is applied whole, or as far as it fits", async () => {
    const { git } = await newRepo();
    const applier = git.changeApplier();
    const { base, head, proposal } = await sidesOf(
      git,
      applier.batch,
      { a: lines(9) },
      { a: lines(9, { 1: "x" }) },
      { a: lines(9, { 1: "y", 9: "z" }) },
    );
    expect((await applier.apply({ from: base, to: proposal }, head)).conflicts).toHaveLength(1);
    const tree = await applier.applyWhatFits({ from: base, to: proposal }, head);
    expect(await textAt(applier.batch, tree, "a")).toBe(lines(9, { 1: "x", 9: "z" }));
    await applier.close();
  });

  test("a shard has its root's objects, and the root gets only what it takes", async () => {
    const { repositories, row, git } = await newRepo();
    const base = await storeCommit(git, null, { a: "a" }, MAIN);
    const folder = await repositories.reserve("ada@example.com/hello[task]");
    await repositories.createShard(folder, { root: row, base, meta: "{}\n", time: TIME });
    const shard = repositories.open(folder);
    const head = await storeCommit(shard, await shard.readRef(MAIN), { b: "b" });
    expect(await git.has(head)).toBe(false);
    await git.takeFromShard({ shardDir: repositories.pathOf(folder), base, head, ref: "refs/zz/taken" });
    await shard.close();
    for (const _ of [1, 2]) await repositories.remove(folder);
    expect((await git.changes(base, await git.readRef("refs/zz/taken"))).map(({ path }) => path)).toEqual(["b"]);
  });

  test("a tree that is not stored yet is searched for filters, submodules and new secrets", async () => {
    const { git } = await newRepo();
    const known = await storeCommit(git, null, { old: `key = ${githubToken()}\n` });
    const batch = git.batch();
    const tree = await treeWith(batch, null, {
      ".gitattributes": "*.png filter=lfs\n",
      ".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../lib\n',
      "deep/config": `key = ${githubToken()}\n`,
    });
    expect(await git.filtersOf(batch, tree, ["a.png", "a.txt"])).toEqual(new Map([["a.png", "lfs"]]));
    expect(await git.submodulePaths(batch, tree)).toEqual(new Set(["lib"]));
    const found = async (...published) =>
      (await git.secrets.inTree(async () => published, batch, null, tree)).map(({ path }) => path);
    expect([await found(), await found(known)]).toEqual([["deep/config"], []]);
  });

  test("a blob becomes an LFS object, and the objects that are lacking are the ones that were given", async () => {
    const { git } = await newRepo();
    const batch = git.batch();
    const blob = batch.blob("large");
    const [object, other] = [await git.largeFiles.objectOfBlob(batch, blob), { oid: sha256("other"), size: 5 }];
    expect(object).toEqual({ oid: sha256("large"), size: 5 });
    await git.largeFiles.storeBlob(batch, blob, object);
    const lacking = await git.largeFiles.lacking(new Set([object, other]));
    expect([lacking.length, lacking[0] === other, await git.largeFiles.count()]).toEqual([1, true, 1]);
  });
}
