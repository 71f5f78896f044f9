import fc from "fast-check";
import { expect } from "vitest";
import { createWorld, eventually, lines, REPO } from "../support/world.ts";
import { missingFrom, UNSEEN, written } from "../support/written.ts";
import { expectUsable, gone, openPage, PHONE, shown, test } from "./browser.ts";

const button = (scope, name) => scope.getByRole("button", { name, exact: true });

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** The names of the writes that a page has sent, of those that decide something. */
function verdictsOf(page) {
  const sent = [];
  page.on("request", (request) =>
    sent.push(...(request.url().match(/(?<=v1\/)(ask_answer|changeset_revise|veto)$/g) ?? [])),
  );
  return sent;
}

test("no typing gives a verdict, and a comment gets every key", async () => {
  const world = await createWorld({ files: { "a.txt": lines(5), "b.txt": "only\n" } });
  const { ada } = world;
  const change = await ada.submit({ "a.txt": lines(4), "b.txt": "", "long.txt": lines(2_000) });
  const page = await openPage(world, ada, { path: `/${REPO}/changes` });
  const sent = verdictsOf(page);
  const diff = new Promise((resolve) => page.route("**/changeset_diff", resolve, { times: 1 }));
  await page.getByRole("link", { name: "Start with the oldest" }).click();
  expect(await button(page, "Approve").isDisabled()).toBe(true);
  await (await diff).continue();
  await shown(page.getByText("line 5"));
  await shown(page.locator("button.primary:enabled"));
  const box = page.locator("textarea:focus");

  // The cursor goes to the removed line at the end of a.txt, and then to the only line that b.txt had.
  await page.keyboard.type("jjjjjjcthat is still in use");
  expect(await box.inputValue()).toBe("that is still in use");
  await page.evaluate("scrollTo(0, 30000)");
  await eventually(async () => (await box.boundingBox()).y).toBeLessThan(0);
  await page.keyboard.type(", and a lot");
  expect(await box.inputValue()).toBe("that is still in use, and a lot");
  await press(page, "Escape");
  await page.keyboard.type("njjca b");
  expect(await box.inputValue()).toBe("a b");
  await press(page, "Escape");
  for (let left = 2; left > 0; left--) await button(page, "Discard").first().click();

  for (const text of ["a ", "a\n", "that is a bad idea\n", "a\t \n", "do not\t\n\t \n", "very\t\t\n", "rare\t "]) {
    for (const key of text) await press(page, key === "\t" ? "Tab" : key);
    await press(page, "Escape");
  }
  // Ctrl+Enter ends a comment, so it may follow words that found no box.
  for (const text of ["use a comma", "add a comma", "this is bad, very"]) {
    await page.keyboard.type(text);
    await press(page, "Control+Enter");
  }
  await shown(page.getByText("You are typing outside any box."));
  await button(page, "Approve").focus();
  await press(page, " ", " ", "Enter", "Enter", "Escape");
  await gone(page.getByRole("dialog"));
  expect(sent).toEqual([]);

  await press(page, "a");
  await shown(page.getByRole("dialog", { name: "Approve this change?" }));
  await expectUsable(page);
  await press(page, "Control+Enter");
  await eventually(async () => (await ada.changeset(change)).state).toBe("merged");

  await ada.call("tripwire_set", { tripwire: { id: "auth", when: { path_touched: "auth/**" }, action: "hold" } });
  await page.goto(`/${REPO}/governance/tripwires`);
  await button(page, "Remove").click();
  await press(page, " ", "Enter");
  await button(page.getByRole("dialog"), "Close").click();
  expect((await ada.call("tripwire_list")).tripwires).toHaveLength(1);
});

test("a review shows what a resolution undoes, and that the task was reworded", async () => {
  const world = await createWorld({ files: { "a.txt": "one\n" } });
  const { ada } = world;
  const bot = await world.agent(ada, "bot");
  const task = await ada.post("Add mine");
  const first = await bot.submit({ "a.txt": "one\nmine\n" }, { ask: task });
  // A review that has begun is not cut short by a conflict, so Ada gets to see the first revision.
  await ada.claim(first.review_ask);
  await world.land(await ada.submit({ "a.txt": "one\ntheirs\n" }));
  await world.land(first);
  const second = await bot.submit({ "a.txt": "one\nmine\n" }, { ask: (await ada.task(task)).ask });
  const page = await openPage(world, ada, { path: `/${REPO}/changes/${second.id}`, viewport: PHONE });
  await shown(page.locator('[data-sign="-"]').getByText("theirs"));
  await shown(page.getByText("Other work has landed in a.txt, so all that this does there is shown."));
  await ada.call("ask_edit", { ask: task, description: "Add yours" });
  const edited = page.getByRole("region", { name: "The task was edited" });
  await edited.getByText("What it said before").click();
  await shown(edited.getByText("Add mine"));
  await expectUsable(page);
});

