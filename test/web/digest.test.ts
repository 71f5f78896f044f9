import { expect } from "vitest";
import { worldAfterNight } from "../support/night.ts";
import { REPO } from "../support/world.ts";
import { expectUsable, openPage, PHONE, SCRIPT, shown, test } from "./browser.ts";

test("the digest shows a night's work as text, gives its Markdown, and changes its period", async () => {
  const world = await worldAfterNight(` ${SCRIPT}`);
  const page = await openPage(world, world.ada, { path: `/${REPO}/digest` });
  const panel = (name) => page.getByRole("region", { name, exact: true });
  await shown(panel("Landed").getByRole("link", { name: `Add slugify ${SCRIPT}` }));
  await shown(panel("Questions").getByText(`Which version? ${SCRIPT}`));
  await shown(panel("Failures").getByText(`Run failed: It timed out ${SCRIPT}`));
  await shown(panel("Cost by model").getByRole("row", { name: /^small \$1\.00 2/ }));
  await expectUsable(page);
  await page.setViewportSize(PHONE);
  await expectUsable(page);

  await page.evaluate("Object.defineProperty(navigator, 'clipboard', { value: undefined })");
  await page.getByRole("button", { name: "Copy as Markdown" }).click();
  expect(await page.getByRole("textbox", { name: "Markdown" }).inputValue()).toContain("## Landed (2)");
  await page.getByRole("button", { name: "Done" }).click();

  world.advance(18 * 3_600);
  await page.getByRole("link", { name: "12 hours" }).click();
  await shown(panel("Landed").getByText("Nothing landed in this period."));
  await shown(panel("Questions"));
});
