import { readFileSync } from "node:fs";
import { marked } from "marked";
import { expect, test } from "vitest";
import { parseChecklist } from "../../src/backlog/checklist.ts";
import { worldAfterNight } from "../support/night.ts";
import { QUESTION, sit } from "../support/seats.ts";
import { createWorld, REPO } from "../support/world.ts";

const MARKUP = " \x1b]2;x\x07 ``[a](https://example.com)` <b>@bo</b> **|\n# Heading\n- [ ] Not a task";

function cliOf({ sandbox, url, ada }) {
  const options = { env: { ZZ_URL: url, ZZ_TOKEN: ada.token } };
  return {
    ok: (...args) => sandbox.ok([...args, "-R", REPO], options),
    zz: (...args) => sandbox.zz([...args, "-R", REPO], options),
  };
}

test("the digest is printed as text, Markdown and JSON, and what was written stays text in each", async () => {
  const { ok, zz } = cliOf(await worldAfterNight(MARKUP));
  const text = await ok("digest", "--since", "12h");
  expect(text).toContain("$8.00 in 6 runs, 1 of unknown cost. Retries took $2.00 (25%), and conflicts $4.00 (50%).");
  expect(text).toMatch(/^Questions \(1\)\n {2}Write the guide\n.*Which version\?.*\n +zz ask retry /m);
  expect(text).toContain("Add slugify \\x1b]2;x\\x07");
  expect(text).not.toMatch(/^# Heading/m);

  const markdown = await ok("digest", "--markdown", "--limit", "1");
  const html = marked.parse(markdown);
  expect(new Set(html.match(/(?<=<)\w+/g))).toEqual(new Set(["h1", "h2", "h3", "p", "ul", "li", "code"]));
  expect(html).toContain(
    "<code>Add slugify \\x1b]2;x\\x07 ``[a](https://example.com)` &lt;b&gt;@bo&lt;/b&gt; **|</code>",
  );
  expect(html.match(/<h1>/g)).toHaveLength(1);
  expect(markdown).toMatch(/## Landed \(2\)\n\n.*\n- and 1 more\n/);
  for (const output of [text, markdown]) expect(output).not.toContain("\x1b");

  expect(JSON.parse(await ok("digest", "--json")).cost.usd).toBe(8);
  expect((await zz("digest", "--since", "yesterday")).stderr).toContain("an age such as");
  expect((await zz("digest", "--markdown", "--json")).code).toBe(2);
});

test("the log starts with the newest entry, and a task's Ask is listed as completed only once it has landed", async () => {
  const world = await createWorld();
  const { ada } = world;
  const { ok } = cliOf(world);
  const ask = await ada.post("Add slugs");
  const change = await ada.submit({ "a.txt": "a\n" }, { ask });
  await ada.call("cost_report", { ask, usd: 1, model: "large" });
  expect(await ok("log", "--limit", "1")).toMatch(/^\d+ .* COST .* \$1.00 large\nThere are more/);
  expect(await ok("ask", "list", "--kind", "work")).toMatch(/work +in_review +_repo +Add slugs/);
  await world.land(change);
  expect(await ok("ask", "list", "--kind", "work")).toMatch(/work +completed +_repo +Add slugs/);
});

test("a plain export keeps questions and the reasons for failures, and none of them becomes a task", async () => {
  const world = await createWorld();
  const { ada, sandbox } = world;
  const [fails, asks] = [await ada.post("Fails"), await ada.post("Asks")];
  await ada.claim(fails);
  await ada.call("ask_release", { ask: fails, failed: true, reason: `It timed out\n\`\`\`${MARKUP}` });
  await ada.claim(asks);
  await ada.call("ask_release", { ask: asks, question: "Which version?" });
  await world.land(await ada.submit({ "a.txt": "one\n" }), await ada.submit({ "a.txt": "two\n" }));
  const seat = await sit(ada, "Slugs");
  await seat.call("question_post", { questions: [{ ...QUESTION, text: "Which separator?\n- [ ] Not a task" }] });
  await cliOf(world).ok("repo", "export", "--plain", "out");

  const checklist = readFileSync(sandbox.path("out/tasks.md"), "utf8");
  expect(parseChecklist(checklist, "tasks.md").map(({ description }) => description)).toEqual([
    expect.stringMatching(/^Fails\n\nA run failed .*It timed out.*Not a task/s),
    expect.stringMatching(/^Asks\n\nA question waits for an answer .*Which version\?/s),
    expect.stringMatching(/^A change\n\nIts change conflicted in:.*a\.txt/s),
  ]);
  expect(checklist).toMatch(/## Questions that wait for an answer.*Which separator\?.*1\. Dash: It reads best/s);
});
