import { expect } from "vitest";
import { createWorld, eventually, REPO } from "../support/world.ts";
import { expectUsable, gone, openPage, PHONE, SCRIPT, shown, test } from "./browser.ts";

const button = (page, name) => page.getByRole("button", { name, exact: true });
const link = (page, name) => page.getByRole("link", { name });
const panel = (page, name) => page.getByRole("region", { name, exact: true });

/** Opens a dialog, fills its fields by their labels, and submits it. */
async function act(page, opener, submit, fields = {}) {
  await button(page, opener).click();
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields))
    await (value === true ? dialog.getByLabel(label).check() : dialog.getByLabel(label).fill(value));
  await button(dialog, submit).click();
  await gone(dialog);
}

test("a task is posted, watched, answered, edited and cancelled, and what is written stays text", async () => {
  const world = await createWorld();
  const { ada } = world;
  const bot = await world.agent(ada, "bot");
  const page = await openPage(world, ada);
  const text = `Slugs ${SCRIPT}\n\nKeep **accents** in a Vec<String>. ${SCRIPT} [go](javascript:window.ran=1)`;
  await act(page, "New task", "Post", { Description: text, Priority: "3" });
  const [{ id: ask, priority }] = (await ada.call("task_list")).items;
  expect(priority).toBe(3);
  const after = await ada.post("Use slugs", { depends_on: [ask] });

  const { claim } = await bot.claim(ask);
  await link(panel(page, "Working now"), `Slugs ${SCRIPT}`).click();
  await shown(panel(page, "Task").locator("strong", { hasText: "accents" }));
  expect(await panel(page, "Task").locator("img, script, a[href]").count()).toBe(0);
  await shown(panel(page, "Task").getByText("in a Vec<String>."));
  await bot.call("findings_post", { ask, assumptions: ["Titles are short"] });
  await shown(panel(page, "Findings").getByText("Titles are short"));
  const print = (text) => bot.call("ask_log_append", { ask, claim: claim.id, text });
  await print("\x1b]2;owned\x07\x1b[32mpassed\x1b[");
  await shown(page.getByRole("log").getByText("passed"));
  await print(`0m\r\n10%\r100%\n\u202e${SCRIPT}`);
  await eventually(() => page.getByRole("log").textContent()).toBe(`passed\n100%\n\\u202e${SCRIPT}`);

  await bot.call("ask_release", { ask, question: "Which locale?" });
  await shown(page.getByText("Its worker has a question"));
  await expectUsable(page);
  await act(page, "Reply", "Send", { "Your reply": "French" });
  await act(page, "Edit", "Save", { Description: "Slugs, simply" });
  expect(await ada.task(ask)).toMatchObject({ state: "open", description: "Slugs, simply", priority: 3 });
  await shown(panel(page, "Feedback").getByText("French"));

  await page.goto(`/${REPO}/asks/${after}`);
  await link(page.locator(".notice"), "Slugs, simply").click();
  await shown(page.getByRole("heading", { name: "Slugs, simply" }));
  await act(page, "Cancel task", "Cancel it", { "go ahead without it": true });
  expect((await ada.ask(after)).state).toBe("ready");
});

test("the live view follows checks, a red head, landings and spend, and offers a stranger nothing", async () => {
  const policy = { checks: [{ name: "unit", run: "true" }] };
  const world = await createWorld({ policy, repo: { visibility: "public" } });
  const { ada } = world;
  const page = await openPage(world, undefined, { viewport: PHONE, colorScheme: "dark" });
  const change = await ada.submit({ "a.txt": "a\n" }, { message: "Add a" });
  await shown(link(panel(page, "Waiting for review"), "Add a"));
  await ada.approve(change);
  const queue = panel(page, "Merge queue");
  await shown(queue.getByText("waiting for a runner"));

  const next = async () => (await ada.call("check_claim", { wait_seconds: 30 })).run.id;
  const first = await next();
  await shown(queue.getByText("is checking 1 change"));
  const failure = { check: "unit", reason: "exited with code 1", output: `\x1b[31mFAIL ${SCRIPT}` };
  let status = await ada.call("check_report", { run: first, failure });
  while (!status.red_head) status = await ada.call("check_report", { run: await next(), failure });
  await eventually(() => queue.getByRole("log").textContent()).toBe(`FAIL ${SCRIPT}`);
  await expectUsable(page);

  await ada.call("policy_set", { policy: { checks: [] } });
  await shown(link(panel(page, "Latest landings"), "Add a"));
  await ada.call("cost_report", { ask: await ada.post("Spend"), usd: 1.25 });
  await shown(page.getByRole("table", { name: /^spent per minute/ }).getByRole("cell", { name: "$1.25" }));
  await link(page, /^Spend$/).click();
  await shown(panel(page, "Details").getByText("$1.25"));
  expect(await page.getByRole("main").getByRole("button").count()).toBe(0);
});

