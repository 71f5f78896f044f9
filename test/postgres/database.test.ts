import { expect, onTestFinished, test } from "vitest";
import { openPostgres } from "../../src/adapters/postgres/postgres.ts";
import { migrate } from "../../src/adapters/sql/migrations.ts";
import { searchIndex } from "../../src/adapters/sql/search-ranking.ts";
import { writeDocuments } from "../../src/adapters/sql/search-writing.ts";
import { openSqlite } from "../../src/adapters/sqlite/sqlite.ts";
import { createSandbox } from "../support/cli.ts";
import { createDatabase, query } from "../support/database.ts";
import { eventually, refused } from "../support/world.ts";

const OWN_LOCKS = { locksItsRows: true };

async function open(url) {
  const database = await openPostgres(url);
  onTestFinished(() => database.close());
  return database;
}

async function withCounters() {
  const url = await createDatabase();
  await query(url, "CREATE TABLE counters (id INT PRIMARY KEY, n BIGINT); INSERT INTO counters VALUES (0, 0), (1, 0)");
  return open(url);
}

const bump = (sql, id) => sql.run("UPDATE counters SET n = n + 1 WHERE id = ?", id);
const counts = async (sql) => (await sql.all("SELECT n FROM counters ORDER BY id")).map(({ n }) => n);