test("all that a task says is on the screen", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const task = await ada.post("First");
  const page = await openPage(world, ada, { path: `/${REPO}/asks/${task}`, viewport: PHONE });
  const panel = page.getByRole("region", { name: "Task", exact: true }).locator(".markdown");
  const samples = fc.sample(written, { seed: 17, numRuns: 60 });
  for (let round = 0; round < 6; round++) {
    const part = samples.slice(round * 10, round * 10 + 10);
    const source = `Round${round}\u202e\n\n${part.map(({ source }) => source).join("\n")}`;
    await ada.call("ask_edit", { ask: task, description: source });
    await shown(page.getByRole("heading", { level: 1, name: `Round${round}⟨U+202E⟩` }));
    const text = await panel.innerText();
    const unseen = [...source].filter((character) => UNSEEN.includes(character));
    expect(await panel.locator(".unseen").count()).toBe(unseen.length);
    const literals = part.flatMap(({ literals }) => literals);
    expect(missingFrom(text.replace(/U\+[\dA-F]{4,5}/g, ""), { source, literals })).toBeUndefined();
  }
  await expectUsable(page);
});

test("saving keeps what someone else saved meanwhile, and replaces it only when told to", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const task = await ada.post("First");
  const page = await openPage(world, ada, { path: `/${REPO}/asks/${task}` });
  const dialog = page.getByRole("dialog");
  const clash = page.getByRole("region", { name: "Saved meanwhile" });
  async function overrule(save, theirs, read) {
    await save.click();
    await shown(page.getByRole("alert").getByText("changed after you read it"));
    await shown(clash.getByText(theirs));
    expect(JSON.stringify(await read())).toContain(theirs);
    await expectUsable(page);
    await clash.getByRole("checkbox").check();
    await save.click();
    await gone(clash);
  }

  await button(page, "Edit").click();
  await ada.call("ask_edit", { ask: task, description: "Second" });
  await shown(page.locator("h1", { hasText: "Second" }));
  await dialog.getByLabel("Priority").fill("4");
  await button(dialog, "Save").click();
  await gone(dialog);
  expect(await ada.task(task)).toMatchObject({ description: "Second", priority: 4 });
  await button(page, "Edit").click();
  await dialog.locator("textarea").fill("Mine");
  await ada.call("ask_edit", { ask: task, description: "Theirs" });
  await overrule(button(dialog, "Save"), "Theirs", () => ada.task(task));
  expect((await ada.task(task)).description).toBe("Mine");

  await page.goto(`/${REPO}/settings/policy?as=yaml`);
  const yaml = page.getByLabel("policy.yaml");
  await yaml.fill((await yaml.inputValue()).replace("checks: []", "checks: [{name: lint, run: 'true'}]"));
  await ada.call("policy_set", { policy: { checks: [{ name: "unit", run: "true" }] } });
  await overrule(button(page, "Save the Policy"), "unit", () => ada.call("policy_get"));
  expect((await ada.call("policy_get")).checks).toMatchObject([{ name: "lint" }]);

  await page.goto(`/${REPO}/settings`);
  await page.getByLabel("Description").fill("Mine");
  await ada.call("repo_update", { description: "Theirs" });
  await overrule(button(page, "Save"), "Theirs", () => ada.call("repo_get"));
  expect((await ada.call("repo_get")).description).toBe("Mine");
});

test("a draft ends with its sign-in, in every tab", async () => {
  const world = await createWorld({ files: null });
  const { ada, url } = world;
  const session = () => ada.call("token_create", { name: "browser" });
  const page = await openPage(world, await session(), { path: `/${REPO}/settings/policy` });
  const attempts = page.getByLabel("Attempts at a task");
  await attempts.fill("99");
  await page.reload();
  expect(await attempts.inputValue()).toBe("99");

  const other = await page.context().newPage();
  await other.goto("/account");
  await button(other, "Sign out").click();
  await gone(attempts);
  await shown(page.getByRole("banner").getByRole("link", { name: "Sign in" }));
  expect(await page.evaluate("JSON.stringify(sessionStorage)")).not.toContain("max_attempts");
  await page.context().addCookies([{ name: "zz_session", value: (await session()).token, url }]);
  await page.goto(`/${REPO}/settings/policy`);
  expect(await attempts.inputValue()).toBe("3");
});

test("posting again after a lost reply makes no second task", async () => {
  const world = await createWorld({ files: null });
  const page = await openPage(world, world.ada, { path: `/${REPO}/tasks` });
  const dialog = page.getByRole("dialog");
  const posted = async () => (await world.ada.call("task_list")).items.map(({ description }) => description);
  async function post(text, { loseReply = false } = {}) {
    if (loseReply) await page.route("**/ask_post", (route) => route.fetch().then(() => route.abort()));
    if (!(await dialog.count())) await button(page, "New task").first().click();
    await dialog.locator("textarea").fill(text);
    await button(dialog, "Post").click();
    if (loseReply) await shown(dialog.getByText("Can't reach"));
    await page.unrouteAll();
  }
  await post("One", { loseReply: true });
  await post("One");
  await gone(dialog);
  expect(await posted()).toEqual(["One"]);

  await post("Two", { loseReply: true });
  await button(dialog, "Close").click();
  await post("Two, reworded");
  await shown(dialog.getByText("What you sent before did arrive"));
  await post("One");
  await gone(dialog);
  expect(await posted()).toEqual(["One", "Two", "One"]);
});
