import { expect } from "vitest";
import { QUESTION, sit } from "../support/seats.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";
import { act, button, expectUsable, fillIn, gone, link, openPage, panel, send, shown, test } from "./browser.ts";

test("a Lane is opened, edited, submitted and closed, a task in it is split, and progress rolls up", async () => {
  const world = await createWorld();
  const { ada } = world;
  const bot = await world.agent(ada, "bot");
  const page = await openPage(world, ada, { path: `/${REPO}/lanes` });
  await act(page, "New Lane", { Name: "Big job", Review: { option: "end_of_lane" } });
  await act(page, "Edit", { Objective: "All of it", Budget: "12.5", Maintainers: "ada/bot" });
  expect(await ada.call("lane_get", { lane: "big-job" })).toMatchObject({
    objective: "All of it",
    budget: { cap_usd: 12.5 },
    maintainers: [bot.username],
    review_gate: "end_of_lane",
  });

  await act(page, "New task", { Description: "Whole" });
  await link(panel(page, "Newest tasks"), "Whole").click();
  const dialog = await fillIn(page, "Split", { "Part 1": "First", "Part 2": "Second" });
  await button(dialog, "Add a part").click();
  await dialog.getByLabel("Part 3").fill("Third");
  await send(dialog);
  await shown(panel(page, "Parts").getByText("0 of 3 landed"));
  const [{ parts }] = (await ada.call("task_list", { query: "whole" })).items;
  const below = (await ada.call("ask_decompose", { ask: parts[2], parts: ["Deep", "Deeper"] })).parts.map(
    ({ id }) => id,
  );
  for (const ask of [parts[0], parts[1], below[0]]) await bot.submit({ [ask]: "\n" }, { ask });
  await world.drain();
  await bot.claim(below[1]);
  await bot.call("ask_release", { ask: below[1], question: "How deep?" });
  await shown(panel(page, "Parts").getByText("0 of 4 landed, 3 gathered"));
  await shown(panel(page, "Parts that need a person").getByText("Deeper: Asks: How deep?"));
  await expectUsable(page);
  await link(page, "Live").click();
  await link(page, "3 Gathered").click();
  await eventually(() => page.locator(".task-row .task-state").allTextContents()).toEqual([
    "gathered",
    "gathered",
    "gathered",
  ]);
  await page.getByRole("link", { name: /^In flight/ }).click();
  await eventually(() => page.locator(".task-row .title").allTextContents()).toEqual(["Third", "Whole"]);

  await page.goto(`/${REPO}/lanes/big-job`);
  await act(page, "Submit for review");
  await button(page, "Approve").click();
  await link(page, "Lanes").click();
  const row = page.locator(".lane-row").filter({ hasText: "Big job" });
  await shown(row.getByText("3 of 4 landed"));
  await shown(row.getByText("1 needs a person"));
  await expectUsable(page);
  await ada.call("ask_cancel", { ask: below[1], unblock: true });
  await link(row, "Big job").click();
  await act(page, "Close the Lane");
  await shown(button(page, "Reopen the Lane"));
  await expectUsable(page);
});

test("a cascade is started and accepted, and its page has every repo by name, and says when it is rolled", async () => {
  const manifest = (name, dependencies) => JSON.stringify({ name, dependencies });
  const world = await createWorld({ files: { "package.json": manifest("lib") } });
  const { ada } = world;
  const bob = await world.account("bob");
  async function dependent(owner, name, on) {
    const { slug: repo } = await owner.call("repo_create", { name });
    const files = [{ path: "package.json", content: manifest(name, { [on]: "1" }) }];
    const { review_ask: ask } = await owner.call("changeset_submit", { repo, base: null, message: "Begin", files });
    await owner.call("ask_answer", { repo, ask, action: "grant" });
    await owner.call("queue_drain", { repo });
    return repo;
  }
  const [app, site] = [await dependent(bob, "app", "lib"), await dependent(ada, "site", "app")];
  await bob.call("role_grant", { repo: app, principal: ada.username, role: "viewer" });
  const page = await openPage(world, ada, { path: `/${REPO}/lanes` });
  await act(page, "Start a cascade", { Description: "Take lib 2", [app]: true, [site]: true });
  const row = (repo) =>
    panel(page, "Its repos")
      .getByRole("listitem")
      .filter({ has: link(page, repo) });
  await shown(row(app).getByText("awaiting acceptance"));
  expect(await row(site).textContent()).toBe(`${site}after ${app}queued`);
  await expectUsable(page);

  const lane = page.url().split("/").at(-1);
  const theirs = await openPage(world, bob, { path: `/${app}/lanes/${lane}` });
  await shown(theirs.getByText("started this cascade in a private repo"));
  await expectUsable(theirs);
  await act(theirs, "Accept the cascade");
  await shown(row(app).getByText("active"));
  await link(panel(theirs, "Newest tasks"), "Take lib 2").click();
  await shown(panel(theirs, "Task"));
  await expectUsable(theirs);

  await ada.call("roll", { lane, reason: "Too soon" });
  await shown(page.locator(".page-head").getByText("rolled"));
  await expectUsable(page);
});

