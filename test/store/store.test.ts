import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { indexDifferences } from "../../src/adapters/sql/index-differences.ts";
import { migrate } from "../../src/adapters/sql/migrations.ts";
import { openSqlite } from "../../src/adapters/sqlite/sqlite.ts";
import { BLANK_SETTINGS } from "../../src/engine/schema/repo-row.ts";
import { rebuildIndexes } from "../../src/engine/store/replay.ts";
import { conflict } from "../../src/protocol/refusal.ts";
import { rootLane } from "../../src/protocol/rules/lanes.ts";
import { bareStore } from "../support/store.ts";

const ada = "ada@example.com";
const repo = {
  id: "repo-1",
  slug: `${ada}/text`,
  folder: `${ada}/text`,
  default_branch: "main",
  created_at: "2026-12-01T09:00:00.000Z",
  seq: 0,
  published_seq: 0,
  settings: BLANK_SETTINGS,
};

async function openDatabase() {
  const folder = mkdtempSync(join(tmpdir(), "zz-store-"));
  const database = await openSqlite(join(folder, "zz.db"));
  onTestFinished(async () => {
    await database.close();
    rmSync(folder, { recursive: true });
  });
  await migrate(database);
  return database;
}

let count = 0;

function storeOn(database, ids = []) {
  const newId = (prefix) => (prefix === "ask" && ids.shift()) || `${prefix}-${++count}`;
  return bareStore(database, { clock: Date.now, newId });
}

async function openStore(ids = [], wrap = (database) => database) {
  const store = storeOn(wrap(await openDatabase()), ids);
  await store.create(repo, (tx) => tx.append([rootLane(ada, repo.slug, "")]));
  return store;
}

async function post(tx, description) {
  const id = tx.context.newId("ask");
  await tx.append([{ type: "ASK", id, lane: "_repo", from: ada, kind: "work", payload: { description } }]);
  return id;
}

test("commands that arrive together share a commit, and one that fails leaves no trace and no gap", async () => {
  const store = await openStore();
  const commits = [];
  store.changes.subscribe(repo.id, (change) => commits.push(change));

  const results = await Promise.allSettled([
    store.write(repo, (tx) => post(tx, "first")),
    store.write(repo, async (tx) => {
      await post(tx, "doomed");
      throw new Error("no");
    }),
    store.write(repo, (tx) => post(tx, "third")),
  ]);

  expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(commits).toHaveLength(1);
  const entries = await store.read(repo, (state) => state.entries({ after: 1, limit: 10 }));
  expect(entries.map(({ seq, payload }) => [seq, payload.description])).toEqual([
    [2, "first"],
    [3, "third"],
  ]);
  expect(await store.read(repo, async (state) => (await state.tallies())("task:open"))).toBe(2);
});

test("a command that fails after a question has sent its writes is undone, and the others are kept", async () => {
  const store = await openStore();
  const results = await Promise.allSettled([
    store.write(repo, (tx) => post(tx, "first")),
    store.write(repo, async (tx) => {
      await post(tx, "doomed");
      throw conflict("late", `It saw ${(await tx.tasks.all()).length} tasks.`, "Give up.");
    }),
    store.write(repo, (tx) => post(tx, "third")),
  ]);

  expect(results.map(({ reason }) => reason?.message)).toEqual([undefined, "It saw 2 tasks.", undefined]);
  const tasks = await storeOn(store.storage.database).read(repo, (state) => state.tasks.find("oldestFirst"));
  expect(tasks.map(({ seq, description }) => [seq, description])).toEqual([
    [2, "first"],
    [3, "third"],
  ]);
});

test("a group writes a row once, however many of its commands change it, and asks nothing that it knows", async () => {
  const statements = [];
  const noting =
    (send) =>
    (statement, ...values) =>
      statements.push(statement) && send(statement, ...values);
  const store = await openStore(["ask-once"], (real) => ({
    ...real,
    write: (work) =>
      real.write((sql) =>
        work({ ...sql, get: noting(sql.get), all: noting(sql.all), sendAhead: noting(sql.sendAhead) }),
      ),
  }));
  const work = (id) =>
    Promise.all([store.write(repo, (tx) => post(tx, "x")), store.write(repo, (tx) => complete(tx, id))]);
  await work("ask-once");
  statements.length = 0;
  const id = await store.write(repo, (tx) => post(tx, "known"));
  await work(id);
  const tablesOf = (verb) =>
    statements.filter((text) => text.startsWith(verb)).map((text) => /(?:FROM|INTO) (\w+)/.exec(text)[1]);
  expect(tablesOf("SELECT")).toEqual(["directory_version", "directory_version"]);
  expect(tablesOf("INSERT").filter((table) => table === "asks")).toHaveLength(2);
});

test("an id that another process has used is drawn again", async () => {
  const store = await openStore(["ask-aaaa"]);
  await store.write(repo, (tx) => post(tx, "old"));
  const other = storeOn(store.storage.database, ["ask-aaaa", "ask-bbbb"]);
  expect(await other.write(repo, (tx) => post(tx, "new"))).toBe("ask-bbbb");
  expect((await other.read(repo, (state) => state.tasks.need("ask-aaaa"))).description).toBe("old");
});

