import { SqlStorage } from "../../src/adapters/sql/storage.ts";
import { sha256 } from "../../src/engine/digest.ts";
import { BLANK_SETTINGS } from "../../src/engine/schema/repo-row.ts";

const ADA = "ada@example.com";
const AT = "2026-12-01T09:00:00.000Z";

function repoNamed(name) {
  const slug = `${ADA}/${name}`;
  return {
    id: name,
    slug,
    folder: slug,
    default_branch: "main",
    created_at: AT,
    seq: 0,
    published_seq: 0,
    settings: BLANK_SETTINGS,
  };
}

const put = (db, repo, table, key, doc, before?) =>
  db.rows.write(repo, table, [{ key, before, after: { doc, json: JSON.stringify(doc) } }]);
const keysOf = async (db, repo, table, question, ...args) =>
  (await db.rows.find(repo, table, question, args)).map(({ key }) => key);
const entry = (seq, lane = "_repo") => ({ seq, id: `e${seq}`, type: "HOLD", lane, from: ADA, at: AT });

/**
 * What `ports/storage.ts` and `ports/directory.ts` promise. It runs on each adapter, and uses nothing but those ports. It is
 * given `test` and `expect`, since Vitest's own don't run in a Worker. `openDatabase` gives an empty one, with its tables.
 */
