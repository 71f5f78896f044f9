import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { TLSSocket } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { createDatabase, query } from "../support/database.ts";

/** Stands in front of a database, and offers only TLS, or both. `usedTls` says how the last session came. */
async function frontFor(database: string, files: { key: Buffer; cert: Buffer }, onlyTls: boolean) {
  const { hostname: host, port } = new URL(database);
  const front = { port: 0, usedTls: undefined };
  function relay(near, first?) {
    const far = connect({ host, port: Number(port) });
    near.once("data", () => (front.usedTls = !first));
    if (first) far.write(first);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  }
  const server = createServer((socket) =>
    socket
      .on("error", () => {})
      .once("data", (first) => {
        if (first.length === 8) socket.write("S", () => relay(new TLSSocket(socket, { isServer: true, ...files })));
        else if (!onlyTls) relay(socket, first);
        else socket.end(`E\0\0\0\x22SFATAL\0C28000\0Mno encryption\0\0`);
      }),
  ).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return Object.assign(front, { port: server.address().port });
}

test("a URL connects when psql's does, and with TLS when psql's does", async () => {
  const sandbox = createSandbox();
  const database = await createDatabase();
  for (const name of ["own", "other"]) {
    const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    expect((await sandbox.run("openssl", ["req", "-x509", ...key, "-out", `${name}.crt`, ...subject])).code).toBe(0);
  }
  const files = { key: readFileSync(sandbox.path("own.key")), cert: readFileSync(sandbox.path("own.crt")) };
  const [both, onlyTls] = [await frontFor(database, files, false), await frontFor(database, files, true)];
  const { username, password, pathname, port } = new URL(database);
  const plain = { port, usedTls: undefined };
  const [own, other] = ["own", "other"].map((name) => `sslrootcert=${sandbox.path(`${name}.crt`)}`);
  const cases = [
    ...["", "sslmode=disable", "sslmode=allow", "sslmode=prefer", "sslmode=require", "ssl=true"].map((query) => [
      both,
      query,
    ]),
    ...["sslmode=verify-full", "sslmode=verify-ca", "sslmode=no-verify"].map((query) => [both, query]),
    ...["require", "verify-ca", "verify-full"].flatMap((mode) =>
      [own, other].map((root) => [both, `sslmode=${mode}&${root}`]),
    ),
    [both, `sslmode=verify-full&${own}&host=localhost`],
    [both, "", { PGSSLMODE: "disable" }],
    [onlyTls, "sslmode=allow"],
    [onlyTls, "sslmode=disable"],
    [plain, "sslmode=prefer"],
    [plain, "sslmode=require"],
  ];
  const outcomes = new Set();
  for (const [front, query, env] of cases) {
    const url = `postgresql://${username}:${password}@127.0.0.1:${front.port}${pathname}${query && `?${query}`}`;
    const outcome = ({ code }) => (code === 0 ? `connects${front.usedTls ? " with TLS" : ""}` : "fails");
    const expected = outcome(await sandbox.run("psql", [url, "-c", "SELECT 1"], { env }));
    const result = await sandbox.zz(["repo", "list"], { env: { ...env, ZZ_DATABASE: url } });
    expect(outcome(result), `${query}: ${result.stderr}`).toBe(expected);
    if (expected === "fails") expect(result.stderr, query).toMatch(/hint: .*(ssl|pg_hba|verify-)/);
    expect(result.stderr).not.toContain(password);
    outcomes.add(expected);
  }
  expect(outcomes.size).toBe(3);
});

test("a local command in a new home uses ZZ_DATABASE, at the first of its hosts that answers", async () => {
  const sandbox = createSandbox();
  const database = await createDatabase();
  const closed = createServer().listen(0, "127.0.0.1");
  await once(closed, "listening");
  const ZZ_DATABASE = database.replace("@", `@127.0.0.1:${closed.address().port},`);
  await once(closed.close(), "close");
  await sandbox.ok(["init"], { cwd: await sandbox.checkout("hello"), env: { ZZ_DATABASE } });
  expect(await query(database, "SELECT slug FROM repos")).toEqual([{ slug: "ada@example.com/hello" }]);
  expect(existsSync(`${sandbox.home}/state/zz.db`)).toBe(false);
});
