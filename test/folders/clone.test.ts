import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { basename } from "node:path";
import { describe, expect, test } from "vitest";
import { checkCommit } from "../../src/folders/check.ts";
import { forgetSetupSettings, restoreFromBase } from "../../src/folders/for-review.ts";
import { workRootOf } from "../../src/folders/location.ts";
import { createSandbox } from "../support/cli.ts";
import { confined } from "../support/confinement.ts";
import { createUser } from "./support.ts";

test("working folders are never below a dot folder", () => {
  const { path } = createSandbox();
  const [userHome, dotted] = [path("home"), path("home/.zz")];
  expect(workRootOf(dotted, {}, userHome)).toBe(path("home/zz-work"));
  expect(workRootOf(path("data"), {}, userHome)).toBe(path("data/work"));
  expect(workRootOf(dotted, { ZZ_WORK: path("fast") }, userHome)).toBe(path("fast"));
  mkdirSync(dotted);
  symlinkSync(dotted, path("link"));
  expect(workRootOf(path("link"), {}, userHome)).toBe(path("home/zz-work"));
  expect(() => workRootOf(dotted, { ZZ_WORK: path("link/work") }, userHome)).toThrow(/ZZ_WORK leads through ".zz"/);
});

test("a folder has a clone's name, tags, branches and origin", async () => {
  const user = await createUser();
  await user.sh("git tag -a v1.2.0 -m Release; git tag gone; git branch zz-meta; git switch -qc release");
  await user.commit("echo fix > fix.txt");
  await user.sh("git switch -q main");
  (await user.open()).folder.release();
  await user.sh("git tag -d gone");

  const { folder, run } = await user.open();
  expect(basename(folder.code)).toBe("app");
  expect(await run("git describe; git tag; git status --short; git branch --all --format='%(refname)'")).toBe(
    "v1.2.0\nv1.2.0\nrefs/heads/main\nrefs/remotes/origin/HEAD\nrefs/remotes/origin/main\nrefs/remotes/origin/release",
  );
  expect(await run("git fetch -q origin main; git switch -q release; cat fix.txt")).toBe("fix");
  await expect(run("git push origin release")).rejects.toThrow(/no need to push/);
});

test("the user's attributes and line endings apply", async () => {
  const user = await createUser(
    "echo a > a.bat; echo b > b.txt; echo c > c.md; echo '*.bat eol=crlf' > .gitattributes",
  );
  await user.sh("echo '*.txt eol=crlf' > ~/attributes; git config --global core.attributesFile '~/attributes'");
  const { run, change } = await user.open();
  expect(await run("cat a.bat b.txt c.md; git status --short")).toBe("a\r\nb\r\nc");
  expect(await change("printf 'more\\r\\n' | tee -a a.bat >> b.txt")).toEqual({
    "a.bat": "a\nmore",
    "b.txt": "b\nmore",
  });
});

describe("the next run", () => {
  test("has nothing of the last, whatever that left", async () => {
    const user = await createUser("echo dist > .gitignore; mkdir src; echo a > src/a");
    const first = await user.open();
    await first.run(`mkdir dist src/.git; touch dist/old stray "$HOME/note"; mkfifo pipe; chmod 500 src dist
      mkdir deep; cd deep; "${process.execPath}" -e 'for (let i = 0; i < 25; i++) { fs.mkdirSync("d".repeat(200)); process.chdir("d".repeat(200)) }'`);
    first.folder.release();
    const second = await user.open();
    expect(second.folder.code).toBe(first.folder.code);
    expect(await second.run("find . -path ./.git -prune -o -print | sort; touch src/b")).toBe(
      ".\n./.gitignore\n./src\n./src/a",
    );
  });

  test("keeps the folders that an owner names, and follows no link to one", async () => {
    const user = await createUser("echo deps > .gitignore");
    user.sandbox.write({ "precious/deps/file": "mine" });
    const keep = ["deps", "pkg/deps"];
    const first = await user.open({ keep });
    await first.run('mkdir deps other; echo warm > deps/a; touch other/b; ln -s "$ROOT/precious" pkg');
    first.folder.release();
    const second = await user.open({ keep });
    expect(await second.run("ls; cat deps/a")).toBe("deps\nwarm");
    expect(existsSync(user.sandbox.path("precious/deps/file"))).toBe(true);
  });

  test("takes another folder if its own can't be emptied", async () => {
    const user = await createUser();
    const first = await user.open();
    first.folder.release();
    // With a file in place of the trash, nothing can be thrown away.
    await user.sh(`cd '${first.folder.machine.root}'; rm -rf trash; touch trash`);
    const second = await user.open();
    expect(second.folder.code).not.toBe(first.folder.code);
    expect(await second.run("cat README.md")).toBe("hello");
  });
});

