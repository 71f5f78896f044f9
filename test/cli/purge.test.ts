import { expect, test } from "vitest";
import { repoFolderOf } from "../../src/folders/location.ts";
import { createSandbox } from "../support/cli.ts";
import { tracesIn } from "../support/traces.ts";
import { createWorld, REPO } from "../support/world.ts";

const KEY = "zqxjvk7wplm4-bzzrtq9vvnk";
const REASON = ["--reason", "A key leaked"];

test("zz purge takes the text from standard input or a file, and erases what a real run left", async () => {
  const sandbox = createSandbox();
  const cwd = await sandbox.checkout();
  const ok = (args, input?) => sandbox.ok(args, { cwd, input });
  await ok(["init"]);
  await ok(["repo", "ask", `Log in with ${KEY}`]);
  await ok(["work", "--once", "--agent", 'echo "$ZZ_TASK" | tee login.txt']);
  const traces = () => tracesIn({ sandbox, database: undefined }, KEY);
  expect((await traces()).join("\n")).toMatch(/objects of work\/.*store\.git/);

  const dry = await ok(["purge", "--dry-run"], `${KEY}\n`);
  expect(dry).toMatch(/would be erased from:\n {2}Entries.*\n {2}Run logs/);
  expect(dry).toContain("Would end 1 Changeset");
  const unasked = await sandbox.zz(["purge", ...REASON], { cwd, input: KEY });
  expect([unasked.code, unasked.stderr]).toEqual([2, expect.stringContaining("--yes")]);
  expect((await sandbox.zz(["purge", KEY, "--yes", ...REASON], { cwd })).code).toBe(2);

  sandbox.write({ "key.txt": `\ufeff${KEY}\r\n` });
  const done = await ok(["purge", "--file", sandbox.path("key.txt"), "--yes", ...REASON]);
  expect(done).toMatch(/^Erased from:.*Clones, backups .* replace it/s);
  expect(dry + done).not.toContain(KEY);
  expect(await traces()).toEqual([]);
  await ok(["work", "--once", "--agent", "echo done > login.txt"]);
  expect(await ok(["doctor", "--full"])).toContain("No problems found.");
});

test("against a server it clears this machine's working folders too, and fails where the text has landed", async () => {
  const { ada, url, head } = await createWorld({ files: { ".env": KEY } });
  const here = createSandbox();
  here.write({ "task-1/run/brief.md": KEY }, repoFolderOf(here.path("zz-home/work"), await ada.call("repo_get")));
  const env = { ZZ_URL: url, ZZ_TOKEN: ada.token };
  const { code, stdout } = await here.zz(["purge", "-R", REPO, "--yes", ...REASON], { env, input: KEY });
  expect([code, stdout]).toEqual([1, expect.stringContaining(`It has landed, in .env of ${await head()}.`)]);
  expect(await tracesIn({ sandbox: here, database: undefined }, KEY)).toEqual([]);
});
