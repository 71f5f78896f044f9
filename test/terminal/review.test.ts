import { describe, expect, test } from "vitest";
import { hasTmux, openTerminal } from "../support/terminal.ts";
import { createWorld, lines, REPO } from "../support/world.ts";

async function project() {
  const world = await createWorld({ files: { a: "one\n" } });
  const env = { ZZ_URL: world.url, ZZ_TOKEN: world.ada.token };
  return { ...world, env, bot: await world.agent(world.ada, "bot") };
}

test("zz review shows what a resolution undoes, and that the task was reworded", async () => {
  const { ada, bot, land, sandbox, env } = await project();
  const task = await ada.post("Add mine");
  const first = await bot.submit({ a: "one\nmine\n" }, { ask: task });
  // A review that has begun is not cut short by a conflict, so Ada gets to see the first revision.
  await ada.claim(first.review_ask);
  await land(await ada.submit({ a: "one\ntheirs\n" }));
  await land(first);
  const { id } = await bot.submit({ a: "one\nmine\n" }, { ask: (await ada.task(task)).ask });
  await ada.call("ask_edit", { ask: task, description: "Add\u200b yours" });
  expect(await sandbox.ok(["review", id, "-R", REPO], { env })).toMatch(
    /Add\\u200b yours\n\n.* edited the task after this change was made.*\n +Add mine\n.*What changed since.*landed in a,.*\n-theirs\n\+mine\n/s,
  );
  expect(await sandbox.ok(["review", "--approve", "--all", "-R", REPO], { env })).toContain(`Skipped ${id}.`);
  expect((await ada.changeset({ id })).state).toBe("in_review");
});

describe.runIf(hasTmux)("in a terminal", () => {
  test("keys meant for the pager, and words, give no verdict", async () => {
    const { ada, bot, sandbox, env } = await project();
    const changes = [await bot.submit({ b: lines(50) }), await bot.submit({ c: "c\n" })];
    const states = () => Promise.all(changes.map(async (change) => (await ada.changeset(change)).state));
    // This pager ends at the first Enter, and leaves the rest of the keys to zz.
    const PAGER = "cat >/dev/null; echo paging; read line </dev/tty";
    const terminal = await openTerminal(sandbox, ["review", "-R", REPO], { env: { ...env, PAGER } });
    await terminal.shows("paging");
    await terminal.press("Enter", "Down", "Down", "Enter", "y", "Enter");
    await terminal.shows(/1 of 2[\s\S]*● Skip/);
    await terminal.enter("adjust just so");
    await terminal.shows(/2 of 2[\s\S]*● Skip/);
    await terminal.press("Down", "Down", "Enter");
    await terminal.shows(`Approve ${changes[1].id}?`);
    await terminal.enter("you may");
    await terminal.shows(/you may[\s\S]*● Skip/);
    expect(await states()).toEqual(["in_review", "in_review"]);

    await terminal.press("Down", "Down", "Enter");
    await terminal.shows(/◆ +Approve cs-/);
    await terminal.enter("y");
    await terminal.ends();
    expect(await states()).toEqual(["in_review", "merged"]);
  });

  test("zz ask edit keeps its text, and does not replace one that was saved meanwhile", async () => {
    const { ada, sandbox, env } = await project();
    const task = await ada.post("First");
    const EDITOR = 'edit() { echo editing; read text; echo "$text" >"$1"; }; edit';
    const terminal = await openTerminal(sandbox, ["ask", "edit", task, "-R", REPO], { env: { ...env, EDITOR } });
    await terminal.shows("editing");
    await ada.call("ask_edit", { ask: task, description: "Theirs" });
    await terminal.enter("Mine");
    await terminal.shows(/changed after you read it[\s\S]*Your text is kept[\s\S]*ended 1/);
    expect((await ada.task(task)).description).toBe("Theirs");
  });
});
