import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/sandbox/programs.ts";
import { createSandbox } from "../support/cli.ts";
import { BY_DEFAULT, useDisk } from "../support/confinement.ts";
import { serveHere } from "../support/server.ts";

const withLfs = test.runIf(findProgram("git-lfs", process.env.PATH));

const pointerTo = (content) =>
  `version https://git-lfs.github.com/spec/v1\noid sha256:${createHash("sha256").update(content).digest("hex")}\nsize ${content.length}`;

/** A checkout with `logo.bin` in Git LFS, hosted in local mode or on a server. */
async function hosted(mode, files = {}) {
  useDisk();
  const sandbox = createSandbox();
  Object.assign(sandbox.env, BY_DEFAULT, mode === "server" ? (await serveHere(sandbox)).env : {});
  await sandbox.git(["lfs", "install", "--skip-repo"]);
  const attributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n";
  const at = { cwd: await sandbox.checkout("hello", { ".gitattributes": attributes, "logo.bin": "logo\n", ...files }) };
  const zz = (...args) => sandbox.ok(args, at);
  await zz("init");
  return {
    zz,
    git: (...args) => sandbox.git(args, at),
    read: (name) => readFileSync(sandbox.path("hello", name), "utf8"),
    work: (agent, ...args) => zz("work", "--agent", agent, ...(args.length > 0 ? args : ["--until-idle"])),
  };
}

for (const mode of ["local", "server"]) {
  withLfs(
    `agents and checks see content, and new files land as pointers, through a conflict too (${mode})`,
    async () => {
      const { zz, git, read, work } = await hosted(mode);
      const check = { name: "content", run: "! grep -l git-lfs *.bin" };
      await zz("repo", "policy", "set", "setup=git lfs pull", `checks=${JSON.stringify([check])}`);
      const agent = `set -e; if [ "$ZZ_ASK_KIND" = resolve_conflict ]; then
        git checkout -q --ours logo.bin; mv logo.bin ours; git checkout -q --theirs logo.bin; cat ours >> logo.bin; rm ours
      else test -z "$(git status --short)"; cp logo.bin "$ZZ_TASK.bin"; echo "$ZZ_TASK" | tee logo.bin >> "$ZZ_TASK.bin"; fi`;
      for (const task of ["one", "two"]) await zz("repo", "ask", task);
      for (let round = 0; round < 2; round++) {
        await work(agent);
        await zz("review", "--approve", "--all");
        await zz("repo", "merge");
      }
      await zz("sync");
      expect(["one.bin", "two.bin", "logo.bin"].map(read)).toEqual(["logo\none\n", "logo\ntwo\n", "two\none\n"]);
      expect(await git("cat-file", "blob", "HEAD:one.bin")).toBe(pointerTo("logo\none\n"));
      expect(await git("status", "--short")).toBe("");
    },
  );
}

withLfs("a pointer to content that nobody has fails the run, and .lfsconfig sends zz nowhere", async () => {
  const asked = [];
  const server = createServer((request, response) => response.writeHead(404).end(String(asked.push(request.url))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { zz, work } = await hosted("local");
  const config = `git config -f .lfsconfig lfs.url http://127.0.0.1:${server.address().port}/lfs`;
  await zz("repo", "policy", "set", `checks=[{name: look, run: "cat *.bin"}]`);
  await zz("repo", "ask", "one");
  expect(await work(`${config}; echo '${pointerTo("absent")}' > absent.bin`, "--once")).toMatch(
    /failed: "absent.bin" is a Git LFS pointer to content that nobody has/,
  );
  expect(await work(`${config}; echo new > new.bin`, "--once")).toContain("1 submitted");
  expect(asked).toEqual([]);
});
