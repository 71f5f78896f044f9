import { expect } from "vitest";
import { createWorld, eventually, lines, REPO } from "../support/world.ts";
import {
  act,
  button,
  expectUsable,
  fillIn,
  gone,
  link,
  openPage,
  PHONE,
  panel,
  SCRIPT,
  send,
  shown,
  test,
} from "./browser.ts";

test("one box finds tasks, changes and the lines of code, here or in every repo, by keyboard", async () => {
  const message = '        "The session is unavailable because no secret "\n        "key was set.  Set one."\n';
  const world = await createWorld({ files: { "sessions.py": lines(300) + message, "other.py": "secret session\n" } });
  const { ada } = world;
  await ada.post(`Rotate the secret key ${SCRIPT}`);
  await ada.submit({ a: "a\n" }, { message: "Hide the secret key" });
  const { slug } = await ada.call("repo_create", { name: "far" });
  await ada.post("A secret key elsewhere", { repo: slug });
  const page = await openPage(world, ada, { path: `/${REPO}/changes` });
  await shown(link(page, "Start with the oldest"));

  await page.keyboard.type("/secret key\n");
  await shown(link(panel(page, "Changes"), "Hide the secret key"));
  expect(await panel(page, "Tasks").getByRole("link").allTextContents()).toEqual([`Rotate the secret key ${SCRIPT}`]);
  await expectUsable(page);
  await link(page, "Search every repo").click();
  await shown(link(panel(page, "Tasks"), "A secret key elsewhere"));
  await page.goBack();

  await page.keyboard.press("Control+k");
  await page.keyboard.type("The session is unavailable because no secret key was set\n");
  await shown(panel(page, "Code").getByRole("listitem").first().getByText("exact"));
  expect(await page.locator(".snippet").first().textContent()).toBe(message.trimEnd());
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await eventually(() => page.locator("[data-chosen] .line-number").allTextContents()).toEqual(["301", "302"]);
  expect(page.url()).toContain("path=sessions.py#L301-L302");
  const { y } = await page.locator("[data-chosen]").first().boundingBox();
  expect([y > 0, y < page.viewportSize().height]).toEqual([true, true]);
});

test("tasks are filtered in the address, made to wait by title, and changed several at once", async () => {
  const world = await createWorld({ policy: { targets: ["release"] } });
  const { ada } = world;
  await ada.push(world.seed, "main:release");
  const bot = await world.agent(ada, "bot");
  const tasks = Array.from({ length: 500 }, (_, at) => ({
    key: `${at}`,
    description: at === 7 ? "Fix the Café menu" : `Chore ${at}`,
  }));
  await ada.call("ask_import", { tasks });
  await ada.call("lane_create", { id: "api", name: "The API", objective: "" });
  await bot.claim(await ada.post("In the Lane", { lane: "api" }));
  await ada.post("For the release", { target: "release" });
  const page = await openPage(world, ada, { path: `/${REPO}/tasks` });
  const expectTitles = (...titles) =>
    eventually(() => page.locator(".task-row .title").allTextContents()).toEqual(titles);

  const dialog = await fillIn(page, "New task", { Description: "Print it", "Depends on": "cafe" });
  await send(dialog);
  await shown(dialog.getByRole("option", { name: "Fix the Café menu" }));
  await expectUsable(page);
  await dialog.getByLabel(/^Depends on/).press("Enter");
  await shown(link(dialog, "Fix the Café menu"));
  await send(dialog);
  await page.getByLabel("Blocked").click();
  await expectTitles("Print it");
  await page.getByLabel("Blocked").click();
  await page.getByLabel("With the words").fill("MENU café");
  await expectTitles("Fix the Café menu");
  await page.reload();
  await expectTitles("Fix the Café menu");
  for (const [query, title] of [
    ["agent=ada/bot", "In the Lane"],
    ["lane=api", "In the Lane"],
    ["target=release", "For the release"],
  ]) {
    await page.goto(`/${REPO}/tasks?${query}`);
    await expectTitles(title);
  }

  await page.setViewportSize(PHONE);
  await page.goto(`/${REPO}/tasks?q=chore+499`);
  await page.getByLabel("Choose Chore 499").check();
  await page.getByLabel("With the words").fill("chore 11");
  await eventually(() => page.locator(".task-row").count()).toBe(14);
  await page.getByLabel("1 task chosen").check();
  await act(page, "Set priority", { Priority: "5" });
  const raised = async () =>
    (await ada.call("task_list", { limit: 1_000 })).items.filter(({ priority }) => priority === 5);
  expect(await raised()).toHaveLength(15);

  await page.getByLabel("Choose all on this page").check();
  await ada.call("ask_answer", { ask: (await raised())[0].id, action: "complete" });
  await act(page, "Cancel", { Reason: "Not now" });
  await shown(page.getByRole("alert").getByText("1 task did not change"));
  await expectUsable(page);
  expect((await raised()).filter(({ cancelled }) => cancelled)).toHaveLength(13);
});

test("what is typed outlasts Esc and someone else's action, and a refusal speaks of the screen", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  const bob = await world.account("bob", "contributor");
  const task = await bob.post("Mine");
  const page = await openPage(world, bob, { path: `/${REPO}/asks/${task}` });
  const dialog = await fillIn(page, "Edit", { Description: "A long thought" });
  await page.keyboard.press("Escape");
  await gone(dialog);
  await button(page, "Edit").click();
  expect(await dialog.locator("textarea").inputValue()).toBe("A long thought");

  // The page must not hear that the Role has gone, or it would take the form away first.
  const repo = await bob.call("repo_get");
  await page.route("**/repo_get", (route) => route.fulfill({ json: repo }));
  await ada.call("role_grant", { principal: bob.username, role: "viewer" });
  await send(dialog);
  expect(await dialog.getByRole("alert").innerText()).toMatch(
    /^This needs the Role contributor.*\s+An owner can grant that Role in the repo's Settings.$/,
  );

  await ada.call("ask_cancel", { ask: task });
  await shown(panel(page, "Not sent").getByText("A long thought"));
  await expectUsable(page);
  await button(page, "Dismiss").click();
  await gone(page.getByText("A long thought"));
});

test("Home shows a repo that was made elsewhere, which says how to push, and zz init fills it from master", async () => {
  const world = await createWorld({ files: null });
  const { sandbox, url } = world;
  const bob = await world.account("bob");
  const page = await openPage(world, bob, { path: "/" });
  await shown(page.getByText("Start with a repo"));
  const { slug } = await bob.call("repo_create", { name: "app" });
  await bob.post("Begin", { repo: slug });
  await panel(page, "Watching").getByRole("link", { name: "app" }).click();
  await shown(panel(page, "Push your code").getByText("zz init --name app"));
  await expectUsable(page);

  const cwd = await sandbox.checkout("app");
  await sandbox.git(["branch", "--move", "master"], { cwd });
  const env = { ZZ_URL: url, ZZ_TOKEN: bob.token };
  expect(await sandbox.ok(["init", "--name", "app"], { cwd, env })).toContain("Changes land on master");
  await shown(page.getByText("master at"));
  await gone(panel(page, "Push your code"));
  expect((await bob.call("task_list", { repo: slug })).items).toMatchObject([{ target: "master" }]);
  expect(await bob.call("repo_check", { repo: slug, full: true })).toMatchObject({ findings: [] });
});