export function storageContract({ test, expect, openDatabase }) {
  async function openStorage() {
    const storage = new SqlStorage(await openDatabase());
    await storage.write(async (db) => {
      for (const name of ["b", "A"]) await db.repos.insert(repoNamed(name));
    });
    return storage;
  }

  test("a write that fails leaves nothing, even if the failure is that of a call which was not awaited", async () => {
    const storage = await openStorage();
    const failing = storage.write(async (db) => {
      db.history.append("A", [entry(1)]);
      throw new Error("refused");
    });
    await expect(failing).rejects.toThrow("refused");
    const repeating = storage.write(async (db) => {
      db.history.append("A", [entry(1), entry(2)]);
      db.history.append("A", [entry(2)]);
      db.history.append("A", [entry(3)]);
    });
    await expect(repeating).rejects.toThrow(/unique/i);
    expect(await storage.read((db) => db.history.after("A", { after: 0, limit: 9 }))).toEqual([]);
  });

  test("a write is run again if the key of a new row is taken", async () => {
    const storage = await openStorage();
    const keys = ["a", "a", "b"];
    async function addOne(db) {
      const doc = { agent: keys.shift() };
      db.rows.write("A", "watches", [{ key: doc.agent, after: { doc, json: JSON.stringify(doc) }, isNew: true }]);
      return doc.agent;
    }
    expect([await storage.write(addOne), await storage.write(addOne)]).toEqual(["a", "b"]);
  });

  test("writers of one repo take turns", async () => {
    const storage = await openStorage();
    async function addOne(db) {
      const { repo } = await db.repos.lock("A");
      db.repos.update(repo, { ...repo, seq: repo.seq + 1 });
    }
    await Promise.all(Array.from({ length: 12 }, () => storage.write(addOne, { locksItsRows: true })));
    expect((await storage.read((db) => db.repos.withId("A"))).seq).toBe(12);
  });

  test("a repo has the version that it was given, and the directory a new one after each of its writes", async () => {
    const storage = await openStorage();
    const versions = () => storage.readLatest((db) => db.repos.versions(["A", "gone"]));
    const { directory } = await versions();
    await storage.write(async (db) => db.repos.update(repoNamed("A"), repoNamed("A"), "next"), { locksItsRows: true });
    expect(await versions()).toEqual({ directory, repos: new Map([["A", "next"]]) });
    await storage.write((db) => db.accounts.insert(ADA, AT));
    const { version, directoryVersion } = await storage.read((db) => db.repos.withVersion("A"));
    expect([version, directoryVersion === directory]).toEqual(["next", false]);
  });

  test("a key with half of a surrogate pair is found, alone or among others", async () => {
    const storage = await openStorage();
    const [odd, doc] = ["a\ud83d", { ...entry(1), agent: ADA }];
    await storage.write(async (db) => {
      for (const key of [odd, "plain"]) put(db, "A", "watches", key, doc);
    });
    const found = (...keys) =>
      storage.read(async ({ rows }) => [...(await rows.get("A", "watches", keys)).keys()].sort());
    expect(await found(odd)).toEqual([odd]);
    expect(await found("absent", "plain", odd)).toEqual([odd, "plain"]);
  });

  test("a question names every table that it reads", async () => {
    const storage = await openStorage();
    const read = (...question) => storage.read(async ({ rows }) => [...new Set(rows.tablesRead(...question))]);
    expect(await read("seats", "activeOfAgent", [ADA])).toEqual(["seats"]);
    expect(await read("lanes", "family", ["_repo"])).toEqual(["lanes"]);
    expect(await read("firings", "newestInForce", [1])).toEqual(["firings", "changesets"]);
    expect(await read("changesets", "withMergeGrant", [])).toEqual(["changesets", "links"]);
  });

  test("a history is read by seq or by Lane, and never another repo's", async () => {
    const storage = await openStorage();
    await storage.write(async (db) => {
      for (const seq of [1, 2, 3, 4]) db.history.append("A", [entry(seq, seq % 2 ? "odd" : "even")]);
      db.history.append("b", [entry(5, "odd")]);
    });
    const seqs = (read) => storage.read(async ({ history }) => (await read(history)).map(({ seq }) => seq));
    expect(await seqs((history) => history.after("A", { after: 1, limit: 2 }))).toEqual([2, 3]);
    expect(await seqs((history) => history.after("A", { after: 0, lane: "odd", limit: 9 }))).toEqual([1, 3]);
    expect(await seqs((history) => history.newest("A", "even", { limit: 2, bytes: 1_000 }))).toEqual([2, 4]);
  });

  test("a page ends at its count or its size in bytes, has at least one item, and says whether more follow", async () => {
    const storage = await openStorage();
    const docs = [10, 10, 400, 10, 10].map((length, index) => ({ ...entry(index + 1), agent: "é".repeat(length) }));
    await storage.write(async (db) => {
      for (const doc of docs) {
        db.history.append("A", [doc]);
        put(db, "A", "watches", String(doc.seq), doc);
      }
    });
    const sizeOf = (count) =>
      Buffer.byteLength(
        docs
          .slice(0, count)
          .map((doc) => JSON.stringify(doc))
          .join(""),
      );
    for (const [after, limit, bytes, seqs, more] of [
      [0, 9, sizeOf(3), [1, 2, 3], true],
      [0, 9, sizeOf(3) - 1, [1, 2], true],
      [0, 1, sizeOf(5), [1], true],
      [0, 5, sizeOf(5), [1, 2, 3, 4, 5], false],
      [2, 9, 1, [3], true],
      [4, 9, 1, [5], false],
      [5, 9, 1e14, [], false],
    ]) {
      const expected = { texts: seqs.map((seq) => JSON.stringify(docs[seq - 1])), more };
      await storage.read(async ({ history, rows }) => {
        expect(await history.page("A", { after }, { limit, bytes })).toEqual(expected);
        expect(await rows.findPage("A", "watches", "afterKey", [String(after)], { limit, bytes })).toEqual(expected);
      });
    }
  });

  test("rows keep any text, sort bytewise, and follow an update and a deletion", async () => {
    const storage = await openStorage();
    const keys = ["a", "B", "é", "a\0b", "'; --"];
    await storage.write(async (db) => {
      const rows = keys.map((key) => ({ key, after: { doc: { agent: key }, json: JSON.stringify({ agent: key }) } }));
      db.rows.write("A", "watches", rows);
      const timer = { kind: "vote", subject: "v", due_ms: 10 };
      put(db, "A", "timers", "vote v", timer);
      put(db, "A", "timers", "vote v", { ...timer, due_ms: 30 }, timer);
      db.rows.write("A", "watches", [{ key: "B", before: { agent: "B" }, after: undefined }]);
    });
    await storage.read(async (db) => {
      expect(await keysOf(db, "A", "watches", "all")).toEqual(["'; --", "a", "a\0b", "é"]);
      expect(await keysOf(db, "b", "watches", "all")).toEqual([]);
      const found = await db.rows.get("A", "watches", ["a\0b", "B", "é"]);
      expect(found).toEqual(new Map(["a\0b", "é"].map((agent) => [agent, JSON.stringify({ agent })])));
      expect([await keysOf(db, "A", "timers", "dueBy", 29), await keysOf(db, "A", "timers", "dueBy", 30)]).toEqual([
        [],
        ["vote v"],
      ]);
    });
  });

  test("links are a set, with sources of any length, and tallies add up", async () => {
    const storage = await openStorage();
    const long = "x/".repeat(5_000);
    await storage.write(async ({ rows }) => {
      const link = (target, isLinked = true) => ({ kind: "contests", source: long, target, isLinked });
      rows.writeLinks("A", [link("a", false), link("b"), link("a"), link("b"), link("c"), link("c", false)]);
      for (const step of [3, -1]) rows.addToTallies("A", [["task:open", step]]);
    });
    const linked = (...sources) => storage.read(({ rows }) => rows.linked("A", "contests", sources));
    expect(await linked(long)).toEqual([["a", "b"]]);
    for (const source of ["half \ud83d", "a\0b\x01", "\ufeffmarked"]) {
      await storage.write(async ({ rows }) =>
        rows.writeLinks("A", [{ kind: "contests", source, target: "t", isLinked: true }]),
      );
      expect(await linked(source, "none")).toEqual([["t"], []]);
    }
    expect(await linked("none", long, long)).toEqual([[], ["a", "b"], ["a", "b"]]);
    expect(await storage.read(({ rows }) => rows.tallies("A"))).toEqual(new Map([["task:open", 2]]));
  });

  test("undone work is found by its kind, its time and its repo", async () => {
    const storage = await openStorage();
    await storage.write(async (db) => {
      for (const due_ms of [70, 50, 900])
        put(db, "A", "timers", `vote ${due_ms}`, { kind: "vote", subject: `${due_ms}`, due_ms });
      put(db, "b", "intents", "main", { ref: "main" });
      db.rows.addToTallies("b", [["ready:submit_changeset", 1]]);
      db.rows.addToTallies("A", [["ready:submit_changeset", 0]]);
    });
    const undone = (...args) => storage.read(({ repos }) => repos.undoneWork(...args));
    const every = [
      "timers",
      "intents",
      "settings",
      "runbooks",
      "cascades",
      "landings",
      "bin",
      "checks",
      "checkpoint",
      "mirror",
    ];
    expect(await undone(every, 100)).toEqual([
      { repoId: "A", kind: "timers", dueMs: 50 },
      { repoId: "b", kind: "intents", dueMs: 0 },
      { repoId: "b", kind: "landings", dueMs: 0 },
    ]);
    expect(await undone(every, 49, "A")).toEqual([]);
    expect(await undone(["intents"], 100, "b")).toEqual([{ repoId: "b", kind: "intents", dueMs: 0 }]);
  });

  test("a slug is taken whatever its case, and a repo is readable only by a grant within a token's limits", async () => {
    const storage = await openStorage();
    await storage.write(async (db) => {
      expect(await db.repos.insert({ ...repoNamed("a"), id: "other" })).toBe(false);
      for (const repo of ["A", "b"])
        put(db, repo, "grants", `${ADA}[bot]`, { principal: `${ADA}[bot]`, role: "maintainer" });
    });
    const readable = (...args) =>
      storage.read(async ({ repos }) => (await repos.readableBy(...args)).map(({ id }) => id));
    expect(await readable({ account: ADA })).toEqual(["A", "b"]);
    expect(await readable({ account: ADA }, { after: `${ADA}/a`, limit: 9 })).toEqual(["b"]);
    expect(await readable({ account: ADA, only: ["b"] })).toEqual(["b"]);
    expect(await readable({ account: "eve@example.com" })).toEqual([]);
    await storage.write((db) => db.repos.delete("A"));
    expect(
      await storage.read((db) => Promise.all([db.rows.highestRole("A", ADA), db.rows.highestRole("b", ADA)])),
    ).toEqual([null, "maintainer"]);
  });

  test("a token is found by its secret with its account's standing, and ends with the account's others", async () => {
    const storage = await openStorage();
    const token = (id, agent) => ({ id, agent, name: "", created_at: AT, expires_at: null });
    const insert = () => storage.write(({ accounts }) => accounts.insert(ADA, AT));
    expect([await insert(), await insert()]).toEqual([true, false]);
    await storage.write(async ({ accounts, tokens }) => {
      await tokens.insert(token("own", ADA), sha256("one"));
      await tokens.insert(token("bot", `${ADA}[bot]`), sha256("two"), { max_role: "viewer" });
      await accounts.setDisabled(ADA, { at: AT, cause: "admin" });
    });
    const revoke = (of) => storage.write(({ tokens }) => tokens.revokeAll(of, ADA, AT));
    expect([await revoke("agent"), await revoke("account")]).toEqual([1, 1]);
    await storage.read(async ({ tokens }) => {
      expect(await tokens.withSecret("two")).toMatchObject({
        id: "bot",
        disabled_at: AT,
        revoked_at: AT,
        limits: { max_role: "viewer" },
      });
      expect(await tokens.withSecret(sha256("two"))).toBeUndefined();
    });
  });

  test("a sign-in expires, and the first reply under a key stands", async () => {
    const storage = await openStorage();
    const link = { hash: "h", kind: "link", name: ADA, payer: "", expires_ms: 100, doc: {} };
    await storage.write(async ({ signIns, replies }) => {
      await signIns.put(0, link);
      for (const result of ["first", "second"]) replies.add([{ key: "key", request: "r", result, atMs: 5 }]);
    });
    await storage.read(async ({ signIns, replies }) => {
      expect([await signIns.find(99, ["link"], "name", ADA), await signIns.find(100, ["link"], "name", ADA)]).toEqual([
        [link],
        [],
      ]);
      expect(await replies.get(["key", "other"])).toEqual(new Map([["key", { request: "r", result: "first" }]]));
    });
  });

  test("writes to the directory take turns", async () => {
    const storage = await openStorage();
    const addOne = async ({ signIns }) => {
      const entries = await signIns.allowList();
      await signIns.setAllowList([...entries, `${entries.length}`]);
    };
    await Promise.all(Array.from({ length: 12 }, () => storage.write(addOne)));
    expect(await storage.read((db) => db.signIns.allowList())).toHaveLength(12);
  });

  test("a repo's text of megabytes is kept whole, and counts in full towards a page", async () => {
    const storage = await openStorage();
    const docs = ["é\0".repeat(600_000), "short", "\u0001\u0004000000000001texts/"].map((agent, at) => ({
      ...entry(at + 1),
      agent,
    }));
    const [long] = docs.map((doc) => JSON.stringify(doc));
    const readBack = await storage.write(async (db) => {
      db.history.append("A", docs);
      db.replies.add([{ key: "key", request: "r", result: docs[2].agent, atMs: 5 }]);
      put(db, "A", "watches", "long", docs[0]);
      return db.rows.get("A", "watches", ["long"]);
    });
    expect(readBack.get("long") === long).toBe(true);
    await storage.read(async ({ history, replies }) => {
      const page = await history.page("A", { after: 0 }, { limit: 9, bytes: Buffer.byteLength(long) });
      expect([page.texts.length, page.texts[0] === long, page.more]).toEqual([1, true, true]);
      expect((await replies.get(["key"])).get("key").result).toBe(docs[2].agent);
    });
  });

  test("a question may name hundreds of values, or a long word", async () => {
    const storage = await openStorage();
    const [many, word] = [Array.from({ length: 300 }, (_, at) => `r${at}`), "x_".repeat(40)];
    const voter = `${"v".repeat(60)}@example.com`;
    await storage.write(async (db) => {
      for (const repo of ["A", "b"]) put(db, repo, "grants", ADA, { principal: ADA, role: "owner" });
      put(db, "b", "votes", "v", { id: "v", seq: 1, state: "open", electorate: [ADA, voter], deadline: AT });
      put(db, "A", "votes", "v", { id: "v", seq: 1, state: "open", from: voter, electorate: [ADA], deadline: AT });
      const change = {
        seq: 1,
        lane: "_repo",
        state: "in_review",
        target: "main",
        head: "",
        write_set: [],
        author: ADA,
      };
      for (const id of ["with", "without"])
        put(db, "A", "changesets", id, { ...change, id, message: id === "with" ? `a${word}b` : "x" });
    });
    await storage.read(async (db) => {
      const ids = async (...args) => (await db.repos.readableBy(...args)).map(({ id }) => id);
      expect(await ids({ account: ADA, only: [...many, "b"] })).toEqual(["b"]);
      expect(await ids({ account: ADA }, undefined, { agent: voter, orVoting: true })).toEqual(["b"]);
      expect(await keysOf(db, "A", "changesets", "matching", "newest", 9, { columns: {}, words: [word] }, 9)).toEqual([
        "with",
      ]);
    });
  });
}