function gate() {
  let open: () => void;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

test("text is stored, found and sorted as SQLite does, whatever the database's locale", async () => {
  const url = await createDatabase("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'");
  const keys = ["a", "B", "a\0", "a\0b", "a\x01", "a\x01\x02", "a\x02", "a b", "é", "😀", "?", "~"];
  const sqlite = await openSqlite(createSandbox().path("zz.db"));
  onTestFinished(() => sqlite.close());
  const [expected, actual] = await Promise.all(
    [sqlite, await open(url)].map((database) =>
      database.write(async (sql) => {
        await sql.run(`CREATE TABLE words (key ${database.dialect.text} PRIMARY KEY)`);
        for (const key of keys) await sql.run("INSERT INTO words VALUES (?)", key);
        return sql.all("SELECT key FROM words WHERE key <> '?' AND key <> ? ORDER BY key", "a\0b");
      }),
    ),
  );
  expect(actual).toHaveLength(keys.length - 2);
  expect(actual).toEqual(expected);
});

test("a read sees one snapshot", async () => {
  const database = await withCounters();
  await database.read(async (sql) => {
    await counts(sql);
    await database.write((other) => bump(other, 0));
    expect(await counts(sql)).toEqual([0, 0]);
  });
});

test("a statement sent ahead that fails is the failure of the next, or of the commit", async () => {
  const database = await withCounters();
  for (const next of [counts, async () => {}]) {
    const writing = database.write(async (sql) => {
      await bump(sql, 0);
      sql.sendAhead("UPDATE counters SET n = 1 / n WHERE id = 1");
      await next(sql);
    });
    await expect(writing).rejects.toThrow("division by zero");
  }
  expect(await database.read(counts)).toEqual([0, 0]);
});

test("a look-up by key that was planned while its table was empty does not go on reading all of a repo's rows", async () => {
  const database = await open(await createDatabase());
  await migrate(database);
  const entriesRead = await database.write(async (sql) => {
    const find = (key) => sql.get("SELECT doc FROM asks WHERE repo_id = ? AND key = ?", "repo", `${key}`);
    const indexes = "FROM pg_index WHERE indrelid = 'asks'::regclass";
    const total = async () =>
      Number((await sql.get(`SELECT SUM(pg_stat_get_xact_tuples_returned(indexrelid)) AS total ${indexes}`)).total);
    const columns = "repo_id, key, seq, lane, kind, state, priority, listed, answered, cleared, gathers, doc";
    for (let at = 0; at < 4_000; at++) {
      await find(at);
      await sql.run(`INSERT INTO asks (${columns}) VALUES ('repo', ?, ?, '', '', '', 0, 0, 1, 0, 0, '')`, `${at}`, at);
    }
    const before = await total();
    await find(7);
    return (await total()) - before;
  });
  expect(entriesRead).toBe(1);
});

test("taking a document out of search reads only its own postings", async () => {
  const database = await open(await createDatabase());
  await migrate(database);
  const impacts = Array.from({ length: 200 }, (_, at) => [`term${at}`, 1]);
  const documents = Array.from({ length: 100 }, (_, id) => ({ id, shown: { kind: "file" }, words: [], impacts }));
  const repo = { id: "repo" };
  await database.write((sql) => writeDocuments(sql, repo.id, documents));
  const [rowsRead, left] = await database.write(async (sql) => {
    const relations = "FROM pg_class WHERE relname IN ('search_postings', 'search_postings_pkey')";
    const total = async () =>
      Number((await sql.get(`SELECT SUM(pg_stat_get_xact_tuples_returned(oid)) AS total ${relations}`)).total);
    const before = await total();
    await writeDocuments(sql, repo.id, [], [7]);
    return [(await total()) - before, await sql.all("SELECT DISTINCT document FROM search_postings")];
  });
  expect(rowsRead).toBe(200);
  expect(left.map(({ document }) => document)).toEqual(expect.not.arrayContaining([7]));
  expect(left).toHaveLength(99);
});

test("searches that share a snapshot take turns, and one that fails gives up its turn", async () => {
  const database = await open(await createDatabase());
  await migrate(database);
  const search = { scope: { repoId: "repo" }, query: "two words", limit: 5 };
  let [running, most] = [0, 0];
  const outcomes = await database.read((sql) => {
    let failuresLeft = 10;
    async function all(statement, ...values) {
      if (failuresLeft-- > 0) throw "failed";
      most = Math.max(most, ++running);
      return sql.all(statement, ...values).finally(() => running--);
    }
    const watched = { ...sql, all, get: async (statement, ...values) => (await all(statement, ...values))[0] };
    return Promise.all(Array.from({ length: 40 }, () => searchIndex(watched, search).catch(String)));
  });
  expect(outcomes).toEqual([...Array(10).fill("failed"), ...Array(30).fill([])]);
  expect(most).toBe(8);
});

test("of reads that share a snapshot, only the one at fault fails", async () => {
  const database = await withCounters();
  const faulty = (sql) => sql.all("SELECT 1 / n FROM counters");
  const reads = Array.from({ length: 20 }, (_, at) => database.read(at === 12 ? faulty : counts).catch(String));
  expect(await Promise.all(reads)).toEqual(Array(20).fill([0, 0]).with(12, "error: division by zero"));
});

test("the loser of a deadlock runs again, even if a savepoint caught the error", async () => {
  const database = await withCounters();
  const gates = [gate(), gate()];
  const cross = (id) => async (sql) => {
    await bump(sql, id);
    gates[id].open();
    await gates[1 - id].opened;
    await sql.run("SAVEPOINT command");
    await bump(sql, 1 - id).catch(() => sql.run("ROLLBACK TO SAVEPOINT command"));
  };
  await Promise.all([0, 1].map((id) => database.write(cross(id), OWN_LOCKS)));
  expect(await database.read(counts)).toEqual([2, 2]);
});

test("a writer that freezes loses its lock, and runs again when it thaws", async () => {
  const database = await withCounters();
  const [locked, thaw] = [gate(), gate()];
  const frozen = database.write(async (sql) => {
    await bump(sql, 0);
    locked.open();
    await thaw.opened;
  });
  await locked.opened;
  await database.write((sql) => bump(sql, 0));
  thaw.open();
  await frozen;
  expect(await database.read(counts)).toEqual([2, 0]);
});

test("others hear a change and its maker doesn't; one too large to send wakes everything", async () => {
  const url = await createDatabase();
  const [ours, theirs] = [await open(url), await open(url)];
  const heard = { ours: [], theirs: [] };
  await ours.listen((change) => heard.ours.push(change));
  await theirs.listen((change) => heard.theirs.push(change));
  const change = (...topics) => ({ repoId: "repo-1", topics: new Set(topics) });
  await ours.write((sql) => sql.announce(change("entries")));
  await ours.write((sql) => sql.announce(change("é".repeat(4_000))));
  await theirs.write((sql) => sql.announce(change("last")));
  await eventually(() => heard).toEqual({ ours: [change("last")], theirs: [change("entries"), undefined] });
});

test("commits are synchronous even where the default is not, and the encoding must be UTF8", async () => {
  const url = await createDatabase();
  await query(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET synchronous_commit = off`);
  const setting = await (await open(url)).write((sql) => sql.get("SHOW synchronous_commit"));
  expect(setting).toEqual({ synchronous_commit: "on" });
  const latin = await createDatabase("TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'");
  await refused(openPostgres(latin), 409, "database_encoding");
});
