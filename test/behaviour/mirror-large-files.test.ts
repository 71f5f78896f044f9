import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openForge } from "../../src/hosts/forge.ts";
import { inBucket } from "../support/database.ts";
import { installLfs, largeFile, objectsIn, oidsOf, pathWithoutLfs, startBystander, TRACK_BIN } from "../support/lfs.ts";
import { createWorld, REPO, refused } from "../support/world.ts";

const [first, second, third] = [largeFile("first"), largeFile("second"), largeFile("third")];

/** A repo in a forge that syncs only when told to. Its upstream is a bare repo, or a private repo on another server. */
async function mirrored(kind, files = TRACK_BIN) {
  const world = await createWorld({ files });
  const { sandbox, ada, seed } = world;
  await installLfs(sandbox);
  vi.stubEnv("HOME", sandbox.env.HOME);
  let [url, upstreamDir] = [sandbox.path("upstream.git"), sandbox.path("upstream.git")];
  if (kind === "a path") await sandbox.git(["clone", "--quiet", "--bare", seed, url]);
  else {
    const { slug } = await ada.call("repo_create", { name: "upstream" });
    [url, upstreamDir] = [ada.gitUrl(slug), join(sandbox.home, "repos", slug)];
    await ada.push(seed, "main", slug);
    await world.beforeUseOf?.(upstreamDir);
  }
  await sandbox.git(["clone", "--quiet", url, "theirs"]);
  const home = sandbox.path("mirroring-home");
  const forge = await openForge({ home, daemon: false });
  onTestFinished(() => forge.close());
  const actor = await forge.localActor(ada.username);
  const call = (name, input = {}) => forge.invoke(name, { repo: REPO, ...input }, { actor });
  await forge.invoke("repo_create", { name: "hello" }, { actor });
  await call("mirror_set", { url });
  const sync = () => call("mirror_sync");
  await sync();
  const head = async () => (await call("repo_get")).head;
  return {
    ...{ sandbox, url, call, sync, head, world },
    ours: join(home, "repos", REPO, "lfs/objects"),
    theirs: join(upstreamDir, "lfs/objects"),
    upstreamHead: () => sandbox.git(["--git-dir", upstreamDir, "rev-parse", "main"]),
    async commitUpstream(...versions) {
      for (const { bytes } of versions) await sandbox.commit("theirs", { "theirs.bin": bytes });
      await sandbox.git(["push", "origin", "main"], { cwd: "theirs" });
    },
    async land({ bytes }) {
      const files = [{ path: "ours.bin", content: bytes.toString("base64"), encoding: "base64" }];
      const { review_ask } = await call("changeset_submit", { base: await head(), message: "Ours", files });
      await call("ask_answer", { ask: review_ask, action: "grant" });
      await call("queue_drain");
    },
  };
}

describe.each(["a path", "a server"])("with %s upstream", (kind) => {
  test("every version comes in and goes out, and a clone of upstream has the content", async () => {
    const { sandbox, url, sync, land, commitUpstream, ours, theirs } = await mirrored(kind);
    await commitUpstream(first, second);
    await land(third);
    expect(await sync()).toMatchObject({ came_in: 2, waiting: null });
    expect([objectsIn(ours), objectsIn(theirs)]).toEqual([oidsOf(first, second, third), oidsOf(first, second, third)]);
    await sandbox.git(["clone", url, "fresh"]);
    expect(readFileSync(sandbox.path("fresh/ours.bin"))).toEqual(third.bytes);
  });

  test.skipIf(inBucket)(
    "a tip that can't be checked out moves neither way, and a lost older version is only reported",
    async () => {
      const { sandbox, sync, land, commitUpstream, ours, theirs, head, upstreamHead } = await mirrored(kind);
      const before = await head();
      await commitUpstream(first, second);
      for (const { path } of [first, second]) rmSync(join(theirs, path));
      expect((await refused(sync(), 409, "mirror_lfs_failed")).message).toContain('"theirs.bin"');
      expect(await head()).toBe(before);
      sandbox.write({ [second.path]: second.bytes }, theirs);
      expect(await sync()).toMatchObject({
        came_in: 2,
        lfs_missing: { objects: 1, bytes: 3_000, paths: ["theirs.bin"] },
      });

      const published = await upstreamHead();
      await land(third);
      rmSync(join(ours, third.path));
      expect((await refused(sync(), 409, "mirror_lfs_failed")).message).toContain('"ours.bin"');
      expect(await upstreamHead()).toBe(published);
    },
  );
});

test("without git-lfs, no pointer is published to a server", async () => {
  const { sandbox, sync, land, upstreamHead } = await mirrored("a server");
  const published = await upstreamHead();
  await land(first);
  vi.stubEnv("PATH", pathWithoutLfs(sandbox));
  expect((await refused(sync(), 409, "mirror_lfs_failed")).message).toContain("git-lfs is not installed");
  expect(await upstreamHead()).toBe(published);
});

test("the server that .lfsconfig names gets nothing, and the owner chooses where objects go", async () => {
  const { requests, lfsconfig, url: named } = await startBystander();
  const { sync, land, call, theirs, world } = await mirrored("a server", { ...TRACK_BIN, ...lfsconfig });
  await land(first);
  expect((await refused(sync(), 409, "mirror_lfs_server_unchosen")).hint).toContain(`--lfs-url ${named}`);

  const mirror = await call("mirror_set", { lfs_url: `${world.ada.gitUrl()}/info/lfs` });
  expect(mirror.lfs_url).toBe(`${world.url}/${REPO}.git/info/lfs`);
  expect(await sync()).toMatchObject({ went_out: 1 });
  expect(objectsIn(join(world.sandbox.home, "repos", REPO, "lfs/objects"))).toEqual(oidsOf(first));
  expect([objectsIn(theirs), requests]).toEqual([[], []]);
  expect((await call("mirror_set", { lfs_url: "" })).lfs_url).toBeUndefined();
});