test("a graph of 70 parts opens with all of them readable and in sight, and can be zoomed and fitted", async () => {
  const world = await createWorld();
  const { ada } = world;
  await ada.call("ask_decompose", {
    ask: await ada.post("Whole"),
    parts: Array.from({ length: 70 }, (_, at) => `Part ${at}`),
  });
  const page = await openPage(world, ada, { path: `/${REPO}/graph` });
  await shown(page.getByRole("link", { name: /^Whole ?0 of 70 landed/ }));
  function measure(frame) {
    const { right, bottom } = frame.getBoundingClientRect();
    const boxes = [...frame.querySelectorAll(".node")].map((node) => node.getBoundingClientRect());
    const inSight = boxes.filter((box) => box.right <= right && box.bottom <= bottom && box.left >= 0);
    return {
      inSight: inSight.length,
      places: new Set(boxes.map(({ x, y }) => `${x} ${y}`)).size,
      isReadable: boxes[0].width >= 140,
    };
  }
  const view = () => page.locator(".viewport").evaluate(measure);
  expect(await view()).toEqual({ inSight: 71, places: 71, isReadable: true });
  await expectUsable(page);
  for (let step = 0; step < 3; step++) await button(page, "Zoom in").click();
  expect((await view()).inSight).toBeLessThan(60);
  await button(page, "Fit").click();
  expect((await view()).inSight).toBe(71);
});

test("the board says only what is so", async () => {
  const world = await createWorld();
  const { ada } = world;
  const { id: lane } = await ada.call("lane_create", { id: "slugs", name: "Slugs", objective: "" });
  const parser = await sit(await world.agent(ada, "parser"), "Parser", { lane });
  const docs = await sit(await world.agent(ada, "docs"), "Docs", { lane });
  await sit(await world.agent(ada, "tests"), "Tests", { lane });
  const blocker = await parser.call("blocker_raise", { text: "No fixtures", ask: await ada.post("Restore them") });
  const { id } = await parser.call("question_post", { questions: [QUESTION] });
  const venue = await parser.call("venue_open", { subject: "One grammar?" });
  await parser.call("venue_conclude", { venue: venue.id, outcome: "One" });
  const page = await openPage(world, ada, { path: `/${REPO}/board` });
  await shown(panel(page, "Seated in Lanes").getByText("Parser"));
  await link(page, "Slugs").click();
  await shown(panel(page, "Blockers").getByText("It waits for Restore them"));

  await parser.call("blocker_clear", { blocker: blocker.id });
  await docs.call("venue_sign", { venue: venue.id });
  await docs.call("board_read");
  const leaving = new AbortController();
  const waiting = docs.call("board_wait", { wait_seconds: 300 }, { signal: leaving.signal }).catch(() => {});
  await shown(panel(page, "Seats").getByText("waiting"));
  leaving.abort();
  await waiting;
  await gone(panel(page, "Seats").getByText("waiting"));

  await parser.call("seat_leave");
  await shown(page.getByText("its seat has left"));
  await page.getByLabel("Underscore").check();
  await button(page, "Answer").click();
  await shown(page.getByText("Seat A has left, and won't read it."));
  await page.goto(`/${REPO}/asks/${id}`);
  await shown(page.getByRole("listitem").filter({ hasText: "Underscore" }).getByText("the answer"));
  await expectUsable(page);
  await page.goto(`/${REPO}/lanes/${lane}`);
  await shown(panel(page, "History").getByText("updated One grammar? outcome: One"));
  await expectUsable(page);
});
