import { expect, test } from "vitest";
import { openHomeDatabase } from "../../src/adapters/home/database.ts";
import { openHome } from "../../src/adapters/home/home.ts";
import { MIGRATIONS } from "../../src/adapters/sql/migrations.ts";
import { selectRepos } from "../../src/adapters/sql/repos.ts";
import { bareStore } from "../support/store.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";

/** Changes of Roles as an older zz recorded them, with nothing following from any. */
const OLD_HISTORY = [
  ["gone@example.com", "maintainer"],
  ["gone@example.com[bot]", "maintainer"],
  ["gone@example.com", null],
  ["lower@example.com", "maintainer"],
  ["lower@example.com[bot]", "maintainer"],
  ["lower@example.com", "viewer"],
  ["back@example.com", "maintainer"],
  ["back@example.com", null],
  ["back@example.com[bot]", "maintainer"],
  ["never@example.com[bot]", "maintainer"],
];

const LEFT = [
  "ada@example.com owner",
  "back@example.com[bot] maintainer",
  "lower@example.com viewer",
  "lower@example.com[bot] viewer",
  "never@example.com[bot] maintainer",
];

const texts = (grants) => grants.map(({ principal, role }) => `${principal} ${role}`).sort();

/** A served home with that history. With `upgrade`, the migration's last step is run on it. */
async function oldHome({ upgrade }) {
  const world = await createWorld({ files: null });
  await world.stop();
  const database = await openHomeDatabase(openHome(world.sandbox.home), world.database);
  let count = 0;
  const sources = { clock: () => Date.now() + count++, newId: (prefix) => `${prefix}-${count++}` };
  const store = bareStore(database, sources);
  const [repo] = await database.read((sql) => selectRepos(sql, ""));
  for (const [principal, role] of OLD_HISTORY)
    await store.write(repo, (tx) =>
      tx.append([{ type: "ROLE", lane: "_repo", from: world.ada.username, principal, role }]),
    );
  const step = MIGRATIONS.flatMap((migration) => migration(database.dialect)).find((sql) => sql.includes("old_grants"));
  if (upgrade) await database.write((sql) => sql.run(step));
  await database.close();
  return { ...world, ada: world.member(world.ada, (await world.start()).url) };
}

test("an upgrade ends the grants that outlived their person's, and keeps those that were given on purpose", async () => {
  const { ada } = await oldHome({ upgrade: true });
  await eventually(async () => texts((await ada.call("role_list")).items)).toEqual(LEFT);
  await ada.call("repo_export");
  expect((await ada.call("repo_check", { full: true })).findings).toEqual([]);
});

test("so does a restore", async () => {
  const { ada, sandbox } = await oldHome({ upgrade: false });
  await ada.call("repo_export");
  const source = `${sandbox.home}/repos/${REPO}`;
  expect(texts((await ada.call("repo_restore_preview", { source, name: "copy" })).grants)).toEqual(LEFT);
});
