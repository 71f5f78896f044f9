import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { PLAIN_CONDITIONS, runQueue } from "../support/runner.ts";
import { createWorld, eventually, lines, REPO } from "../support/world.ts";
import { expectUsable, gone, openPage, PHONE, SCRIPT, shown, test } from "./browser.ts";

const heading = (page, name) => shown(page.getByRole("heading", { level: 1, name }));
const link = (page, name) => page.getByRole("main").getByRole("link", { name, exact: true }).first();

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function submitted({ ada }, worker, files, message) {
  const ask = await ada.post(`Please: ${message}`);
  await worker.claim(ask);
  return { ask, ...(await worker.submit(files, { ask, message })) };
}

test("a review by keyboard: comment, send back, go on to the next, and approve what changed since", async () => {
  const world = await createWorld({ files: { "a.txt": lines(30) } });
  const { ada } = world;
  const bot = await world.agent(ada, "bot", "contributor");
  const first = await submitted(world, bot, { "a.txt": lines(30, { 1: "one" }), "b.txt": "kept\n" }, "Spell one");
  const second = await submitted(world, bot, { "c.txt": "c\n" }, "Add c");
  const third = await submitted(world, bot, { "d.txt": "d\n" }, "Add d");
  const page = await openPage(world, ada, { path: `/${REPO}/changes` });
  await link(page, "Start with the oldest").press("Enter");
  await shown(page.getByRole("button", { name: "Comment on line 1" }));
  await expectUsable(page);
  await press(page, "?");
  await shown(page.getByRole("dialog", { name: "Keys" }));
  await press(page, "Escape", "n", "w");
  await shown(page.getByText("line 30"));
  await press(page, "j", "j", "c");
  await shown(page.locator("textarea:focus"));
  await page.keyboard.type("Use a");
  await ada.post("Something happens meanwhile");
  await shown(page.getByRole("link", { name: /^Tasks ?4$/ }));
  await page.keyboard.type(" capital");
  await page.reload();
  expect(await page.getByLabel("Your comment on line 1").inputValue()).toBe("Use a capital");
  await shown(page.getByRole("button", { name: "Send back" }));
  await press(page, "r");
  await page.keyboard.type("Nearly");
  await press(page, "Control+Enter");
  await heading(page, "Add c");
  expect((await ada.task(first.ask)).feedback).toMatchObject([
    { kind: "revise", text: "Nearly\n\na.txt:1: Use a capital" },
  ]);

  for (const [key, title, change, state] of [
    ["d", "Add c", second, "denied"],
    ["v", "Add d", third, "vetoed"],
  ]) {
    await heading(page, title);
    await shown(page.getByRole("button", { name: "Deny" }));
    await press(page, key);
    await page.keyboard.type("No");
    await press(page, "Control+Enter");
    await gone(page.getByRole("dialog"));
    expect((await ada.changeset(change)).state).toBe(state);
  }

  const { ask } = await ada.task(first.ask);
  await bot.claim(ask);
  const revision = await bot.submit({ "a.txt": lines(30, { 1: "One" }), "b.txt": "kept\n" }, { ask });
  await shown(link(page, "Next"));
  await press(page, "]");
  await shown(page.getByText("only what changed since the revision that you reviewed"));
  await shown(page.getByRole("region", { name: "Comments on a.txt:1" }).getByText("Use a capital"));
  await shown(page.getByRole("heading", { name: "1 file +1 −1" }));
  await press(page, "f");
  await shown(page.getByRole("heading", { name: "2 files +2 −1" }));
  await shown(page.getByRole("button", { name: "Approve", exact: true }));
  await press(page, "a", "Control+Enter");
  await eventually(async () => (await ada.changeset(revision)).state).toBe("merged");
});

test("a diff shows what is hard to see, and a huge one draws only the rows near the screen", async () => {
  const files = {
    "old name": lines(9),
    "run.sh": "true\n",
    "dos.txt": "a\n",
    vast: `${"x".repeat(2 ** 20)}\n`.repeat(33),
  };
  const world = await createWorld({ files, repo: { visibility: "public" } });
  const odd = await world.ada.submit({
    "old name": null,
    'new "é"\nname': lines(9),
    "run.sh": { content: "true\n", mode: "100755" },
    "dos.txt": "a\r\nb\rdiff --git a/x b/x\u2028@@ c",
    "x b/y.bin": Buffer.from([0, 1]),
    "trojan.js": "const admin = 1; // \u202e\u200b\n",
  });
  const page = await openPage(world, null, { path: `/${REPO}/changes/${odd.review_ask}`, colorScheme: "dark" });
  await shown(page.locator("[data-token=keyword]"));
  const text = await page.getByRole("region", { name: "Diff" }).textContent();
  for (const part of [
    "5 files",
    'old name → new "é"LFname',
    "from 100644 (plain file) to 100755 (executable)",
    "aCR",
    "bCRdiff --git a/x b/xU+2028@@ cno newline at the end",
    "x b/y.binadded",
    "A binary file",
    "// U+202EU+200B",
  ])
    expect(text).toContain(part);
  expect(await page.getByRole("button", { name: "Approve" }).count()).toBe(0);
  await page.setViewportSize(PHONE);
  await expectUsable(page);

  await page.goto(`/${REPO}/commits/${await world.head()}`);
  await shown(page.getByRole("alert").getByText("Every file after those below is left out"));
  await page.getByLabel("File or folder").fill("run.sh");
  await press(page, "Enter");
  await shown(page.getByText("Only the changes to run.sh are shown."));

  const source = Array.from({ length: 50_000 }, (_, index) => `export const n${index + 1} = "text";\n`).join("");
  const huge = await world.ada.submit({ "huge.ts": source });
  await page.goto(`/${REPO}/changes/${huge.id}?view=split`);
  await shown(page.getByRole("heading", { name: "1 file +50,000" }));
  await eventually(async () => {
    await page.evaluate("scrollTo(0, document.body.scrollHeight)");
    return page.getByText("n50000").count();
  }).toBe(1);
  // Drawn in full, it would have 700,000.
  expect(await page.locator("*").count()).toBeLessThan(15_000);
});

