import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { createClient } from "../../src/client/index.ts";
import { createSandbox } from "../support/cli.ts";
import { createDatabase, newStorage } from "../support/database.ts";

const ADMIN = "root@example.com";
const read = (name) => readFileSync(new URL(`../../${name}`, import.meta.url), "utf8");

test("the compose file's servers start together on nothing, share one admin, and pass the image's health check", async () => {
  const sandbox = createSandbox();
  const { first, second } = parse(read("compose.yaml").replace(/\$\{ADMIN:[^}]*\}/g, ADMIN), { merge: true }).services;
  const shared = { ZZ_DATABASE: await createDatabase(), ZZ_STORAGE: newStorage() };
  expect(Object.keys(first.environment)).toEqual(expect.arrayContaining(Object.keys(shared)));

  const servers = await Promise.all(
    [first, second].map(({ command: [, ...flags] }, at) =>
      sandbox.serve([...flags, "--host", "127.0.0.1"], { env: { ...shared, ZZ_HOME: sandbox.path(`home-${at}`) } }),
    ),
  );
  const tokens = servers.flatMap(({ token }) => token ?? []);
  expect(tokens).toHaveLength(1);

  const [, ...check] = JSON.parse(/HEALTHCHECK[^[]*(\[.*\])/.exec(read("Containerfile"))[1]);
  for (const { url } of servers) {
    expect(await createClient({ url, token: tokens[0] }).call("whoami")).toMatchObject({ username: ADMIN });
    const args = check.map((word) => word.replace("http://127.0.0.1:7420", url));
    expect((await sandbox.run(process.execPath, args)).code).toBe(0);
  }
  await servers[0].stop();
  const args = check.map((word) => word.replace("http://127.0.0.1:7420", servers[0].url));
  expect((await sandbox.run(process.execPath, args)).code).toBe(1);
});
