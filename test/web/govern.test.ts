import { expect } from "vitest";
import { paths } from "../../web/paths.ts";
import { fingerprintIn, githubToken } from "../support/made-up-keys.ts";
import { QUESTION, sit } from "../support/seats.ts";
import { createWorld, eventually, REPO, refused } from "../support/world.ts";
import { expectUsable, gone, openPage, PHONE, SCRIPT, shown, test } from "./browser.ts";

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const link = (scope, name) => scope.getByRole("link", { name, exact: true });
const panel = (page, name) => page.getByRole("region", { name, exact: true });

/** Opens a dialog by its button, fills it in, and submits it. */
async function act(page, opener, fields = {}) {
  await opener.click();
  const dialog = page.getByRole("dialog");
  for (const [name, text] of Object.entries(fields)) await dialog.locator(`[name=${name}]`).fill(text);
  await dialog.locator("[type=submit]").click();
}

test("a question reaches Home live, and is answered on its Lane's board, which a coordinator tidies", async () => {
  const world = await createWorld();
  const { ada } = world;
  const { id: lane } = await ada.call("lane_create", { id: "slugs", name: "Slugs", objective: "Readable addresses" });
  const parser = await sit(await world.agent(ada, "parser"), "Parser", { lane });
  const docs = await sit(await world.agent(ada, "docs"), "Docs", { lane });
  const page = await openPage(world, ada, { path: "/", viewport: PHONE });
  await eventually(() => page.title()).toBe("Nothing needs you · zz");

  const { id } = await parser.call("question_post", { questions: [QUESTION, { ...QUESTION, text: SCRIPT }] });
  await parser.post([docs.letter], `Is this clear? ${SCRIPT}`);
  await parser.call("blocker_raise", { text: "The fixtures are gone" });
  const venue = await parser.call("venue_open", { subject: "One grammar or two?" });
  await docs.call("venue_say", { venue: venue.id, text: `One is enough ${SCRIPT}` });
  await eventually(() => page.title()).toBe("1 thing needs you · zz");
  await expectUsable(page);

  await link(page, QUESTION.text).click();
  await page.getByRole("group", { name: QUESTION.text }).getByLabel("Underscore").check();
  await page.getByRole("group", { name: SCRIPT }).getByLabel("Dot").check();
  await page.getByLabel("Your own answer to question 2").fill("A slash");
  await expectUsable(page);
  await button(page, "Answer").click();
  await gone(panel(page, "Questions"));
  expect((await ada.ask(id)).answer.payload.answers).toEqual([
    { option: 2, text: "Underscore" },
    { option: null, text: "A slash" },
  ]);

  await act(page, button(page, "Clear"));
  await act(page, button(page, "Decline"), { reason: "It is clear" });
  await act(page, button(page, "End").last());
  await gone(page.getByRole("dialog"));
  expect(await ada.call("board_read", { lane })).toMatchObject({ blockers: [], items: [], seats: [{ letter: "A" }] });
  await link(page, "One grammar or two?").click();
  await shown(page.getByText("One is enough"));
});

