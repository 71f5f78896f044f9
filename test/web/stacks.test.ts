import { expect } from "vitest";
import { RELEASE, worldWithRelease } from "../support/targets.ts";
import { eventually, REPO } from "../support/world.ts";
import { expectUsable, gone, openPage, shown, test } from "./browser.ts";

test("a review shows its target and its stack, a landed change is backported, and a target is retired", async () => {
  const world = await worldWithRelease();
  const { ada } = world;
  const first = await ada.submit({ one: "1\n" }, { message: "Add one" });
  const second = await ada.submit({ two: "2\n" }, { message: "Add two", base: (await ada.changeset(first)).head });
  const page = await openPage(world, ada, { path: `/${REPO}/changes/${second.id}` });
  await shown(page.getByText("for main"));
  await shown(page.getByRole("button", { name: "Approve" }));
  await expectUsable(page);
  await ada.deny(first);
  await shown(page.getByText("below it, was denied"));
  await gone(page.getByRole("button", { name: "Approve" }));

  await world.land(await ada.submit({ one: "one\n" }, { revises: first.id, message: "Spell one" }));
  await shown(page.getByText("zz has moved this change"));
  await page.getByRole("link", { name: "Spell one" }).click();
  await page.getByRole("button", { name: "Backport…" }).click();
  await page.getByRole("button", { name: "Propose it" }).click();
  await shown(page.getByRole("link", { name: "Its original" }));
  expect((await ada.call("changeset_list", { target: RELEASE })).items).toMatchObject([{ write_set: ["one"] }]);

  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("button", { name: "Retire" }).click();
  await page.getByRole("button", { name: "Retire it" }).click();
  await eventually(async () => (await ada.call("policy_get")).targets).toEqual([]);
});
