import { expect } from "vitest";
import { runQueue } from "../support/runner.ts";
import { createWorld, lines, REPO } from "../support/world.ts";
import { button, expectUsable, fillIn, link, openPage, panel, SCRIPT, shown, test } from "./browser.ts";

test("comments show at their lines, and carry over to the revision as threads that can be answered", async () => {
  const world = await createWorld({ files: { "a.txt": lines(40) } });
  const { ada } = world;
  const bot = await world.agent(ada, "bot");
  const task = await ada.post("Spell it");
  const submit = async (text) => bot.submit({ "a.txt": text }, { ask: (await ada.task(task)).ask });
  const first = await submit(lines(40, { 5: "five", 30: "thirty" }));
  const comments = [
    { path: "a.txt", line: 5, text: `Use a capital ${SCRIPT}` },
    { path: "a.txt", line: 30, text: "Here too" },
  ];
  await ada.call("changeset_revise", { changeset: first.id, text: "Nearly", comments });
  const page = await openPage(world, ada, { path: `/${REPO}/changes/${first.id}` });
  const rowWith = (line) => page.locator("[data-index]").filter({ has: panel(page, `Comments on a.txt:${line}`) });
  await shown(rowWith(5).locator(".code-text").getByText("five"));
  await shown(panel(page, "Why it ended").getByText("It was sent back for a revision."));
  expect(await page.getByText("denied").count()).toBe(0);

  await submit(`new\n${lines(40, { 5: "Five", 30: "thirty" })}`);
  await link(page, "Go to its revision").click();
  await shown(rowWith(6).getByText("line changed since"));
  expect(await rowWith(6).textContent()).toMatch(/Five.*five.*Use a capital/);
  await shown(page.getByText("a.txt, line 31, which this diff doesn't show"));
  await shown(panel(page, "Comments on a.txt:31").getByText("line unchanged"));
  await expectUsable(page);

  await button(panel(page, "Comments on a.txt:31"), "Reply").click();
  await page.keyboard.type("Still here");
  await button(page, "Send back").click();
  await page.keyboard.type("Once more");
  await page.keyboard.press("Control+Enter");
  await shown(panel(page, "Why it ended"));
  await submit(lines(40, { 5: "Five", 30: "Thirty" }));
  await link(page, "Go to its revision").click();
  await shown(rowWith(30).getByText("Still here"));
  expect(await rowWith(30).textContent()).toMatch(/Here too.*Still here/);
});

test("a change that the queue sent back shows the check and its output, and blames nobody", async () => {
  const world = await createWorld({ policy: { checks: [{ name: "unit", run: "true" }] } });
  const change = await (await world.agent(world.ada, "bot")).submit({ "bad.txt": "1\n" });
  await world.land(change);
  await runQueue(world, (_check, names) => names.includes("bad.txt"));
  const page = await openPage(world, world.ada, { path: `/${REPO}/asks/${change.submit_ask}` });
  expect(await page.getByRole("log", { name: "Output of unit" }).textContent()).toBe("unit broke\n");
  await expectUsable(page);
  expect(await panel(page, "Why it ended").textContent()).toBe("The merge queue sent it back, since a check failed.");
});

test("the key for the next change goes past the fiftieth, and then round to the first", async () => {
  const world = await createWorld();
  const changes = [];
  for (let count = 1; count <= 53; count++)
    changes.push(await world.ada.submit({ [count]: "\n" }, { message: `Change ${count}` }));
  const page = await openPage(world, world.ada, { path: `/${REPO}/changes/${changes[50].id}` });
  for (const count of [52, 53, 1]) {
    await shown(link(page, "Next"));
    await page.keyboard.press("]");
    await shown(page.getByRole("heading", { level: 1, name: `Change ${count}`, exact: true }));
  }
});

test("a note that was closed with Esc is shown once someone else has decided the change", async () => {
  const world = await createWorld();
  const { ada } = world;
  const change = await (await world.agent(ada, "bot")).submit({ "a.txt": "a\n" });
  const page = await openPage(world, ada, { path: `/${REPO}/changes/${change.id}` });
  await fillIn(page, "Send back", { "What should change": "A long thought" });
  await page.keyboard.press("Escape");
  await world.land(change);
  await shown(panel(page, "Not sent").getByText("A long thought"));
});
