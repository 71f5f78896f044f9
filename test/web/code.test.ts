import { expect } from "vitest";
import { createWorld, eventually, lines, REPO } from "../support/world.ts";
import { button, expectUsable, gone, link, openPage, PHONE, panel, shown, test } from "./browser.ts";

const CLIPBOARD = { permissions: ["clipboard-read", "clipboard-write"] };

async function expectInSight(locator) {
  const isInSight = ({ top, bottom }) => top >= 0 && bottom <= locator.page().viewportSize().height;
  await eventually(async () =>
    isInSight(await locator.evaluate((element) => element.getBoundingClientRect().toJSON())),
  ).toBe(true);
}

test("branches and tags can be listed, opened and compared", async () => {
  const world = await createWorld();
  const { ada, sandbox, seed: cwd } = world;
  await sandbox.git(["tag", "--annotate", "--message", "First", "v1.0"], { cwd });
  await sandbox.git(["switch", "--quiet", "--create", "topic/café"], { cwd });
  await sandbox.commit(cwd, { "topic.txt": "on the topic\n" }, "Begin the topic");
  for (const ref of ["v1.0", "topic/café"]) await ada.push(cwd, ref);
  await world.land(await ada.submit({ "later.txt": "later\n" }));
  const page = await openPage(world, ada, { path: `/${REPO}/code`, viewport: PHONE });

  await button(page, "Branch or tag: main").click();
  await shown(link(panel(page, "Tags"), "v1.0"));
  expect((await panel(page, "Branches").getByRole("link").allTextContents()).sort()).toEqual(["main", "topic/café"]);
  await expectUsable(page);
  await page.getByLabel("Find a branch or a tag").fill("CAF");
  await gone(link(page, "v1.0"));
  await link(page, "topic/café").click();
  await link(page, "topic.txt").click();
  await page.reload();
  await shown(page.getByText("on the topic"));

  await link(page, "Compare").click();
  await shown(page.getByText("topic/café has 1 commit that main lacks, and lacks 1 commit"));
  await shown(link(panel(page, "Commits"), "Begin the topic"));
  await shown(page.getByRole("heading", { name: "1 file +1 −0" }));
  await expectUsable(page);
  await button(page, "To: topic/café").click();
  await link(page, "v1.0").click();
  await link(page, "Swap them").click();
  await shown(page.getByRole("heading", { name: "later.txt" }));
  await page.goto(`/${REPO}/commits?ref=nowhere`);
  await shown(page.getByRole("alert").getByText('has no branch, tag or commit "nowhere"'));
});

test("a line leads to its task, run, review and commit, also when a Lane's one review landed it", async () => {
  const world = await createWorld({ files: { "a.txt": lines(40) } });
  const { ada } = world;
  const bot = await world.agent(ada, "bot");
  await ada.call("lane_create", { id: "big", name: "Big", objective: "", review_gate: "end_of_lane" });
  const tasks = [await ada.post("Spell five", { lane: "big" }), await ada.post("Spell thirty", { lane: "big" })];
  for (const [ask, changes] of [
    [tasks[0], { 5: "five" }],
    [tasks[1], { 30: "thirty" }],
  ]) {
    const { claim } = await bot.claim(ask);
    await bot.call("ask_log_append", { ask, claim: claim.id, text: `Writing ${Object.values(changes)}\n` });
    await bot.submit({ "a.txt": lines(40, changes) }, { ask });
    await world.drain();
  }
  const [whole] = (await ada.call("changeset_list", { state: "in_review" })).items;
  await ada.answer(whole.review_ask, "grant", { reason: "Reads well" });
  await world.drain();

  const page = await openPage(world, ada, { path: `/${REPO}/code?path=a.txt` });
  await link(page, "30").click();
  await shown(link(panel(page, "Why line 30 is there"), "Spell thirty"));
  await page.keyboard.press("k");
  await shown(panel(page, "Why line 29 is there").getByText("pushed"));
  await link(page, "5").click();
  const story = panel(page, "Why line 5 is there");
  await shown(link(story, "Spell five"));
  await shown(story.getByText("Approved by ada@example.com: Reads well"));
  await expectUsable(page);
  for (const [name, text] of [
    ["See the run", "Writing five"],
    ["The Lane's one review", "Its parts"],
    ["The file before this", "line 5"],
  ]) {
    await link(story, name).click();
    await shown(page.getByText(text, { exact: true }));
    await expectUsable(page);
    await page.goBack();
  }
});

