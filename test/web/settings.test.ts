import { expect } from "vitest";
import { createWorld, REPO } from "../support/world.ts";
import { act, button, expectUsable, fillIn, gone, link, openPage, PHONE, panel, send, shown, test } from "./browser.ts";

/** Sends the form, and expects an error at the field whose label starts so. */
async function expectErrorAt(dialog, label, text) {
  await send(dialog);
  const field = dialog.locator("div.field").filter({ has: dialog.page().getByLabel(new RegExp(`^${label}`)) });
  await shown(field.getByRole("alert").getByText(text));
  await shown(field.locator("[aria-invalid=true]:focus"));
}

test("checks, path rules and Roles are edited in forms, with each error at its field", async () => {
  const world = await createWorld({ policy: { escalation: [{ scope: "billing/", require: "human_review" }] } });
  const { ada } = world;
  const bot = await world.agent(ada, "bot");
  const page = await openPage(world, ada, { path: `/${REPO}/settings`, viewport: PHONE });
  const policy = () => ada.call("policy_get");

  const dialog = await fillIn(page, "Add a check", { Name: "unit" });
  await expectErrorAt(dialog, "Command", "Give a command");
  await dialog.getByLabel(/^Command/).fill("npm test");
  await dialog.getByLabel(/^Variables/).fill("ZZ_MODE=1");
  await expectErrorAt(dialog, "Variables", "names that start with ZZ_ are zz's own");
  await expectUsable(page);
  await dialog.getByLabel(/^Variables/).fill("MODE=1\nTOKEN");
  await send(dialog);
  await gone(dialog);
  await act(panel(page, "Checks"), "Edit", { "Only if": "src/", "Time limit": "90" });
  expect((await policy()).checks).toEqual([
    { name: "unit", run: "npm test", paths: ["src/"], timeout_seconds: 90, env: ["MODE=1", "TOKEN"] },
  ]);
  await act(panel(page, "Checks"), "Remove");
  expect((await policy()).checks).toEqual([]);

  await expectErrorAt(
    await fillIn(panel(page, "Escalation"), "Edit", { Approvers: "mia" }),
    "Approvers",
    "is not an email address",
  );
  await dialog.getByLabel(/^Approvers/).fill("ada/bot");
  await send(dialog);
  await gone(dialog);
  expect((await policy()).escalation).toEqual([{ scope: "billing/", require: [bot.username] }]);

  const principals = async () => (await ada.call("role_list")).items.map(({ principal }) => principal);
  await expectErrorAt(await fillIn(page, "Grant a Role", { Agent: "mia@" }), "Agent", "must be an email address");
  await dialog.getByLabel(/^Agent/).fill("mia");
  await expectErrorAt(dialog, "Agent", "You have no agent named mia");
  expect(await principals()).toEqual([ada.username]);
  await dialog.getByLabel("I mean an agent of mine").check();
  await send(dialog);
  await gone(dialog);
  await act(page, "Grant a Role", { Agent: "bot" });
  expect(await principals()).toEqual([ada.username, bot.username, `${ada.username}[mia]`]);
  await fillIn(page, "Grant a Role", { Agent: "cy@example.com", Role: { option: "owner" }, "Only on": "docs/" });
  await expectErrorAt(dialog, "Only on", /./);

  await page.goto(`/${REPO}/settings/policy`);
  await page.getByLabel("Attempts at a task").fill("many");
  await button(page, "Save the Policy").click();
  await shown(
    page.locator("label", { hasText: "Attempts at a task" }).getByRole("alert").getByText("must be a number"),
  );
});

test("a vote reaches the Home of a member who doesn't watch the repo, with its motion in words", async () => {
  const world = await createWorld({ files: null });
  const bob = await world.account("bob", "maintainer");
  expect((await bob.call("watch_list")).items).toHaveLength(1);
  await bob.call("repo_watch", { watch: false });
  await bob.call("repo_create", { name: "own" });
  const page = await openPage(world, bob, { path: "/" });
  await shown(page.getByText("Nothing needs you"));
  const policy = { review: { reviewers_required: 2 }, checks: [{ name: "unit", run: "npm test" }] };
  await world.ada.call("vote_open", { motion: { kind: "policy", policy } });
  await link(page, "Change the Policy: change checks; set review.reviewers_required to 2").click();
  await shown(page.getByText("npm test"));
  await expectUsable(page);
  await page.goto(`/${REPO}/lanes/_repo`);
  await expectUsable(page);
});

test("an incident takes names and times as people write them, and a budget's firing leads to its Lane", async () => {
  const world = await createWorld();
  const { ada } = world;
  const rogue = await world.agent(ada, "rogue");
  await world.land(await rogue.submit({ spy: "\n" }, { message: "Add telemetry" }));
  const page = await openPage(world, ada, { path: `/${REPO}/governance/incidents`, timezoneId: "Asia/Tokyo" });
  await page.getByLabel(/^Name/).fill("ada/rogue");
  await page.getByLabel("Reason").fill("Leak");
  async function dryRun(since) {
    await page.getByLabel("Since").fill(since);
    const [request] = await Promise.all([page.waitForRequest(/runbook$/), button(page, "Show the dry run").click()]);
    await shown(panel(page, "What would be done").getByText("Add telemetry"));
    return request.postDataJSON();
  }
  expect(await dryRun("2020-12-29")).toMatchObject({ agent: rogue.username, since: "2020-12-28T15:00:00.000Z" });
  expect(Math.round((Date.now() - Date.parse((await dryRun("1w")).since)) / 86_400_000)).toBe(7);

  await ada.call("tripwire_set", { tripwire: { id: "spend", when: { budget_exceeded: true }, action: "review" } });
  await ada.call("lane_create", { id: "api", name: "The API", objective: "", budget: { cap_usd: 1 } });
  await ada.call("cost_report", { ask: await ada.post("Spend", { lane: "api" }), usd: 2 });
  await page.getByRole("link", { name: /^Tripwires/ }).click();
  await shown(panel(page, "Fired").locator("time"));
  await expectUsable(page);
  await link(panel(page, "Fired"), "The API").click();
  await shown(page.getByRole("heading", { level: 1, name: "The API" }));
});
