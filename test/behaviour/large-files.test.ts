import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { inBucket } from "../support/database.ts";
import { installLfs, largeFile, objectsIn, oidsOf, TRACK_BIN } from "../support/lfs.ts";
import { createWorld, REPO, refused } from "../support/world.ts";

const [logo, photo] = [largeFile("logo"), largeFile("photo")];
const SUBMODULE = { mode: "160000", content: "1".repeat(40) };
const LISTED = '[submodule "lib"]\n\tpath = vendor/lib\n\turl = ../lib.git\n';

async function setUp(files) {
  const world = await createWorld({ files });
  const dir = join(world.sandbox.home, "repos", REPO);
  const hosted = (...args) => world.sandbox.git(["--git-dir", dir, ...args]);

  /** Commits with a git that has no filters, pushes to a shard, and gives what names the commit. */
  async function inShard(changes) {
    const { ada, sandbox } = world;
    const shard = await ada.shard();
    const cwd = await ada.clone(shard.slug);
    for (const [path, value] of Object.entries(changes)) {
      if (value === null) await sandbox.git(["rm", "--cached", path], { cwd });
      else if (value === SUBMODULE)
        await sandbox.git(["update-index", "--add", "--cacheinfo", `160000,${SUBMODULE.content},${path}`], { cwd });
      else {
        sandbox.write({ [path]: value }, cwd);
        await sandbox.git(["add", path], { cwd });
      }
    }
    await sandbox.git(["commit", "--message", "A change"], { cwd });
    await sandbox.git(["push"], { cwd });
    const head = await sandbox.git(["rev-parse", "HEAD"], { cwd });
    return { ask: shard.ask, change: { shard: shard.slug, head, base: shard.base, message: "A change" } };
  }
  async function submitAs(way, changes) {
    if (way === "files") return world.ada.submit(changes);
    const { ask, change } = await inShard(changes);
    return world.ada.call("changeset_submit", { ask, ...change });
  }
  return { ...world, hosted, inShard, submitAs, stored: () => objectsIn(join(dir, "lfs/objects")) };
}

describe.each(["files", "a shard"])("a change that comes as %s", (way) => {
  test("lands with pointers wherever its own attributes say LFS, and git never gets the content", async () => {
    const { submitAs, land, hosted, stored, sandbox, ada } = await setUp({
      ...TRACK_BIN,
      "raw/.gitattributes": "* -filter\n",
    });
    const attributes = { "art/.gitattributes": "[attr]unused text\n*.psd filter=lfs -text\n" };
    const files = { "deep/Größe 1.bin": logo.bytes, "art/a.psd": photo.bytes, "empty.bin": "", "raw/b.bin": "raw\n" };
    await land(await submitAs(way, { ...attributes, ...files }));

    expect(`${await hosted("show", "main:deep/Größe 1.bin")}\n`).toBe(logo.pointer);
    expect([await hosted("show", "main:raw/b.bin"), await hosted("show", "main:empty.bin")]).toEqual(["raw", ""]);
    expect(stored()).toEqual(oidsOf(logo, photo));
    expect((await hosted("cat-file", "--batch-all-objects", "--batch-check")).split("\n")).not.toContainEqual(
      expect.stringMatching(/ blob 3000$/),
    );
    expect(await ada.call("file_read", { path: "art/a.psd" })).toMatchObject({
      content: photo.pointer,
      lfs: photo.object,
    });
    await installLfs(sandbox);
    const cwd = await ada.clone();
    expect(readFileSync(join(cwd, "art/a.psd"))).toEqual(photo.bytes);
    await sandbox.git(["add", "--renormalize", "."], { cwd });
    expect(await sandbox.git(["status", "--porcelain"], { cwd })).toBe("");
  });

  test("is refused for a pointer whose object zz lacks, unless the pointer only moves", async () => {
    const { submitAs, stored } = await setUp({ ...TRACK_BIN, "old.bin": photo.pointer });
    const refusal = await refused(submitAs(way, { "a/logo.bin": logo.pointer }), 400, "lfs_object_missing");
    expect(refusal.message).toContain('"a/logo.bin"');
    expect(stored()).toEqual([]);
    await submitAs(way, { "old.bin": null, "moved.bin": photo.pointer });
    await submitAs(way, { "first.bin": logo.bytes });
    await submitAs(way, { "a/logo.bin": logo.pointer });
    await refused(submitAs(way, { "b.bin": logo.pointer.replace("3000", "3001") }), 400, "lfs_object_missing");
  });

  test("is refused for a submodule that has no address, however that comes about", async () => {
    const { submitAs, land } = await setUp({ "README.md": "# Hello\n" });
    for (const gitmodules of [undefined, LISTED.replace("vendor/", ""), LISTED.replace(/\turl.*/, "")]) {
      const changes = { "vendor/lib": SUBMODULE, ...(gitmodules && { ".gitmodules": gitmodules }) };
      expect((await refused(submitAs(way, changes), 400, "unlisted_submodule")).message).toContain('"vendor/lib"');
    }
    await land(await submitAs(way, { "vendor/lib": SUBMODULE, ".gitmodules": LISTED }));
    await refused(submitAs(way, { ".gitmodules": null }), 400, "unlisted_submodule");
    await submitAs(way, { ".gitmodules": null, "vendor/lib": null });
  });
});