test("a README shows the repo's own images and no others, and its anchors and line ranges work", async () => {
  const svg = (size) => `<svg xmlns="http://www.w3.org/2000/svg" width="${size}" height="9" onload="top.ran=1"/>`;
  const filler = "Words.\n\n".repeat(80);
  const readme = `# Hello
![one](art/one.svg) <img alt="two" width="60" src="/art/two.svg"> ![three][ref] ![far](https://example.com/x.png) \`![code](art/one.svg)\`

[Down](#set-up--use) [Lines](long.txt#L110-L120) [Guide]

${filler}## Set-up & \`use\`
${filler}[ref]: art/three%20x.svg

[guide]: docs/guide.md#the-end
`;
  const world = await createWorld({
    files: {
      "README.md": readme,
      "art/one.svg": svg(1),
      "art/two.svg": svg(2),
      "art/three x.svg": svg(3),
      "long.txt": lines(300),
      "docs/guide.md": `${filler}## The end\n`,
    },
  });
  const page = await openPage(world, world.ada, { path: `/${REPO}/code` });
  const images = () =>
    page.locator(".markdown img").evaluateAll((all) => all.map(({ alt, naturalWidth }) => `${alt} ${naturalWidth}`));
  await eventually(images).toEqual(["one 1", "two 2", "three 3"]);
  expect((await page.getByAltText("two").boundingBox()).width).toBe(60);
  await link(page, "Down").click();
  await expectInSight(page.getByRole("heading", { name: "Set-up & use" }));
  await link(page, "Guide").click();
  await expectInSight(page.getByRole("heading", { name: "The end" }));
  await page.goBack();
  await link(page, "Lines").click();
  await expectInSight(page.getByText("line 110", { exact: true }));
  expect(await page.locator("[data-chosen]").count()).toBe(11);
  await link(page, "114").click({ modifiers: ["Shift"] });
  await eventually(() => new URL(page.url()).hash).toBe("#L110-L114");
});

test("all of a long file or diff can be found and copied, and a long docstring keeps its colour", async () => {
  const odd = {
    20: "",
    21: "\tindented\u200b",
    398: 'text = """',
    403: '"""',
    404: "import os",
    5990: "far_needle = 1",
  };
  const text = lines(6_000, odd);
  const world = await createWorld({ files: { "long.py": text } });
  const { ada } = world;
  const page = await openPage(world, ada, { path: `/${REPO}/code?path=long.py`, ...CLIPBOARD });
  const copied = () => page.evaluate("navigator.clipboard.readText()");
  const code = (words) =>
    page.locator(".diff-cell:not(.plain-lines):last-child .code-text").filter({ hasText: new RegExp(`^${words}$`) });
  async function expectCopy(first, last, expected) {
    await code(first).click({ position: { x: 0, y: 8 } });
    await page.evaluate("scrollBy(0, 4000)");
    await code(last).click({ modifiers: ["Shift"] });
    await page.keyboard.press("Control+c");
    expect(await copied()).toBe(expected.split("\n").slice(9, 216).join("\n"));
  }

  await expectCopy("line 10", "line 216", text);
  expect(await page.evaluate("find('far_needle')")).toBe(true);
  await button(page, "Copy").click();
  await eventually(copied).toBe(text);
  const [raw] = await Promise.all([page.waitForEvent("popup"), button(page, "Raw").click()]);
  expect(await raw.locator("pre").textContent()).toBe(text);
  await raw.close();

  const tokenOf = (words) => code(words).locator("[data-token]").first().getAttribute("data-token");
  await page.goto(`/${REPO}/code?path=long.py#L400`);
  expect([await tokenOf("line 401"), await tokenOf("import os")]).toEqual(["string", "keyword"]);
  const small = await ada.submit({ "long.py": lines(6_000, { ...odd, 404: "import sys" }) });
  await page.goto(`/${REPO}/changes/${small.id}`);
  await eventually(() => tokenOf("import sys")).toBe("keyword");

  const shouted = text.replaceAll("line", "LINE");
  await page.goto(`/${REPO}/changes/${(await ada.submit({ "long.py": shouted })).id}?view=split`);
  await expectCopy("LINE 10", "LINE 216", shouted);
  expect(await page.evaluate("find('far_needle')")).toBe(true);
});
