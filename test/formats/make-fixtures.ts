import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { SqliteConnection } from "../../src/adapters/sqlite/connection.ts";
import { readEverything } from "../support/every-read.ts";
import { playEveryVerb } from "../support/every-verb.ts";
import { REPO } from "../support/world.ts";

const FOLDER = fileURLToPath(new URL("../fixtures/format-1/", import.meta.url));
/** GNU tar then records nothing of who ran it, or when. */
const ANONYMOUSLY = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner"];

test("write the fixtures of format 1", async () => {
  const { ada, bo, mia, open, sandbox, stop } = await playEveryVerb();
  const reads = await readEverything(ada.client);
  const at = (await ada.history()).at(-1).at;
  const out = sandbox.path("fixtures");
  mkdirSync(out);
  writeFileSync(`${out}/answers.json.gz`, gzipSync(JSON.stringify({ at, open, reads })));
  const mirror = await ada.clone(REPO, ["--mirror"]);
  await sandbox.git(["bundle", "create", "--quiet", `${out}/mirror.bundle`, "--all"], { cwd: mirror });
  await stop();

  const database = new SqliteConnection(`${sandbox.home}/state/zz.db`);
  database.exec("VACUUM");
  database.close();
  await sandbox.git(["--git-dir", `${sandbox.home}/repos/${REPO}`, "repack", "-adq", "--keep-unreachable"]);
  const tar = ["-czf", `${out}/home.tar.gz`, ...ANONYMOUSLY, "-C", sandbox.home, "repos", "state/zz.db"];
  expect(await sandbox.run("tar", tar)).toMatchObject({ code: 0 });

  for (const name of ["home.tar.gz", "answers.json.gz"]) {
    const bytes = gunzipSync(readFileSync(`${out}/${name}`));
    const leaks = [sandbox.root, process.cwd(), process.execPath, ada.token, bo.token, mia.token];
    expect(leaks.filter((text) => bytes.includes(text))).toEqual([]);
  }
  cpSync(out, FOLDER, { recursive: true });
});