test("working state that another process wrote is seen, though the history has not grown", async () => {
  const store = await openStore();
  const watchers = (state) => state.rows("watches").all();
  const everyWay = async () => [
    await store.readHeld(repo, watchers),
    await store.read(repo, watchers),
    await store.write(repo, watchers),
  ];
  expect([await everyWay(), await everyWay()].flat(2)).toEqual([]);
  await storeOn(store.storage.database).write(repo, async (tx) => tx.rows("watches").put({ agent: ada }));
  expect(await everyWay()).toEqual(Array(3).fill([{ agent: ada }]));
});

test("a new id that repeats an old one is drawn again, and the old Ask is untouched", async () => {
  const store = await openStore(["ask-aaaa", "ask-aaaa", "ask-bbbb"]);
  expect(await store.write(repo, (tx) => post(tx, "old"))).toBe("ask-aaaa");
  expect(await store.write(repo, (tx) => post(tx, "new"))).toBe("ask-bbbb");
  expect((await store.read(repo, (state) => state.tasks.need("ask-aaaa"))).description).toBe("old");
});

test("text with NUL and a lone surrogate reads back as it was written", async () => {
  const store = await openStore();
  const text = "a\0b\ud800c'); DROP TABLE asks; --";
  const id = await store.write(repo, (tx) => post(tx, text));
  expect((await store.read(repo, (state) => state.asks.need(id))).payload.description).toBe(text);
});

test("a database from a newer zz is refused", async () => {
  const database = await openDatabase();
  await database.write((sql) => sql.run("INSERT INTO migrations (version) VALUES (9999)"));
  await expect(migrate(database)).rejects.toMatchObject({ code: "database_too_new" });
});

test("a damaged index is found by replay, and rebuilt from the history", async () => {
  const store = await openStore();
  const id = await store.write(repo, (tx) => post(tx, "kept"));
  const differences = async () => {
    const scratch = await openDatabase();
    return store.read(repo, (state) => indexDifferences(state, scratch));
  };
  expect(await differences()).toEqual([]);
  await store.storage.database.write((sql) => sql.run("UPDATE tasks SET state = 'landed'"));
  await store.storage.database.write((sql) => sql.run("DELETE FROM asks"));
  expect(await differences()).toEqual([`asks ${id}`, `tasks ${id}`]);
  await store.write(repo, rebuildIndexes);
  expect(await differences()).toEqual([]);
});

const complete = (tx, ask) =>
  tx.append([{ type: "ANSWER", lane: "_repo", from: ada, ask, action: "complete", payload: {} }]);

/** Whether an Ask is answered, to a reader and then to a writer. */
async function answered(store, id) {
  const look = async (state) => (await state.asks.need(id)).answer !== null;
  return [await store.read(repo, look), await store.write(repo, look)];
}

test("rows that a command touched are not read again, until another process writes", async () => {
  const reads = [];
  const counting = (work) => (sql) => work({ ...sql, get: (...words) => reads.push(words[0]) && sql.get(...words) });
  const store = await openStore([], (real) => ({
    ...real,
    read: (work) => real.read(counting(work)),
    write: (work) => real.write(counting(work)),
  }));
  const id = await store.write(repo, (tx) => post(tx, "shared"));
  reads.length = 0;
  expect(await answered(store, id)).toEqual([false, false]);
  expect(reads.filter((statement) => !statement.includes("FROM repos"))).toEqual([]);
  await storeOn(store.storage.database).write(repo, (tx) => complete(tx, id));
  expect(await answered(store, id)).toEqual([true, true]);
});

test("a row that was written and then rolled back is not remembered, whether its command or its commit failed", async () => {
  let failsToCommit = false;
  const store = await openStore([], (real) => ({
    ...real,
    write: (work) => real.write((sql) => work(sql).then((done) => (failsToCommit ? Promise.reject("full") : done))),
  }));
  const id = await store.write(repo, (tx) => post(tx, "kept"));
  const refusing = store.write(repo, async (tx) => {
    await complete(tx, id);
    tx.flush();
    throw conflict("late", "No.", "Give up.");
  });
  await expect(refusing).rejects.toMatchObject({ code: "late" });
  expect(await answered(store, id)).toEqual([false, false]);
  failsToCommit = true;
  await expect(store.write(repo, (tx) => complete(tx, id))).rejects.toBe("full");
  failsToCommit = false;
  expect(await answered(store, id)).toEqual([false, false]);
});

test("a damaged row that was read is forgotten by a rebuild, even by the next command of the same commit", async () => {
  const { database } = (await openStore()).storage;
  const id = await storeOn(database).write(repo, (tx) => post(tx, "whole"));
  await database.write((sql) => sql.run("UPDATE tasks SET doc = replace(doc, 'whole', 'damaged')"));
  const store = storeOn(database);
  const describe = () => store.write(repo, async (tx) => (await tx.tasks.need(id)).description);
  const results = await Promise.all([describe(), store.write(repo, rebuildIndexes), describe()]);
  expect(results).toEqual(["damaged", undefined, "whole"]);
});

test("changing a row's object changes nothing for the next transaction", async () => {
  const store = await openStore();
  const id = await store.write(repo, (tx) => post(tx, "mine"));
  const look = (state) => state.tasks.need(id);
  (await store.write(repo, look)).description = "scribbled on";
  expect((await store.read(repo, look)).description).toBe("mine");
});
