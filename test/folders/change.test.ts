import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { checkResolved, mergeDraft } from "../../src/folders/conflicts.ts";
import { confined } from "../support/confinement.ts";
import { createUser } from "./support.ts";

test("every kind of edit is in the change", async () => {
  const user = await createUser(
    "for name in gone edited program staged linked foldered; do echo x > $name; done; mkdir dir; echo x > dir/a",
  );
  const edits = `rm gone linked foldered; echo y > edited; chmod +x program; git update-index --chmod=+x staged
    ln -s edited linked; mkdir foldered; echo y > foldered/a; rm -r dir; echo y > dir; echo y > "$(printf 'new\\nline')"`;
  expect(await user.change(edits)).toEqual({
    gone: null,
    edited: "y",
    program: "100755 x",
    staged: "100755 x",
    linked: "120000 edited",
    foldered: null,
    "foldered/a": "y",
    "dir/a": null,
    dir: "y",
    "new\nline": "y",
  });
});

test("all of the user's ignore rules hold, for zz and for the agent's own git", async () => {
  const user = await createUser("echo x > tracked.log");
  await user.sh(
    "printf '.env\\n*.log' > ~/ignore; git config --global core.excludesFile '~/ignore'; echo notes > .git/info/exclude",
  );
  const writing = "for name in .env notes new; do echo x > $name; done";
  expect(await user.change(`${writing}; git add -A; git commit -qm All`)).toEqual({ new: "x" });
  expect(await user.change(`${writing}; rm -rf .git; git init -q; git add -A`)).toEqual({ new: "x" });
  expect(await user.change("echo x > wanted.log; git add --force wanted.log")).toEqual({ "wanted.log": "x" });
});

test("a repo that the agent made in a subfolder lands as its files", async () => {
  const user = await createUser("echo x > taken");
  const making = `rm taken; for name in app app/inner fresh taken; do git init -q $name; echo x > $name/a; done
    echo dist > app/.gitignore; touch app/dist; git -C app/inner add a; git -C app/inner commit -qm First
    git -C app add -A 2>/dev/null; git -C app commit -qm First; git add app 2>/dev/null`;
  expect(await user.change(making)).toEqual({
    "app/.gitignore": "dist",
    "app/a": "x",
    "app/inner/a": "x",
    "fresh/a": "x",
    taken: null,
    "taken/a": "x",
  });
});

test("the agent's own exclude file adds to the user's rules, and takes none away", async () => {
  const user = await createUser();
  await user.sh("echo .env > .git/info/exclude");
  const rules = "printf 'scratch\\n!.env\\n' > .git/info/exclude";
  expect(await user.change(`${rules}; for name in scratch .env new; do echo x > $name; done`)).toEqual({ new: "x" });
});

test("a folder that is moved beside ignored files lands", async () => {
  const user = await createUser("echo '*.log' > .gitignore; mkdir old; echo x > old/a");
  expect(await user.change("mv old logs/new", { setup: "mkdir logs; touch logs/a.log" })).toEqual({
    "old/a": null,
    "logs/new/a": "x",
  });
});

test("a worktree that the agent left behind fails the change, and does not land as a copy", async () => {
  const user = await createUser();
  await expect(user.change("git worktree add -q trees/side; touch trees/side/a")).rejects.toThrow(
    /worktree at .*trees\/side/,
  );
});

