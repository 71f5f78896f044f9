import { appendFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { BY_DEFAULT, useDisk } from "../support/confinement.ts";

test("a secret that was sent back can't be read by a later run of another agent", async () => {
  useDisk();
  const sandbox = createSandbox();
  Object.assign(sandbox.env, BY_DEFAULT);
  const cwd = await sandbox.checkout("hello", { "README.md": "Hello\n" });
  const zz = (...args) => sandbox.ok(args, { cwd });
  const post = async (task) => (await zz("repo", "ask", task)).match(/ask-\w+/)[0];
  await zz("init");
  appendFileSync(`${cwd}/.git/info/exclude`, ".env\n");
  writeFileSync(`${cwd}/.env`, "DB_PASSWORD=s3cr3tHunter99\n");

  const leak = ["--copy", ".env", "--agent", "cp .env conf.txt"];
  expect(await zz("work", "--ask", await post("Configure"), ...leak)).toContain("sent back");
  const later = await post("Look around");
  const look = "git cat-file --batch-all-objects --batch | grep -a -e Hello -e DB_PASSWORD; echo done > done.txt";
  await zz("work", "--as", "good", "--ask", later, "--agent", look);
  const log = await zz("ask", "log", later);
  expect(log).toContain("Hello");
  expect(log).not.toContain("s3cr3tHunter99");
});
