// The least that a durable write over HTTP can cost: one Hono route, and one insert, committed in groups.
import { serve } from "@hono/node-server";
import { DatabaseSync } from "@photostructure/sqlite";
import { Hono } from "hono";

const database = new DatabaseSync(process.argv[2] as string);
database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE bodies (body TEXT NOT NULL)");
const insert = database.prepare("INSERT INTO bodies (body) VALUES (?)");

function insertAll(bodies: string[]): void {
  database.exec("BEGIN");
  for (const body of bodies) insert.run(body);
  database.exec("COMMIT");
}

let group: { bodies: string[]; committed: Promise<void> } | undefined;

function store(body: string): Promise<void> {
  group ??= {
    bodies: [],
    committed: new Promise((resolve) => setImmediate(resolve)).then(() => {
      insertAll(group?.bodies ?? []);
      group = undefined;
    }),
  };
  group.bodies.push(body);
  return group.committed;
}

const app = new Hono().post("/api/v1/:operation", async (context) => {
  await store(JSON.stringify(await context.req.json()));
  return context.json({ id: "ask-0000000000" });
});
serve({ fetch: app.fetch, port: 0, hostname: "127.0.0.1" }, ({ port }) => console.log(`http://127.0.0.1:${port}`));