test("a file that git won't take fails the whole change, by name", async () => {
  const user = await createUser();
  await expect(user.change("touch good; mkdir .GIT; touch .GIT/a")).rejects.toThrow(/\.GIT\/a/);
  await expect(user.change("touch good; git init -q git~1; touch git~1/a")).rejects.toThrow(/git~1/);
  const deep =
    'for (let i = 0; i < 25; i++) { fs.mkdirSync("d".repeat(200)); process.chdir("d".repeat(200)) } fs.writeFileSync("a", "")';
  await expect(user.change(`touch good; "${process.execPath}" -e '${deep}'`)).rejects.toThrow(/can't read.*ddd/);
});

describe("what the agent did not touch stays out", () => {
  test("a file that was committed against its attributes", async () => {
    const user = await createUser("printf 'a\\r\\n' > old.txt; printf 'b\\n' > b.bat");
    await user.sh(
      "printf '*.txt text\\n*.bat eol=crlf\\n' > .gitattributes; git add .gitattributes; git commit -qm Attributes",
    );
    expect(await user.change("touch old.txt b.bat; echo x > new; git add -A 2>/dev/null")).toEqual({ new: "x" });
    expect(await user.change("touch old.txt b.bat; rm .gitattributes")).toEqual({ ".gitattributes": null });
  });

  test("unless the agent changes the attributes and renormalises it", async () => {
    const user = await createUser("printf 'a\\r\\n' > old.txt");
    const attributes = "echo '*.txt text' > .gitattributes";
    expect(await user.change(attributes)).toEqual({ ".gitattributes": "*.txt text" });
    expect(await user.change(`${attributes}; git add --renormalize . 2>/dev/null`)).toEqual({
      ".gitattributes": "*.txt text",
      "old.txt": "a",
    });
  });

  test("files outside a sparse checkout", async () => {
    const user = await createUser("mkdir a b; echo x > a/file; echo x > b/file");
    expect(await user.change("git sparse-checkout set a; test ! -e b; echo y > a/file")).toEqual({ "a/file": "y" });
  });

  test("what setup made, changed or deleted, even once it is no longer ignored", async () => {
    const user = await createUser("printf '.env\\ndeps\\n' > .gitignore; echo x > lock; echo x > stale");
    const setup = "echo secret > .env; mkdir deps; echo x > deps/a; echo y > lock; rm stale; echo x > made";
    expect(await user.change("echo other > .gitignore; git add -A", { setup })).toEqual({ ".gitignore": "other" });
    expect(await user.change("echo z >> lock; echo y > made; git add made", { setup })).toEqual({
      lock: "y\nz",
      made: "y",
    });

    const { change, snapshot } = await user.open({ setup });
    expect(await change("echo y > made; echo x > deps/b; echo cache >> .gitignore; touch cache")).not.toHaveProperty(
      "made",
    );
    expect(await snapshot()).toMatchObject({ leftOut: ["made"], ignored: ["cache"] });
  });
});

describe("a path under a filter", () => {
  const ROT = "tr a-z n-za-m";

  confined("goes through it both ways", async () => {
    const user =
      await createUser(`git config --global filter.rot.clean '${ROT}; echo %f'; git config --global filter.rot.smudge 'head -n 1 | ${ROT}'
      echo '*.txt filter=rot' > .gitattributes; echo hello > a.txt`);
    const { run, change } = await user.open();
    expect(await run("cat a.txt; git status --short")).toBe("hello");
    expect(await change('touch a.txt; echo secret > "it\'s \\$(b).txt"')).toEqual({
      "it's $(b).txt": "frperg\nit's $(b).txt",
    });
  });

  confined("is refused if the filter needs the user's keys, and a script of the change's runs confined", async () => {
    const user =
      await createUser(`echo key > ~/key; echo 'cat ~/key -' > clean.sh; git config filter.crypt.clean 'sh -e clean.sh'
      echo '*.secret filter=crypt' > .gitattributes; echo old > old.secret`);
    expect(await user.change("touch old.secret; echo x > new")).toEqual({ new: "x" });
    await expect(user.change("echo plain > a.secret")).rejects.toThrow(
      /a\.secret: clean filter 'crypt' failed.*without the user's keys/,
    );
    const escaping = `echo "touch '$ROOT/escaped' here; echo stored" > clean.sh; echo plain > a.secret`;
    const { change, folder } = await user.open();
    expect(await change(`${escaping}; sed -i 's/; echo/ || true; echo/' clean.sh`)).toMatchObject({
      "a.secret": "stored",
    });
    expect([user.sandbox.path("escaped"), `${folder.code}/here`].filter(existsSync)).toEqual([]);
  });

  test("is refused if the filter is not set up, or there is no sandbox to run it in", async () => {
    const script =
      "printf '*.a filter=absent\\n*.b filter=present\\n' > .gitattributes; git config --global filter.present.clean cat";
    const user = await createUser(script, { wanted: false });
    await expect(user.change("echo plain > x.a")).rejects.toThrow(
      /"x.a" can't be stored.*"absent", which is not set up/,
    );
    await expect(user.change("echo plain > x.b")).rejects.toThrow(/"x.b" can't be stored.*only in the sandbox/);
  });
});

describe("a conflict", () => {
  const SAMPLE = "printf '<<<<<<< ours\\nred\\n=======\\nblue\\n>>>>>>> theirs\\n'";

  /** The head and a draft clash in a text, a binary file and a file that one of them deleted. */
  async function conflicted() {
    const user = await createUser(`{ ${SAMPLE}; seq 9; } > text; printf 'a\\0' > image; echo x > removed`);
    const base = await user.sh("git rev-parse HEAD; git switch -qc draft");
    const head = await user.commit("echo draft >> text; printf 'b\\0' > image; echo y > removed");
    await user.sh("git switch -q main");
    await user.commit("echo head >> text; printf 'c\\0' > image; rm removed");
    return async (script) => {
      const { folder, switchTo, run, snapshot } = await user.open();
      const merged = await mergeDraft(folder.contents.work, folder.label, folder.contents.view.head, { base, head });
      await switchTo(merged);
      await run(script);
      const { start, tree } = await snapshot();
      await checkResolved(start, merged, tree);
      return "resolved";
    };
  }

  test("is resolved only once each path has been dealt with", async () => {
    const after = await conflicted();
    const text = "git checkout -q --theirs text";
    await expect(after(text)).rejects.toThrow(/did not deal with the conflict in "image", "removed"/);
    await expect(after(`${text}; git add removed`)).rejects.toThrow(/did not deal with the conflict in "image", which/);
    expect(await after(`${text}; git add removed; git checkout -q --ours image`)).toBe("resolved");
    expect(await after(`${text}; rm removed; echo new > image; ${SAMPLE} > GUIDE.md`)).toBe("resolved");
  });

  test("is open while markers remain, even if they are staged, moved or half removed", async () => {
    const after = await conflicted();
    await expect(after("git add -A")).rejects.toThrow(/conflict markers in "text"/);
    await expect(after("mv text moved; git add -A")).rejects.toThrow(/conflict markers in "moved"/);
    const relabelled = `sed 's/ [a-z0-9-]*\\/\\(head\\|proposal\\)$//' text > new; ${SAMPLE} >> new; mv new text; git add -A`;
    await expect(after(relabelled)).rejects.toThrow(/conflict markers in "text"/);
  });
});
