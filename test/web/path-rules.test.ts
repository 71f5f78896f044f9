import { createWorld, REPO } from "../support/world.ts";
import { expectUsable, openPage, shown, test } from "./browser.ts";

test("an owner sets a Role and a rule by path, seeing what they match, and a review says what it waits for", async () => {
  const world = await createWorld({ files: { "billing/pay.txt": "1\n", "web/page.txt": "1\n" } });
  const { ada } = world;
  const mia = await world.account("mia");
  const page = await openPage(world, ada, { path: `/${REPO}/settings` });
  const panel = (name, on = page) => on.getByRole("region", { name, exact: true });
  async function add(opener, fields, matches) {
    await page.getByRole("button", { name: opener }).click();
    const dialog = page.getByRole("dialog");
    for (const [name, text] of Object.entries(fields)) await dialog.locator(`[name=${name}]`).fill(text);
    if (fields.principal) await dialog.locator("[name=role]").selectOption("maintainer");
    await shown(dialog.getByText(matches));
    await dialog.locator("[type=submit]").click();
  }
  await add("Grant a Role", { principal: mia.username, paths: "billing/\n" }, "billing/ matches 1 of 2 files");
  await shown(panel("Roles").getByText("Only on billing/"));
  await add("Add a rule", { scope: "web", approvers: ada.username }, "web matches 1 of 2 files");
  await shown(panel("Escalation").getByText(`Needs the approval of ${ada.username}.`));
  await expectUsable(page);

  const ask = await ada.post("Pay", { payload: { description: "Pay", paths: ["billing/"] } });
  const change = await ada.submit({ "billing/a": "a\n", "web/a": "a\n" }, { ask });
  await mia.approve(change);
  await page.goto(`/${REPO}/changes/${change.id}`);
  await shown(panel("Waits for").getByText('it has 0 of 1 for "web/a"'));
  await shown(panel("Waits for").getByText(`${ada.username}, because of web`));
  await shown(page.getByText(`Outside the task's paths: "web/a".`));
  await ada.call("role_grant", { principal: mia.username, role: "maintainer", paths: ["docs/"] });
  await shown(panel("Waits for").getByText(`The approval of ${mia.username} no longer counts`));
  await expectUsable(page);
});