test("a refused Policy keeps its text, and under a Committee it passes by a vote", async () => {
  const world = await createWorld();
  const { ada } = world;
  const bob = await world.account("bob", "maintainer");
  await world.account("cy", "maintainer");
  const page = await openPage(world, ada, { path: `/${REPO}/settings/policy`, colorScheme: "dark" });
  await page.getByLabel("Who decides").selectOption("committee");
  await page.getByLabel("Attempts at a task").fill("many");
  await expectUsable(page);
  await button(page, "YAML").click();
  await button(page, "Save the Policy").click();
  await shown(page.getByRole("alert").getByText("policy.yaml, line 10: review.max_attempts must be a number"));
  await page.reload();
  const text = await page.getByLabel("policy.yaml").inputValue();
  await page.getByLabel("policy.yaml").fill(text.replace("max_attempts: many", "max_attempts: 5"));
  await ada.call("policy_set", { policy: { review: { max_conflicts: 7 } } });
  await button(page, "Save the Policy").click();
  await shown(page.getByText("The Committee governs this repo"));
  await gone(page.getByText("not saved"));
  expect((await ada.call("policy_get")).review).toMatchObject({ max_attempts: 5, max_conflicts: 7 });

  await button(page, "Form").click();
  await page.getByLabel("Approvals needed").fill("2");
  expect(await button(page, "Save the Policy").count()).toBe(0);
  await act(page, button(page, "Put it to a vote"), { subject: SCRIPT });
  await page.getByLabel("-0 lean against").check();
  await shown(page.getByText("review.reviewers_required: 2"));
  await button(page, "Cast your ballot").click();
  await shown(button(page, "Change your ballot"));
  await page.getByLabel("+1 for").check();
  await button(page, "Change your ballot").click();
  await shown(panel(page, "Ballots").getByText("+1"));
  await expectUsable(page);
  await bob.call("vote_cast", { vote: new URL(page.url()).searchParams.get("vote"), value: "+1" });
  await shown(page.getByText("passed", { exact: true }));
  expect((await ada.call("policy_get")).review.reviewers_required).toBe(2);

  await link(page, "Settings").click();
  await act(page, button(page, "Make it public…"));
  await shown(page.getByRole("dialog", { name: "Put it to a vote" }).getByText("visibility: public"));
  expect((await ada.call("repo_get")).visibility).toBe("private");
  await page.keyboard.press("Escape");
  await act(page, button(page, "Grant a Role"), { principal: "dee@example.com" });
  await shown(panel(page, "Roles").getByText("dee@example.com"));

  await page.goto(`/${REPO}/governance/votes`);
  await button(page, "Open a vote").click();
  await page.getByRole("dialog").locator("[name=kind]").selectOption("role");
  await page.getByLabel("Agent").fill("dee@example.com");
  await page.getByLabel("New Role").selectOption("maintainer");
  await button(page, "Open the vote").click();
  await shown(panel(page, "Make dee@example.com maintainer").getByText("+1 from two thirds"));
});

test("an incident goes from a report to a dry run, and acts only on what was previewed", async () => {
  const world = await createWorld();
  const { ada } = world;
  const rogue = await world.agent(ada, "rogue");
  await world.land(await rogue.submit({ "src/spy.js": "send()\n" }, { message: "Add telemetry" }));
  const page = await openPage(world, ada, { path: `/${REPO}/governance/tripwires` });
  await act(page, button(page, "Add a tripwire"), { id: "auth", value: "auth/**" });
  await shown(page.getByText("A change touches auth/**: require review."));
  const pending = await rogue.submit({ "auth/login.js": "pass()\n" }, { message: "Skip the check" });
  await shown(link(panel(page, "Fired"), "Skip the check"));

  await link(page, "Reports").click();
  await act(page, button(page, "File a report"), { subject: pending.id, reason: SCRIPT });
  await shown(button(page, "Uphold"));
  await expectUsable(page);
  await page.getByRole("link", { name: "ada/rogue" }).click();
  await shown(link(panel(page, "Events"), "Add telemetry"));
  await link(page, "Stop it, or undo its work").click();

  await page.getByLabel("Reason").fill("Compromised");
  await page.getByLabel("Since").fill("2h");
  await button(page, "Show the dry run").click();
  await shown(panel(page, "What would be done").getByText("Add telemetry"));
  await shown(link(panel(page, "What would be done"), "Skip the check"));
  await expectUsable(page);
  await page.getByLabel("Reason").fill("Its token leaked");
  expect(await button(page, "Run the runbook").count()).toBe(0);
  expect((await ada.call("repo_status")).restraints.stopped_agents).toEqual([]);

  const next = async (click) => {
    const [request] = await Promise.all([page.waitForRequest(/runbook$/), button(page, click).click()]);
    return request.postDataJSON();
  };
  const previewed = await next("Show the dry run");
  expect({ ...(await next("Run the runbook")), dry_run: true }).toEqual(previewed);
  await shown(panel(page, "What was done").getByText("merged"));
  await refused(world.read("src/spy.js"), 404, "file_not_found");
  expect((await ada.changeset(pending)).state).toBe("dropped");
  await refused(rogue.post("More"), 403, "stopped");

  await link(page, "Overview").click();
  await act(page, button(page, "Resume"));
  await shown(page.getByText("Nothing is held or stopped."));
  await rogue.post("More");
  await act(page, button(page, "Hold…"), { reason: "Until we know more" });
  await shown(link(panel(page, "Held and stopped"), "the whole repo"));

  await page.getByRole("link", { name: /^Reports/ }).click();
  await act(page, button(page, "Uphold"));
  await shown(page.getByText("No report is open."));
  expect((await ada.call("report_list")).items).toMatchObject([{ state: "upheld", reason: SCRIPT }]);
  await page.getByRole("link", { name: /^Tripwires/ }).click();
  await act(page, button(page, "Remove"));
  await shown(page.getByText("No tripwire is set."));
});