test("code, rungs, commits and shards can be walked, and no script in them runs", async () => {
  const name = '<img src=x onerror="window.ran=1">.html';
  const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.ran=1"/>';
  const readme = `# Hello\n\n${SCRIPT}\n\n[The guide](docs/a%20guide.md)\n`;
  const world = await createWorld({
    files: { "README.md": readme, "docs/a guide.md": "[Logo](../logo.svg)\n", "logo.svg": svg },
  });
  const { ada } = world;
  await world.land(await submitted(world, ada, { [name]: SCRIPT }, `${SCRIPT}\n\n${SCRIPT}`));
  await ada.call("ladder_edit", { path: "docs", summary: "The manual" });
  const page = await openPage(world, ada, { path: `/${REPO}/code` });
  await shown(page.getByRole("listitem").filter({ hasText: "docs/" }).getByText("The manual"));
  await expectUsable(page);
  await link(page, "The guide").click();
  await link(page, "Logo").click();
  await eventually(() => page.getByAltText("logo.svg").evaluate((image) => image.naturalWidth)).toBe(9);
  await link(page, "hello").click();
  await link(page, name).click();
  await shown(page.locator(".code-text").filter({ hasText: SCRIPT }));
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download" }).click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toBe(SCRIPT);
  await link(page, "Sources and parts").click();
  await shown(page.getByText("file rung"));
  await link(page, "See the code").click();
  await link(page, "History").click();
  await shown(page.getByText("reviewed"));
  await link(page, SCRIPT).click();
  for (const region of ["Decision", "Task", "Reviews", "Diff"]) await shown(page.getByRole("region", { name: region }));
  await expectUsable(page);

  const { id } = await ada.call("insight_post", { kind: "trap", text: "Mind the cache" });
  await page.goto(`/${REPO}/ladder?path=${id}&kind=insight`);
  await shown(page.getByText("Mind the cache"));
  await ada.shard((await ada.shard()).slug);
  await page.goto(`/${REPO}/shards`);
  await page.getByRole("listitem").filter({ hasText: "↳" }).getByRole("link").first().click();
  await shown(link(page, "logo.svg"));
  const { slug } = await ada.call("repo_create", { name: "bare" });
  await page.goto(`/${slug}/code`);
  await shown(page.getByText(`git push ${world.url}/${slug}.git`));
});

test("a known failure shows in the list, and above the diff with what differed and its output as text", async () => {
  const world = await createWorld({ policy: { checks: [{ name: "unit", run: "true" }] } });
  const { ada } = world;
  const conditions = { ...PLAIN_CONDITIONS, ignored: [SCRIPT] };
  const first = await ada.submit({ "bad.txt": "1\n" }, { own_checks: { checks: ["unit"], failure: null, conditions } });
  await world.land(first);
  await runQueue(world, (_check, names) => names.includes("bad.txt"), PLAIN_CONDITIONS);
  await ada.submit({ "bad.txt": "1\n" }, { message: "Try again" });

  const page = await openPage(world, ada, { path: `/${REPO}/changes`, viewport: PHONE });
  await shown(page.getByRole("listitem").filter({ hasText: "Try again" }).getByText("unit failed"));
  await link(page, "Try again").click();
  const failure = page.getByRole("region", { name: "A known failure" });
  await shown(failure.locator(`a[href$="${first.id}"]`));
  expect(await failure.getByRole("log").textContent()).toBe("unit broke\n");
  expect(await failure.textContent()).toContain(`which are not in the change: ${SCRIPT}`);
  await expectUsable(page);

  const [task] = (await ada.call("task_list")).items;
  await page.goto(`/${REPO}/asks/${task.id}`);
  await shown(page.getByRole("paragraph").filter({ hasText: "What differed" }));
  expect(await page.getByRole("log", { name: "What failed" }).textContent()).toBe("unit broke\n");
  await expectUsable(page);
});
