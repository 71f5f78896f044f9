import { execFileSync } from "node:child_process";
import { chromium, type Page } from "playwright-core";
import { repoWithTasks } from "../many-tasks.ts";
import { medianMsOfEach, type Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";

const MAX_RATIO = 2;
const ROUNDS = 5;

/** Below a repo's address. A word that no task has is the worst case of a search, since it reads them all. */
const SCREENS = [
  "",
  "/tasks",
  "/tasks?q=absent",
  "/tasks?blocked=1",
  "/tasks?agent=nobody@example.com",
  "/tasks?state=landed",
  "/search?q=absent",
  "/changes",
  "/code",
  "/commits",
  "/lanes",
  "/lanes/_repo",
  "/graph",
  "/board",
  "/digest",
  "/governance",
  "/governance/trust",
  "/governance/incidents",
  "/settings",
];

async function load(page: Page, path: string): Promise<void> {
  await page.goto(path);
  await page.waitForFunction(() => document.querySelector("main h1") && !document.querySelector(".loading"));
  const problems = await page.getByRole("alert").allInnerTexts();
  if (problems.length > 0) throw new Error(`${path}: ${problems.join(" ")}`);
}

export const screens: Scenario = {
  name: "screens",
  work: `Load ${SCREENS.length} screens of the web app at 100,000 tasks`,
  optIn: true,
  run: (dir) =>
    withServer(dir, [], async (server) => {
      const repos = [await repoWithTasks(server, 100_000), await repoWithTasks(server, 1_000)];
      const which = "command -v chromium-headless-shell || command -v chromium";
      const browser = await chromium.launch({ executablePath: String(execFileSync("sh", ["-c", which])).trim() });
      try {
        const context = await browser.newContext({ baseURL: server.url });
        await context.addCookies([{ name: "zz_session", value: server.token, url: server.url }]);
        const page = await context.newPage();
        const times = [];
        for (const screen of SCREENS) {
          const loads = repos.map((repo) => () => load(page, `/${repo}${screen}`));
          const [large, small] = (await medianMsOfEach(ROUNDS, loads)) as [number, number];
          console.error(`${large.toFixed(0).padStart(6)} ms ${small.toFixed(0).padStart(6)} ms  ${screen || "/"}`);
          times.push({ screen, large, small, ratio: large / small });
        }
        const worst = times.reduce((one, other) => (other.ratio > one.ratio ? other : one));
        return {
          measured: `${worst.large.toFixed(0)} ms, ${worst.screen || "/"}`,
          against: `${worst.small.toFixed(0)} ms at 1,000`,
          ratio: `${worst.ratio.toFixed(2)} x`,
          target: `each within ${MAX_RATIO} x`,
          met: worst.ratio <= MAX_RATIO,
        };
      } finally {
        await browser.close();
      }
    }),
};
