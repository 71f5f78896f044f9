import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SqliteConnection } from "../../src/adapters/sqlite/connection.ts";
import { createSandbox } from "../support/cli.ts";
import { createWorld, REPO } from "../support/world.ts";

function inDatabase(file, work) {
  const database = new SqliteConnection(file);
  try {
    return work(database);
  } finally {
    database.close();
  }
}

test("against a server, an export holds every Lane, and replaces nothing but an earlier export", async () => {
  const { ada, sandbox, url } = await createWorld();
  const env = { ZZ_URL: url, ZZ_TOKEN: ada.token };
  const exportTo = (...flags) => sandbox.zz(["repo", "export", REPO, ...flags], { env });
  const both = ["--dir", "out", "--sqlite", "out/lanes.db"];
  await ada.call("lane_create", { id: "docs", name: "Docs", objective: "" });
  sandbox.write({ "out/notes.txt": "mine" });
  expect((await exportTo(...both)).stdout).toContain(`git clone --mirror ${url}/${REPO}.git`);
  await ada.post("Later", { lane: "docs" });
  expect((await exportTo(...both)).code).toBe(0);

  const checkout = await ada.clone(REPO, ["--branch", "zz-meta"]);
  await sandbox.git(["diff", "--no-index", "--exit-code", `${checkout}/.zz`, "out/.zz"]);
  expect(readdirSync(sandbox.path("out")).sort()).toEqual([".zz", "lanes.db", "notes.txt"]);
  const file = sandbox.path("out/lanes.db");
  const rows = inDatabase(file, (database) => database.all("SELECT id, json FROM lanes ORDER BY id"));
  expect(rows.map(({ id }) => id)).toEqual(["_repo", "docs"]);
  expect(rows.flatMap(({ json }) => JSON.parse(json).history).sort((a, b) => a.seq - b.seq)).toEqual(
    await ada.history(),
  );

  inDatabase(file, (database) => database.exec("CREATE TABLE mine (note TEXT)"));
  sandbox.write({ "out/.zz/lanes/todo.txt": "mine" });
  for (const flags of [
    ["--dir", "out"],
    ["--dir", checkout],
    ["--sqlite", "out/lanes.db"],
    ["--sqlite", "out/notes.txt"],
  ])
    expect((await exportTo(...flags)).stderr).toContain("not an earlier export");
  expect((await exportTo("--dir", "out/notes.txt")).stderr).toContain("can't be written");
  for (const path of ["out/notes.txt", "out/.zz/lanes/todo.txt"])
    expect(readFileSync(sandbox.path(path), "utf8")).toBe("mine");
});

test("in local mode, the printed command makes a mirror that another home restores", async () => {
  const sandbox = createSandbox();
  const cwd = await sandbox.checkout();
  await sandbox.ok(["repo", "import", cwd]);
  await sandbox.ok(["repo", "grant", "bo@example.com", "viewer", "-R", REPO]);
  const said = await sandbox.ok(["repo", "export", "hello", "--dir", "out"]);
  expect(readFileSync(sandbox.path("out/.zz/format"), "utf8")).toBe("1\n");
  expect((await sandbox.run("sh", ["-c", /git clone .*/.exec(said)[0]])).code).toBe(0);
  const env = { ZZ_HOME: sandbox.path("other-home") };
  const restore = ["repo", "restore", "hello.git", "--name", "back"];
  const { digest } = JSON.parse((await sandbox.zz([...restore, "--json"], { env })).stdout);
  expect(await sandbox.ok([...restore, "--accept", digest], { env })).toMatch(
    /Restored ada@example.com\/back.*released.*none.*no account here.*bo@example.com/s,
  );
});