test("a file under another filter is taken only from a sender whose git has run the filter", async () => {
  const { ada, hosted, submitAs } = await setUp({ ".gitattributes": "secrets/** filter=crypt\n", "secrets/old": "x" });
  const refusal = await refused(ada.submit({ "secrets/key": "hunter2" }), 400, "filter_not_run");
  expect(refusal.message).toMatch(/"secrets\/key".*"crypt"/);
  await refused(ada.submit({ "secrets/old": "hunter2", b: "b" }, { filtered: ["b"] }), 400, "filter_not_run");
  expect(await hosted("cat-file", "--batch-all-objects", "--batch")).not.toContain("hunter2");
  await ada.submit({ "secrets/key": "uhagre2" }, { filtered: ["secrets/key"] });
  await ada.submit({ "secrets/old": { content: "x", mode: "100755" } });
  await submitAs("a shard", { "secrets/key": "uhagre2" });
});

test("a draft is kept whole, though it could not be submitted", async () => {
  const { ada, inShard } = await setUp(TRACK_BIN);
  const { change } = await inShard({ "vendor/lib": SUBMODULE, "logo.bin": logo.pointer });
  expect(await ada.changeset(await ada.call("draft_save", change))).toMatchObject({
    state: "draft",
    head: change.head,
  });
});

test("an LFS file over the limit is refused with its path", async () => {
  const { ada } = await createWorld({ files: TRACK_BIN, limits: { lfs_object_bytes: 1_000 } });
  expect((await refused(ada.submit({ "logo.bin": logo.bytes }), 413, "over_limit")).message).toContain('"logo.bin"');
});

test.skipIf(inBucket)("the doctor finds objects that are missing or damaged", async () => {
  const { ada, land, sandbox } = await setUp({ ...TRACK_BIN, "photo.bin": photo.pointer });
  const codes = async (full) => (await ada.call("repo_check", { full })).findings.map(({ code }) => code);
  expect((await ada.call("repo_check", {})).findings).toMatchObject([
    { code: "lfs_object_missing", message: expect.stringContaining('"photo.bin"') },
  ]);
  await land(await ada.submit({ "photo.bin": logo.bytes }));
  expect([await codes(false), await codes(true)]).toEqual([[], ["lfs_history_missing"]]);
  const folder = join(sandbox.home, "repos", REPO, "lfs/objects");
  sandbox.write({ [photo.path]: photo.bytes }, folder);
  expect(await codes(true)).toEqual([]);
  sandbox.write({ [logo.path]: photo.bytes }, folder);
  expect(await codes(true)).toEqual(["lfs_object_damaged"]);
});
