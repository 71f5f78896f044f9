import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";

async function project() {
  const box = createSandbox();
  const at = { cwd: await box.checkout() };
  await box.ok(["init"], at);
  return { box, at };
}

test("zz revert resolves a revision in the checkout, or says what to give", async () => {
  const { box, at } = await project();
  await box.commit(at.cwd, { "a.txt": "a\n" });
  await box.commit(at.cwd, { "b.txt": "b\n" });
  await box.ok(["sync"], at);
  const { commit } = await box.json(["revert", "HEAD~1", "--no-approve"], at);
  expect(commit).toBe(await box.git(["rev-parse", "HEAD~1"], at));
  expect((await box.zz(["revert", "HEAD~9"], at)).stderr).toMatch(/names no commit in this checkout.*Give the id/s);
});

test("an approval that a HOLD keeps from landing says that the repo is held", async () => {
  const { box, at } = await project();
  await box.commit(at.cwd, { "a.txt": "a\n" });
  const { id } = await box.json(["repo", "submit", "--as", "bot"], at);
  // It is set after the submission, so it fires only when the approved change is about to land.
  await box.ok(["tripwire", "set", "text", "--path-touched", "*.txt", "--action", "hold"], at);
  expect(await box.ok(["review", id, "--approve"], at)).toMatch(
    /can't land while the repo is held .*The tripwire text fired.*zz resume --lane _repo/s,
  );
});

test("a key in a task's text gets a warning that names zz purge, and not the key", async () => {
  const { box, at } = await project();
  const key = ["ghp", "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1C2"].join("_");
  const posted = await box.zz(["repo", "ask", "Rename a_rather_long_name_of_a_function", "--json"], at);
  expect(posted.stderr).toBe("");
  for (const words of [
    ["repo", "ask", `Log in\n\nUse ${key}`],
    ["ask", "edit", JSON.parse(posted.stdout).id, `Log out\n\nUse ${key}`],
    ["repo", "ask", "--file", "-"],
  ]) {
    const { stderr } = await box.zz(words, { ...at, input: `- [ ] Deploy\n  Use ${key}` });
    expect(stderr).toMatch(/^warning: The text of ask-\w+ seems to contain a secret .*zz purge/);
    expect(stderr).not.toContain(key);
  }
});
