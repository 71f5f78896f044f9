import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { APPEND, createProject } from "./project.ts";

const paths = ({ files }) => files.map(({ path }) => path).sort();

test("commits and loose edits become one commit, with the best message there is", async () => {
  const project = await createProject({
    confine: true,
    files: { ".gitignore": "*.out\n", "old.out": "x\n", gone: "x\n" },
  });
  const agent = `echo a > a; echo b > b.out; echo c > c.out; git add a; git add -f b.out; git commit -qm First
    git rm -q --cached old.out; git commit -qm Second; rm gone; echo d > 'größe 1'`;
  const id = await project.post("one");
  await project.work(agent);
  const changeset = await project.changeset(id);
  expect(changeset.message).toBe("First\n\nSecond");
  expect(paths(changeset).filter((path) => path !== "gone")).toEqual(["a", "b.out", "größe 1", "old.out"]);
  await expect(project.read("gone", { changeset: changeset.id })).rejects.toMatchObject({ kind: "missing" });

  const next = await project.post("two");
  await project.work(`${agent}; echo '{"message": "From the result"}' > "$ZZ_RESULT"`);
  expect((await project.changeset(next)).message).toBe("From the result");
});

test("each run starts clean, whatever state an agent with no sandbox left the folder in", async () => {
  const project = await createProject({ files: { ".gitignore": "cache\n", "log.txt": "start\n", "src/a": "a\n" } });
  const wrecks = [
    "echo warm > cache; echo x > log.txt; git commit -qam x; git rebase -q --exec false HEAD~1",
    "touch .git/index.lock stray; echo hidden > src/.gitignore; touch src/hidden",
    "rm -rf .git src; echo nonsense > .git; echo file > src",
    "git init -q inner; echo x > .git/index; echo x > .git/HEAD",
  ];
  const clean = `test -z "$(git status --porcelain)" && test "$(git symbolic-ref HEAD)" = refs/heads/main && touch new`;
  async function wreckThen(wreck, agent) {
    const id = await project.post("one");
    await project.work(`${wreck}; exit 1`, ["--ask", id]);
    await project.work(agent, ["--ask", id]);
    expect({ wreck, paths: paths(await project.changeset(id)) }).toEqual({ wreck, paths: ["new"] });
  }
  for (const wreck of wrecks) await wreckThen(wreck, `test ! -e cache && ${clean}`);
  await wreckThen("mkdir -p locked/in; touch locked/in/x; chmod 500 locked/in", clean);
  project.sandbox.write({ "precious/file": "mine" });
  await wreckThen('cd ..; rm -rf hello; ln -s "$OUT/precious" hello', clean);
  expect(project.out("precious/file")).toBe("mine");
});

test("zz runs no hook or command that an agent planted in the folder", async () => {
  const project = await createProject();
  const ids = [await project.post("one"), await project.post("two")];
  const agent = `${APPEND}; git commit -qam Mine; echo more >> log.txt; echo '* diff=trap merge=trap' > .gitattributes
    printf '#!/bin/sh\\ntouch "%s/sprung"\\n' "$OUT" > .git/trap; chmod +x .git/trap
    for hook in pre-commit pre-push post-checkout post-index-change reference-transaction; do cp .git/trap .git/hooks/$hook; done
    for key in core.fsmonitor diff.trap.textconv merge.trap.driver gpg.program; do git config $key "$PWD/.git/trap"; done`;
  await project.work(agent, ["--until-idle"]);
  for (const id of ids) expect(paths(await project.changeset(id))).toEqual([".gitattributes", "log.txt"]);
  const filtered = await project.post("three");
  await project.work(
    `${agent.replaceAll("diff.trap.textconv", "filter.trap.clean")}; echo '* filter=trap' > .gitattributes`,
  );
  expect((await project.task(filtered)).feedback[0].text).toContain('under the filter "trap", which is not set up');
  expect(existsSync(project.sandbox.path("sprung"))).toBe(false);
});

test("with no merge, sample conflict markers are not held against the agent", async () => {
  const project = await createProject({
    confine: true,
    files: { "guide.md": "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n" },
  });
  const id = await project.post("one");
  await project.work("cat guide.md guide.md > manual.md");
  expect(await project.task(id)).toMatchObject({ state: "in_flight", attempts: 0 });
});

async function conflicted() {
  const project = await createProject({ confine: true });
  const id = await project.post("mine");
  await project.work(APPEND);
  await project.land({ "log.txt": "start\ntheirs\n", other: "x\n" });
  await project.approve((await project.changeset(id)).review_ask);
  return { project, id };
}

test("a conflict starts half-merged onto the head, and leaving it so is a failure", async () => {
  const { project, id } = await conflicted();
  await project.work('{ echo "$ZZ_ASK_KIND $ZZ_TASK"; git status --porcelain; cat other log.txt; } > "$OUT/seen"');
  expect(project.out("seen")).toMatch(
    /^resolve_conflict mine\nUU log.txt\nx\nstart\n<{7} .*head\ntheirs\n={7}\nmine\n>{7} .*proposal\n$/,
  );
  expect((await project.task(id)).feedback.at(-1).text).toContain('conflict markers in "log.txt"');
  await project.work("git checkout --ours log.txt");
  expect((await project.task(id)).feedback.at(-1).text).toContain("no change");
  await project.work(APPEND);
  await project.approve((await project.changeset(id)).review_ask);
  expect(await project.read("log.txt")).toBe("start\ntheirs\nmine\n");
});

test("a draft whose conflict is still open is not kept, so its markers can't pass for a clean start", async () => {
  const { project, id } = await conflicted();
  expect(await project.work(`touch new; echo '{"question": "Which side?"}' > "$ZZ_RESULT"`)).toMatch(
    /draft was not kept: The agent left conflict markers/,
  );
  expect((await project.task(id)).state).not.toBe("in_flight");
});

test("a conflict whose change has since arrived is no failure, and makes no commit", async () => {
  const { project, id } = await conflicted();
  await project.land({ "log.txt": "start\nmine\n" });
  const { head } = await project.call("repo_get");
  await project.work("true");
  await project.approve((await project.changeset(id)).review_ask);
  expect(await project.task(id)).toMatchObject({ state: "landed", attempts: 0 });
  expect((await project.call("repo_get")).head).toBe(head);
});
