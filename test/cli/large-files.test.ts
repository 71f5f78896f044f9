import { chmodSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { installLfs, largeFile, objectsIn, oidsOf, pathWithoutLfs, startBystander, TRACK_BIN } from "../support/lfs.ts";
import { createWorld, REPO } from "../support/world.ts";

const [old, logo, photo, film] = [largeFile("old"), largeFile("logo"), largeFile("photo"), largeFile("film", 200_000)];

/** A checkout with two versions of one LFS file. */
async function project(more = {}) {
  const box = createSandbox();
  await installLfs(box);
  const cwd = await box.checkout("hello", { ...TRACK_BIN, "logo.bin": old.bytes, ...more });
  await box.commit(cwd, { "logo.bin": logo.bytes });
  const stored = (name = "hello", home = box.home) =>
    objectsIn(join(home, "repos/ada@example.com", name, "lfs/objects"));
  return { box, cwd, stored, read: (path) => readFileSync(box.path(path)) };
}

test.each(["local mode", "a server"])(
  "in %s, init, clone, submit and sync carry objects, and never to the server that .lfsconfig names",
  async (mode) => {
    const { requests, lfsconfig } = await startBystander();
    const { box, cwd, stored, read } = await project(lfsconfig);
    // Objects must not have to fit in a request's body.
    const env = mode === "a server" ? (await box.serve([], { env: { ZZ_LIMIT_BODY_BYTES: "100000" } })).env : {};
    const [here, there] = [
      { cwd, env },
      { cwd: "copy", env },
    ];
    expect(await box.zz(["init"], here)).toMatchObject({
      stdout: expect.stringContaining("zz has 2 LFS objects"),
      stderr: expect.stringContaining("git config lfs.url"),
    });
    await box.ok(["repo", "clone", "hello", "copy"], { env });
    expect(read("copy/logo.bin")).toEqual(logo.bytes);

    await box.commit("copy", { "film.bin": film.bytes });
    const { id } = await box.json(["repo", "submit", "--as", "bot"], there);
    expect(await box.ok(["review", id], here)).toContain("An LFS file of 200,000 bytes.");
    await box.ok(["review", id, "--approve"], here);
    await box.commit(cwd, { "photo.bin": photo.bytes });
    await box.ok(["sync"], here);
    await box.ok(["sync"], there);
    expect(read("hello/film.bin").equals(film.bytes)).toBe(true);
    expect(read("copy/photo.bin")).toEqual(photo.bytes);
    expect(await box.git(["status", "--porcelain"], there)).toBe("");
    expect([stored(), requests]).toEqual([oidsOf(old, logo, photo, film), []]);
  },
);

test("stock git-lfs pushes to, pulls from and clones the path remote, which refuses a damaged object", async () => {
  const { box, cwd, stored, read } = await project();
  await box.ok(["init"], { cwd });
  await box.git(["clone", await box.git(["remote", "get-url", "zz"], { cwd }), "copy"]);
  await box.commit(cwd, { "photo.bin": photo.bytes });
  box.write({ [photo.path]: logo.bytes }, join(cwd, ".git/lfs/objects"));
  const pushed = await box.run("git", ["push", "zz", "main"], { cwd });
  expect(pushed).toMatchObject({ code: 1, stderr: expect.stringContaining('"photo.bin" does not have the hash') });
  expect(stored()).toEqual(oidsOf(old, logo));

  box.write({ [photo.path]: photo.bytes }, join(cwd, ".git/lfs/objects"));
  await box.git(["push", "zz", "main"], { cwd });
  await box.git(["pull"], { cwd: "copy" });
  expect([read("copy/logo.bin"), read("copy/photo.bin")]).toEqual([logo.bytes, photo.bytes]);
});

test("init and import get from origin what a clone never fetched, and say what they could not carry", async () => {
  const { box, cwd, stored } = await project();
  const origin = await createWorld({ files: null });
  await box.git(["push", origin.ada.gitUrl(), "main"], { cwd });
  await box.git(["clone", origin.ada.gitUrl(), "clone"]);
  const here = { cwd: "clone" };

  const withoutLfs = await box.zz(["init"], { ...here, env: { PATH: pathWithoutLfs(box) } });
  expect(withoutLfs.code).toBe(0);
  expect(withoutLfs.stderr).toContain('zz lacks 1 LFS object (3,000 bytes) of "logo.bin". The default branch does not');
  expect(withoutLfs.stderr).toContain("git-lfs is not installed");
  expect(withoutLfs.stderr).not.toContain(origin.ada.token);
  expect(stored("clone")).toEqual(oidsOf(logo));
  await box.ok(["init"], here);
  expect([stored("clone"), objectsIn(box.path("clone/.git/lfs/objects"))]).toEqual([oidsOf(old, logo), oidsOf(logo)]);

  await box.ok(["repo", "import", origin.ada.gitUrl(), "--name", "whole"]);
  await box.ok(["repo", "import", origin.ada.gitUrl(), "--name", "latest", "--no-lfs-history"]);
  expect([stored("whole"), stored("latest")]).toEqual([oidsOf(old, logo), oidsOf(logo)]);

  rmSync(join(origin.sandbox.home, "repos", REPO, "lfs/objects", logo.path));
  const { stderr } = await box.zz(["repo", "import", origin.ada.gitUrl(), "--name", "broken"]);
  expect(stderr).toContain("The default branch needs 1 object of those");
  expect(stored("broken")).toEqual(oidsOf(old));
});

test("from a partial clone, sync carries the versions that it pulled past", async () => {
  const { box, cwd, stored } = await project();
  await box.git(["config", "uploadpack.allowFilter", "true"], { cwd });
  await box.git(["clone", "--filter=blob:none", `file://${cwd}`, "partial"]);
  await box.ok(["init"], { cwd: "partial" });
  expect(stored("partial")).toEqual(oidsOf(old, logo));
  for (const { bytes } of [film, photo]) await box.commit(cwd, { "logo.bin": bytes });
  await box.git(["pull"], { cwd: "partial" });
  await box.ok(["sync"], { cwd: "partial" });
  expect(stored("partial")).toEqual(oidsOf(old, logo, film, photo));
});

test("import asks the source for objects, and not the server that its .lfsconfig names", async () => {
  const { requests, lfsconfig } = await startBystander();
  const { box, cwd, stored } = await project(lfsconfig);
  const origin = await createWorld({ files: null });
  await box.git(["-c", `lfs.url=${origin.ada.gitUrl()}/info/lfs`, "push", origin.ada.gitUrl(), "main"], { cwd });
  await box.ok(["repo", "import", origin.ada.gitUrl()]);
  expect([stored(), requests]).toEqual([oidsOf(old, logo), []]);
});

test("a pointer with no object is neither pushed nor submitted, and one that zz has stays a pointer in a clone", async () => {
  const { box, cwd, read } = await project();
  await box.ok(["init"], { cwd });
  await box.commit(cwd, { "photo.bin": photo.pointer });
  for (const command of [["sync"], ["repo", "submit"]])
    expect(await box.zz(command, { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining('"photo.bin"') });

  await box.git(["push", "--no-verify", "zz", "main"], { cwd });
  const cloned = await box.zz(["repo", "clone", "hello", "copy"]);
  expect(cloned).toMatchObject({ code: 0, stderr: expect.stringMatching(/zz lacks 1 LFS object .* "photo.bin"/) });
  expect([read("copy/logo.bin"), `${read("copy/photo.bin")}`]).toEqual([logo.bytes, photo.pointer]);

  await box.git(["lfs", "uninstall", "--skip-repo"]);
  const plain = await box.zz(["repo", "clone", "hello", "plain"], { env: { PATH: pathWithoutLfs(box) } });
  expect(plain).toMatchObject({ code: 0, stderr: expect.stringContaining("git-lfs is not installed") });
  expect(`${read("plain/logo.bin")}`).toBe(logo.pointer);
});

test("a backup, a mirror clone and a plain export all have the objects", async () => {
  const { box, cwd, stored, read } = await project();
  await box.ok(["init"], { cwd });
  await box.commit(cwd, { "photo.bin": photo.bytes });
  await box.ok(["repo", "submit", (await box.json(["repo", "ask", "Add a photo"], { cwd })).id, "--as", "bot"], {
    cwd,
  });
  const all = oidsOf(old, logo, photo);

  expect(await box.ok(["backup", "saved"])).toContain("1 repo and 1 shard, with 3 LFS objects,");
  const restored = { env: { ZZ_HOME: box.path("restored") } };
  await box.ok(["backup", "restore", "saved"], restored);
  expect(stored("hello", box.path("restored"))).toEqual(all);
  const [shard] = (await box.json(["api", "shard_list", JSON.stringify({ repo: REPO })], restored)).items;
  await box.git(["clone", `file://${shard.clone_url}`, "from-shard"]);
  expect(read("from-shard/logo.bin")).toEqual(logo.bytes);
  rmSync(box.path("saved/repos", REPO, "lfs/objects", old.path));
  const damaged = await box.zz(["backup", "restore", "saved"], { env: { ZZ_HOME: box.path("damaged") } });
  expect(damaged).toMatchObject({ code: 1, stderr: expect.stringContaining("should hold 3 LFS objects, and holds 2") });

  const said = await box.ok(["repo", "export", "hello", "--plain", "plain"]);
  expect(objectsIn(box.path("plain/lfs/objects"))).toEqual(oidsOf(photo));
  const [copyRepo, copyObjects] = said.match(/(?<=: )git .*/g);
  const moved = { env: { ZZ_HOME: box.path("moved") } };
  await box.run("sh", ["-c", copyRepo]);
  expect(await box.ok(["repo", "restore", "hello.git", "--name", "bare"], moved)).toContain("lacks 3 LFS objects");
  expect((await box.run("sh", ["-c", copyObjects])).code).toBe(0);
  expect((await box.json(["repo", "restore", "hello.git"], moved)).lfs_missing).toBeUndefined();
  expect(stored("hello", box.path("moved"))).toEqual(all);
});

test("a file under another filter is submitted only as that filter made it, and can't be edited in review", async () => {
  const box = createSandbox();
  const cwd = await box.checkout("hello", { ".gitattributes": `*.key filter=rot\n${TRACK_BIN[".gitattributes"]}` });
  await box.ok(["init"], { cwd });
  box.write({ "a.key": "secret\n" }, cwd);
  await box.git(["add", "."], { cwd });
  const submit = ["repo", "submit", "-m", "Add a key", "--as", "bot"];
  expect(await box.zz(submit, { cwd })).toMatchObject({ code: 1, stderr: expect.stringMatching(/"a.key".*"rot"/) });
  await box.git(["config", "filter.rot.clean", "tr a-z n-za-m"], { cwd });
  await box.git(["add", "--renormalize", "."], { cwd });
  const { id } = await box.json(submit, { cwd });

  function edit(script) {
    box.write({ editor: `#!/bin/sh\n${script}\n` });
    chmodSync(box.path("editor"), 0o755);
    return box.zz(["review", id, "--edit", "--approve"], {
      cwd,
      env: { EDITOR: box.path("editor"), TMPDIR: box.root },
    });
  }
  expect(await edit("echo raw > a.key")).toMatchObject({ code: 1, stderr: expect.stringMatching(/"a.key".*"rot"/) });
  expect(await edit("echo drawing > b.bin")).toMatchObject({ code: 0 });
  await box.git(["fetch", "zz"], { cwd });
  expect(await box.git(["show", "zz/main:a.key"], { cwd })).toBe("frperg");
  expect(await box.git(["show", "zz/main:b.bin"], { cwd })).toMatch(/^version .*\nsize 8$/s);
});