test("a Lane is held and resumed, a request is granted, and the graph is walked by keyboard", async () => {
  const world = await createWorld();
  const { ada } = world;
  const bob = await world.account("bob", "contributor");
  await ada.call("lane_create", { id: "api", name: "The API", objective: SCRIPT, budget: { cap_usd: 5 } });
  const table = await ada.post("Add the table", { lane: "api" });
  await ada.post("Add the endpoint", { lane: "api", depends_on: [table] });
  await bob.call("ask_post", { kind: "coordinator_request", lane: "api", payload: { agent: bob.username } });

  const page = await openPage(world, ada);
  await link(page, "Coordinator request").click();
  await act(page, "Grant", "Grant it");
  expect((await ada.call("lane_get", { lane: "api" })).coordinators).toContain(bob.username);

  await link(page, /^Lanes$/).click();
  await shown(page.getByText("$0.00 of $5.00"));
  await link(page, "The API").click();
  await act(page, "Hold", "Hold the Lane", { Reason: "Freeze" });
  await shown(panel(page, "History").getByText("held the Lane api: Freeze"));
  await expectUsable(page);
  await link(page, /^Live$/).click();
  await link(panel(page, "Holding work back"), "The API").click();
  await act(page, "Resume", "Resume the Lane");
  expect((await ada.ask(table)).state).toBe("ready");

  await link(page, "See the graph").click();
  await shown(link(page, /^Add the endpoint.*Waits for Add the table/));
  await expectUsable(page);
  await link(page, /^The API/).focus();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await shown(page.getByRole("heading", { name: "Add the endpoint" }));
});

test("the graph shows a cascade's repos and a task's parts, and a task that was given up is retried", async () => {
  const manifest = (name, dependencies) => JSON.stringify({ name, dependencies });
  const world = await createWorld({ files: { "package.json": manifest("lib") }, repo: { visibility: "public" } });
  const { ada } = world;
  const { slug: repo } = await ada.call("repo_create", { name: "app", visibility: "public" });
  const change = await ada.submit({ "package.json": manifest("app", { lib: "1" }) }, { repo, base: null });
  await ada.call("ask_answer", { repo, ask: change.review_ask, action: "grant" });
  await ada.call("queue_drain", { repo });
  await ada.call("cascade_start", { description: "Take lib 2" });
  const { parts } = await ada.call("ask_decompose", { ask: await ada.post("Whole"), parts: ["First", "Second"] });
  await ada.call("ask_cancel", { ask: parts[0].id });

  const page = await openPage(world, ada, { path: `/${REPO}/graph`, viewport: PHONE, colorScheme: "dark" });
  await shown(link(page, /^ada@example.com\/app.*Within Take lib 2/));
  await expectUsable(page);
  await link(page, /^First.*Within Whole/).click();
  await shown(link(panel(page, "Part of"), "Whole"));
  await act(page, "Retry", "Offer it again");
  expect((await ada.task(parts[0].id)).state).toBe("open");
});

test("with 10,000 tasks, each view keeps a bounded DOM and says what it leaves out", async () => {
  const world = await createWorld();
  const tasks = Array.from({ length: 10_000 }, (_, at) => ({ key: `${at}`, description: `Task ${at}` }));
  await world.ada.call("ask_import", { tasks });
  const page = await openPage(world, world.ada);
  async function expectBounded(locator) {
    await shown(locator);
    expect(await page.locator("*").count()).toBeLessThan(1_500);
  }
  await expectBounded(link(page, /^Task 0$/));
  await link(page, "10,000 Open").click();
  await expectBounded(link(page, /^Task 9999$/));
  await link(page, "Older").click();
  await page.reload();
  await expectBounded(link(page, /^Task 9899$/));
  await link(page, /^Graph$/).click();
  await expectBounded(page.getByText("Left out: 9940 tasks"));
});
