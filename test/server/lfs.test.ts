import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fetchLfsObjects, offerLfsObjects } from "../../src/checkout/lfs-transfer.ts";
import { pointersAmong } from "../../src/git/lfs/find-pointers.ts";
import { parsePointer } from "../../src/git-objects/lfs-pointers.ts";
import { createSandbox } from "../support/cli.ts";
import { inBucket } from "../support/database.ts";
import { installLfs, largeFile, objectsIn, oidsOf, TRACK_BIN } from "../support/lfs.ts";
import { createWorld, REPO, refused } from "../support/world.ts";

const [logo, photo, film] = [largeFile("logo"), largeFile("photo"), largeFile("film", 3_000_000)];

async function lfsWorld(options = {}) {
  const world = await createWorld({ files: TRACK_BIN, ...options });
  await installLfs(world.sandbox);
  const dir = join(world.sandbox.home, "repos", REPO);
  /** One request of the LFS API, as this member. */
  const request = ({ token }, method, path, body?) =>
    fetch(`${world.url}/${REPO}.git/info/lfs/${path}`, {
      method,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      body: body === undefined || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
  return { ...world, dir, request, stored: () => objectsIn(join(dir, "lfs/objects")) };
}

test("a blob is a pointer exactly when git-lfs takes it for one", async () => {
  const sandbox = createSandbox();
  const extension = `ext-0-foo sha256:${photo.oid}\n`;
  const texts = [
    logo.pointer,
    logo.pointer.replaceAll("\n", "\r\n"),
    `\n${logo.pointer.trim()}`,
    logo.pointer.replace("git-lfs.github", "hawser.github"),
    logo.pointer.replace("oid", `${extension}oid`),
    logo.pointer.replace("v1", "v2"),
    logo.pointer.replace("3000", "-1"),
    logo.pointer.replace(logo.oid, logo.oid.toUpperCase()),
    `${logo.pointer}more text\n`,
    `See this:\n${logo.pointer}`,
    logo.pointer.padEnd(1_024),
  ];
  const cwd = await sandbox.checkout("texts", Object.fromEntries(texts.map((text, index) => [`${index}`, text])));
  const blobs = (await sandbox.git(["rev-parse", ...texts.map((_, index) => `HEAD:${index}`)], { cwd })).split("\n");
  const found = await pointersAmong(join(cwd, ".git"), [...blobs, "1".repeat(40)]);
  for (const [index, text] of texts.entries()) {
    const { code } = await sandbox.run("git", ["lfs", "pointer", "--check", `--file=${index}`], { cwd });
    const expected = code === 0 && text.length < 1_024 ? logo.object : undefined;
    expect([parsePointer(Buffer.from(text)), found.get(blobs[index])], text).toEqual([expected, expected]);
  }
  expect(found.size).toBe(5);
});

test.each(["private", "public"])("stock git-lfs pushes to, clones and pulls a %s repo", async (visibility) => {
  const { ada, seed, sandbox, stored, account, anonymous } = await lfsWorld({ policy: { visibility } });
  await sandbox.commit(seed, { "logo.bin": logo.bytes });
  await sandbox.git(["remote", "add", "origin", ada.gitUrl()], { cwd: seed });
  await sandbox.git(["push", "origin", "main"], { cwd: seed });
  const clone = await (visibility === "public" ? anonymous : await account("vic", "viewer")).clone();
  expect(readFileSync(join(clone, "logo.bin"))).toEqual(logo.bytes);

  await sandbox.commit(seed, { "film.bin": film.bytes });
  await sandbox.git(["push", "origin", "main"], { cwd: seed });
  await sandbox.git(["pull"], { cwd: clone });
  expect(readFileSync(join(clone, "film.bin")).equals(film.bytes)).toBe(true);
  expect(stored()).toEqual(oidsOf(logo, film));
});

test.each(inBucket ? ["server"] : ["server", "path"])(
  "stock git-lfs pushes to a shard by its %s, and the change lands whole",
  async (by) => {
    const { ada, sandbox, account, seed, head, land } = await lfsWorld();
    await sandbox.commit(seed, { "logo.bin": logo.bytes });
    expect((await ada.push(seed, "main")).code).toBe(0);
    const vic = await account("vic", "viewer");
    const ask = await ada.post("Add a photo");
    await vic.claim(ask);
    const shard = await vic.call("shard_create", { ask });
    const folder = join(sandbox.home, "repos", shard.slug.replace("[", "__").replace("]", ""));
    await sandbox.git(["clone", by === "server" ? vic.gitUrl(shard.slug) : `file://${folder}`, "work"]);
    expect(readFileSync(sandbox.path("work/logo.bin"))).toEqual(logo.bytes);

    const commit = await sandbox.commit("work", { "photo.bin": photo.bytes });
    await sandbox.git(["push"], { cwd: "work" });
    await land(
      await vic.call("changeset_submit", { ask, shard: shard.slug, head: commit, base: await head(), message: "Add" }),
    );
    await vic.call("repo_delete", { repo: shard.slug });
    expect(readFileSync(join(await ada.clone(), "photo.bin"))).toEqual(photo.bytes);
  },
);

test("objects are read and written under the repo's Roles, and no other repo has them", async () => {
  const { ada, account, anonymous, request, stored, url } = await lfsWorld();
  const address = `objects/${logo.oid}/3000`;
  const statuses = async (who) => [
    (await request(who, "POST", "objects/batch", { operation: "upload", objects: [logo.object] })).status,
    (await request(who, "PUT", address, logo.bytes)).status,
    (await request(who, "POST", "objects/batch", { operation: "download", objects: [logo.object] })).status,
    (await request(who, "GET", address)).status,
  ];
  const viewer = await account("vic", "viewer");
  expect(await statuses(viewer)).toEqual([403, 403, 200, 404]);
  expect(stored()).toEqual([]);
  expect(await statuses(await account("con", "contributor"))).toEqual([200, 200, 200, 200]);
  expect(await statuses(viewer)).toEqual([403, 403, 200, 200]);
  expect(await statuses(await account("out"))).toEqual([404, 404, 404, 404]);
  expect(await statuses(anonymous)).toEqual([401, 401, 401, 401]);

  const shard = await ada.shard();
  const intoShard = { url: shard.clone_url, token: viewer.token };
  await refused(offerLfsObjects(intoShard, [photo.object], "unused"), 403, "not_your_shard");
  const { slug } = await ada.call("repo_create", { name: "other" });
  const other = { url: `${url}/${slug}.git`, token: ada.token };
  expect(await fetchLfsObjects(other, [logo.object], "unused")).toEqual([logo.object]);
});

test("content with the wrong hash or size, or over the limit, is refused and leaves nothing", async () => {
  const { ada, request, stored, sandbox, seed, head } = await lfsWorld({ limits: { lfs_object_bytes: 10_000 } });
  const put = async ({ oid, size }, bytes) =>
    (await (await request(ada, "PUT", `objects/${oid}/${size}`, bytes)).json()).message;
  expect(await put(logo.object, photo.bytes)).toContain("has another hash");
  expect(await put(logo.object, logo.bytes.subarray(1))).toContain("has 2999 of its 3000 bytes");
  expect(await put({ ...logo.object, size: 10 }, logo.bytes)).toContain("is longer than its 10 bytes");
  expect(await put(film.object, Buffer.from("x"))).toContain("over the limit lfs_object_bytes, which is 10000");

  const before = await head();
  await sandbox.commit(seed, { "film.bin": film.bytes });
  const pushed = await ada.push(seed, "main");
  expect(pushed.stdout + pushed.stderr).toContain("ZZ_LIMIT_LFS_OBJECT_BYTES");
  expect([await head(), stored()]).toEqual([before, []]);

  const batch = (more) =>
    request(ada, "POST", "objects/batch", { operation: "download", objects: [logo.object], ...more });
  const errorOf = async (more) => (await (await batch(more)).json()).objects[0].error.code;
  expect(await errorOf({})).toBe(404);
  expect(await errorOf({ hash_algo: "sha512" })).toBe(409);
  expect(await errorOf({ objects: [{ oid: "not a hash", size: 1 }] })).toBe(422);
  expect((await batch({ operation: "remove" })).status).toBe(400);
  expect((await batch({ objects: Array(1_001).fill(logo.object) })).status).toBe(413);
});

describe.each(["server", "path"])("zz's own transfers, by %s", (by) => {
  async function setUp(options?) {
    const world = await lfsWorld(options);
    const access = by === "server" ? { url: `${world.url}/${REPO}.git`, token: world.ada.token } : { url: world.dir };
    return { ...world, access, from: world.sandbox.path("from"), to: world.sandbox.path("to") };
  }

  test("carry objects both ways, and name what is lacking", async () => {
    const { access, sandbox, from, to, stored } = await setUp();
    sandbox.write({ [logo.path]: logo.bytes, [film.path]: film.bytes }, from);
    await offerLfsObjects(access, [logo.object, film.object, logo.object], from);
    expect(stored()).toEqual(oidsOf(logo, film));
    expect(await offerLfsObjects(access, [logo.object], to)).toEqual([]);
    expect(await offerLfsObjects(access, [photo.object], from)).toEqual([photo.object]);
    expect(await fetchLfsObjects(access, [logo.object, photo.object, film.object], to)).toEqual([photo.object]);
    expect(objectsIn(to)).toEqual(oidsOf(logo, film));
    expect(readFileSync(join(to, film.path)).equals(film.bytes)).toBe(true);
  });

  test.skipIf(inBucket)("check hashes, and follow no link", async () => {
    const { access, sandbox, from, to, stored, dir } = await setUp();
    sandbox.write({ [logo.path]: photo.bytes }, from);
    await refused(offerLfsObjects(access, [logo.object], from), 400, "lfs_object_corrupt");
    sandbox.write({ [photo.path]: photo.bytes }, "elsewhere");
    symlinkSync(sandbox.path("elsewhere", photo.oid.slice(0, 2)), join(from, photo.oid.slice(0, 2)));
    expect(await offerLfsObjects(access, [photo.object], from)).toEqual([photo.object]);
    expect(stored()).toEqual([]);

    sandbox.write({ [logo.path]: logo.bytes, [photo.path]: logo.bytes }, join(dir, "lfs/objects"));
    await refused(fetchLfsObjects(access, [photo.object], to), 400, "lfs_object_corrupt");
    expect(objectsIn(to)).toEqual([]);
    mkdirSync(sandbox.path("outside"));
    symlinkSync(sandbox.path("outside"), join(to, logo.oid.slice(0, 2)));
    await refused(fetchLfsObjects(access, [logo.object], to), 400, "bad_lfs_folder");
    expect(objectsIn(sandbox.path("outside"))).toEqual([]);
  });
});

test("zz's own transfers wait out the rate limit, and say when the server is gone", async () => {
  const { ada, sandbox, start, stored } = await lfsWorld();
  const { url, stop } = await start({}, { rateLimit: 4 });
  const access = { url: `${url}/${REPO}.git`, token: ada.token };
  const files = Array.from({ length: 44 }, (_, index) => largeFile(`${index}`));
  sandbox.write(Object.fromEntries(files.map(({ path, bytes }) => [path, bytes])), "from");
  await offerLfsObjects(
    access,
    files.map(({ object }) => object),
    sandbox.path("from"),
  );
  expect(stored()).toEqual(oidsOf(...files));
  await stop();
  await refused(fetchLfsObjects(access, [logo.object], sandbox.path("to")), 503, "unreachable");
});
