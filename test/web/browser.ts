import { accessSync, constants, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { type Browser, chromium, firefox } from "playwright-core";
import { test as anyTest, expect, onTestFinished } from "vitest";
import { REPO } from "../support/world.ts";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
/** The first has no browser window to draw, and so takes much less processor time. */
const BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
export const PHONE = { width: 390, height: 800 };
export const DESK = { width: 1360, height: 860 };

/** Script in any text that reaches a page. It would set `window.ran`. */
export const SCRIPT = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>';

function isProgram(path) {
  try {
    return accessSync(path, constants.X_OK) === undefined;
  } catch {
    return false;
  }
}

function findProgram(names) {
  return process.env.PATH.split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(isProgram);
}

export const CHROMIUM = process.env.ZZ_TEST_CHROMIUM ?? findProgram(BROWSERS);
export const FIREFOX = findProgram(["firefox-esr", "firefox"]);

const LAUNCHERS = {
  chromium: () => chromium.launch({ executablePath: CHROMIUM, args: FLAGS }),
  // This channel drives a stock Firefox, over WebDriver BiDi. Playwright 1.65 sends a command that Firefox ESR 153 lacks.
  firefox: () => firefox.launch({ channel: "moz-firefox", executablePath: FIREFOX }),
};

/** A file's tests share one browser of each kind. Each page has a context of its own, so they share no cookies or storage. */
const launched = new Map<string, Promise<Browser>>();

// biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern
async function closeBrowserAfterwards({}, runTests) {
  await runTests();
  for (const browser of launched.values()) await (await browser).close();
  launched.clear();
}

/** Skipped where there is no browser. */
export const test = anyTest
  .extend({ browser: [closeBrowserAfterwards, { scope: "file", auto: true }] })
  .runIf(CHROMIUM);

/**
 * A page of the server at `url`, signed in with a member's token if one is given. The test fails if a script throws,
 * the content security policy is broken, `SCRIPT` runs, or anything is asked of another host.
 */
export async function openPage({ url }, member?, { path = `/${REPO}`, kind = "chromium", ...options } = {}) {
  if (!launched.has(kind)) launched.set(kind, LAUNCHERS[kind]());
  const browser = await launched.get(kind);
  const context = await browser.newContext({ baseURL: url, viewport: DESK, ...options });
  context.setDefaultTimeout(45_000);
  if (member?.token) await context.addCookies([{ name: "zz_session", value: member.token, url, httpOnly: true }]);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => /^https?:\/\/(?!127\.0\.0\.1:)/.test(request.url()) && faults.push(request.url()));
  onTestFinished(async () => {
    const ran = await page.evaluate("window.ran");
    await context.close();
    expect({ faults, ran }).toEqual({ faults: [], ran: undefined });
  });
  await page.goto(path);
  return page;
}

export const shown = (locator) => locator.first().waitFor();
export const gone = (locator) => locator.first().waitFor({ state: "detached" });

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const panel = (scope, name) => scope.getByRole("region", { name, exact: true });

/** Opens a dialog by its button, and fills its fields by the starts of their labels. Returns the dialog. */
export async function fillIn(scope, opener, fields = {}) {
  await button(scope, opener).first().click();
  const dialog = (scope.page?.() ?? scope).getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) {
    const field = dialog.getByLabel(new RegExp(`^\\s*${label}`));
    await (value === true ? field.check() : value.option ? field.selectOption(value.option) : field.fill(value));
  }
  return dialog;
}

export const send = (dialog) => dialog.locator("[type=submit]").click();

/** Like `fillIn`, and then sends the form and waits until that has worked. */
export async function act(scope, opener, fields) {
  const dialog = await fillIn(scope, opener, fields);
  await send(dialog);
  await gone(dialog);
}

/** JSON, or an id that means nothing to a person. Those of tasks and Changesets are for use in commands. */
const RAW =
  /.{0,40}(?:[{[]\s*"\w+"\s*[:,]|(?:repo|vote|venue|cascade|blocker|claim|report|insight)-[0-9a-f]{10}|\b_repo\b).{0,40}/s;

/** The page's text, without code, output and what is being typed. */
function ownWords() {
  const main = document.querySelector("main").cloneNode(true);
  for (const part of main.querySelectorAll(".code-block, .snippet, .terminal, textarea")) part.remove();
  return main.textContent;
}

/** Once the page has loaded: axe finds nothing serious, nothing makes it scroll sideways, and it shows nothing raw. */
export async function expectUsable(page) {
  await shown(page.getByRole("heading", { level: 1 }));
  await gone(page.locator(".loading"));
  expect(RAW.exec(await page.evaluate(ownWords))?.[0], page.url()).toBeUndefined();
  if (!(await page.evaluate("!!window.axe"))) await page.evaluate(AXE);
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  const serious = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes: [first] }) => `${id}: ${first.html} ${first.failureSummary}`);
  expect(serious, page.url()).toEqual([]);
  expect(await page.evaluate("document.documentElement.scrollWidth - innerWidth"), page.url()).toBeLessThanOrEqual(0);
}