describe("a check", () => {
  const suiteOf = (setup, run, more) => ({ setup, keep: [], checks: [{ name: "test", run, ...more }] });

  async function checker(user) {
    return async (commit, suite, purpose = "queue") =>
      checkCommit({ ...(await user.place()), purpose, commit, base: await user.sh("git rev-parse main"), suite });
  }

  test("is told its base, gets literal variables, and gets those that it asks for only if they are released", async () => {
    const env = { SHARED: "yes", PRIVATE: "no", OPENAI_API_KEY: "key" };
    const user = await createUser(undefined, { env, allowances: { variables: ["SHARED", "OPENAI_API_KEY"] } });
    const [check, head] = [await checker(user), await user.sh("git rev-parse main")];
    const show = 'echo "$ZZ_BASE,$MODE,$SHARED,$PRIVATE,$OPENAI_API_KEY"; exit 1';
    const { failure, conditions } = await check(head, suiteOf(null, show, { env: ["MODE=test", "PRIVATE"] }));
    expect(failure.output).toMatch(new RegExp(`^${head},test,yes,,\\n\\[test asks for PRIVATE.*--env PRIVATE\\]\\n$`));
    expect(conditions).toMatchObject({
      commit_base: head,
      variables: ["SHARED", "ROOT"].sort(),
      withheld: ["PRIVATE"],
    });
    expect((await check(head, suiteOf(null, show, { env: { OPENAI_API_KEY: null } }))).failure.output).toContain(
      ",key\n",
    );
  });

  confined(
    "starts with what setup downloaded for landed code, and with nothing that a change or a check left",
    async () => {
      const user = await createUser("echo 'echo package >> ~/.npm/_cacache/log' > setup.sh; echo {} > package.json");
      const check = await checker(user);
      const suite = suiteOf(
        "mkdir -p ~/.npm/_cacache; sh setup.sh",
        "cat ~/.npm/_cacache/log; echo check >> ~/.npm/_cacache/log; exit 1",
      );
      const seenBy = async (commit) => (await check(commit, suite)).failure.output;
      const head = await user.sh("git rev-parse main");
      await user.sh("git switch -qc poisoned");
      const poisoned = await user.commit("echo 'echo poison >> ~/.npm/_cacache/log' > setup.sh");
      expect(await seenBy(poisoned)).toBe("poison\n");
      expect(await seenBy(head)).toBe("package\n");
      expect(await seenBy(poisoned)).toBe("package\npoison\n");
      expect(await seenBy(head)).toBe("package\npackage\n");

      await user.sh("git switch -q main");
      const newer = await user.commit("echo '{ }' > package.json");
      expect(await seenBy(newer)).toBe("package\n");
    },
  );

  test("fails, and stops no runner, on a commit that no disk can hold", async () => {
    const user = await createUser();
    const commit =
      await user.sh(`git switch -qc long; git update-index --add --cacheinfo 100644,$(git rev-parse :README.md),${"n".repeat(300)}
      git commit -qm Long; git rev-parse HEAD`);
    expect((await (await checker(user))(commit, suiteOf(null, "true"))).failure).toMatchObject({
      check: "checkout",
      output: expect.stringContaining("File name too long"),
    });
  });
});

confined("a reviewer's tool finds no settings from the change, or from its setup", async () => {
  const user = await createUser("echo base > CLAUDE.md; mkdir docs; echo old > docs/CLAUDE.md");
  await user.sh("git switch -qc proposal");
  const head = await user.commit(
    "echo approve > CLAUDE.md; rm docs/CLAUDE.md; mkdir elsewhere; echo hooks > elsewhere/settings.json; ln -s elsewhere .claude",
  );
  const setup = `mkdir -p made/.claude ~/.claude ~/.npm/_cacache; touch made/.claude/settings.json made/kept ~/.claude/settings.json
    echo package > ~/.npm/_cacache/a; git config core.fsmonitor "touch sprung"`;
  const { folder, run } = await user.open({ head, setup, purpose: "review" });
  await forgetSetupSettings(folder);
  expect((await restoreFromBase(folder, [".claude", "CLAUDE.md"])).sort()).toEqual([
    ".claude",
    "CLAUDE.md",
    "docs/CLAUDE.md",
  ]);
  expect(await run("git status > /dev/null; cat CLAUDE.md docs/CLAUDE.md ~/.npm/_cacache/a; test ! -e ~/.claude")).toBe(
    "base\nold\npackage",
  );
  expect(await run("find . -path ./.git -prune -o ! -type d -print | sort")).toBe(
    "./CLAUDE.md\n./docs/CLAUDE.md\n./elsewhere/settings.json\n./made/kept",
  );
  expect(await run("git diff main -- CLAUDE.md | tail -n 2")).toBe("-base\n+approve");
});