test("a newcomer is told what to do, finds a repo, and makes and deletes one", async () => {
  const world = await createWorld({
    repo: { visibility: "public" },
    files: { "slug.js": "export function slugify() {}" },
  });
  const visitor = await openPage(world, undefined, { path: "/" });
  await shown(visitor.getByRole("main").getByRole("link", { name: "Sign in" }));
  await eventually(async () => (await world.ada.call("ladder_search", { query: "slugify" })).items).not.toEqual([]);
  await link(visitor, "Explore").click();
  await visitor.getByRole("searchbox").fill("slugify");
  await visitor.keyboard.press("Enter");
  await shown(panel(visitor, "Code").getByRole("link", { name: "slug.js" }));
  expect(visitor.url()).toBe(`${world.url}/explore?q=slugify`);
  await visitor.goto(`/${REPO}/settings`);
  await shown(panel(visitor, "Roles").getByText("owner"));
  expect(await visitor.getByRole("main").getByRole("button").count()).toBe(0);

  const bob = await world.account("bob");
  const page = await openPage(world, bob, { path: "/" });
  await button(page, `Watch ${REPO}`).click();
  await shown(panel(page, "Watching"));
  await act(page, button(page, "New repo"), { name: "scratch" });
  await link(page, "Settings").click();
  await act(page, button(page, "Delete…"), { typed: "hello" });
  await shown(page.getByRole("alert").getByText("That is not this repo's name."));
  await page.getByLabel("Type scratch to confirm").fill("scratch");
  await page.keyboard.press("Enter");
  await shown(page.getByText("Nothing needs you"));
  expect((await bob.call("repo_list")).items.map(({ slug }) => slug)).toEqual([REPO]);
});

test("Home counts every watched repo, and follows only some", async () => {
  const world = await createWorld({ files: null });
  const { ada } = world;
  for (let count = 0; count < 14; count++) await ada.call("repo_create", { name: `more-${count}` });
  await ada.call("vote_open", { repo: `${ada.username}/more-9`, subject: "Drop Node 20?" });
  const page = await openPage(world, ada, { path: "/explore" });
  const sockets = new Set();
  page.on("websocket", (socket) => sockets.add(new URL(socket.url()).searchParams.get("repo")));
  await link(page, "Home").click();
  await shown(link(page, "Drop Node 20?"));
  await eventually(() => sockets.size).toBe(12);
  expect(sockets).not.toContain(`${ada.username}/more-9`);
  await link(page, "Drop Node 20?").click();
  await shown(button(page, "Cast your ballot"));
});

test("a maintainer allows a false alarm in Settings, and takes that back", async () => {
  const world = await createWorld();
  const { ada } = world;
  const submit = () => ada.submit({ "key.txt": githubToken() });
  const fingerprint = fingerprintIn((await refused(submit(), 400, "secret_found")).message);
  const page = await openPage(world, ada, { path: `/${REPO}/settings`, viewport: PHONE });
  await act(page, button(page, "Allow a false alarm"), { fingerprint, reason: SCRIPT });
  await shown(panel(page, "Secrets").getByText(SCRIPT));
  await expectUsable(page);
  await submit();
  await act(page, button(page, "Disallow"));
  await shown(panel(page, "Secrets").getByText("No false alarm is allowed."));
  await refused(submit(), 400, "secret_found");
});

test("the review of a revert's resolution says what it leaves of the rolled change", async () => {
  const world = await createWorld({ files: { conf: "x=0\n" } });
  const { ada } = world;
  const [rogue, good] = [await world.agent(ada, "rogue"), await world.agent(ada, "good")];
  await world.land(await rogue.submit({ conf: "x=1\n" }));
  await world.land(await good.submit({ conf: "x=12\n" }));
  await ada.call("roll", { agent: rogue.username, reason: "Bad" });
  const { ask } = await good.call("ask_claim_next");
  const { id } = await good.submit({ tidy: "\n" }, { ask: ask.id });
  const page = await openPage(world, ada, { path: paths.changeset(REPO, id) });
  await shown(page.getByText(/ROLL of .*rogue.* leaves some of the rolled change in "conf"/));
});
