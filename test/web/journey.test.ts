import { expect } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { REPO } from "../support/world.ts";
import { expectUsable, FIREFOX, openPage, SCRIPT, shown, test } from "./browser.ts";
import { serveWithProvider, signIn } from "./provider.ts";

const FILE = "<img src=x onerror=window.ran=1>.txt";

const KINDS = FIREFOX || process.env.CI ? ["chromium", "firefox"] : ["chromium"];

test.for(KINDS)(
  "in %s, a maintainer signs in, posts a task, watches it worked, approves it and sees it land, with no reload",
  async (kind) => {
    const sandbox = createSandbox();
    const server = await serveWithProvider(sandbox);
    await server.client.call("repo_create", { name: "hello" });
    await server.client.call("role_grant", { repo: REPO, principal: "mia@example.com", role: "maintainer" });
    const cwd = await sandbox.checkout("hello", {
      "README.md": `# Hello\n\n${SCRIPT}\n\n[Go](javascript:window.ran=1)\n`,
    });
    await sandbox.git(
      ["push", "--quiet", `${server.url.replace("//", `//git:${server.token}@`)}/${REPO}.git`, "main"],
      {
        cwd,
      },
    );

    const page = await openPage(server, undefined, { kind, path: `/sign-in?next=/${REPO}` });
    await signIn(page, "mia@example.com");
    await shown(page.getByRole("button", { name: "New task" }));
    const loads = [];
    page.on("load", () => loads.push(page.url()));
    const main = page.getByRole("main");
    const open = (tab) => page.getByRole("region", { name: "Repo" }).getByRole("link", { name: tab }).click();

    await page.getByRole("button", { name: "New task" }).click();
    await page.getByLabel("Description").fill(`Greet the world ${SCRIPT}`);
    await page.getByRole("button", { name: "Post", exact: true }).click();
    await shown(page.getByRole("link", { name: /^Tasks ?1$/ }));

    const agent = `echo "Writing the greeting"; until [ -e "$GO" ]; do sleep 0.05; done
    echo "Hello, world" > "$FILE"; git add --all; git commit --quiet --message "$ZZ_TASK"`;
    const env = { ...server.env, GO: sandbox.path("go"), FILE };
    const worker = sandbox.start(["work", "--once", "--agent", agent, "-R", REPO], { env });
    const held = main.getByRole("listitem").filter({ hasText: "Greet the world" }).filter({ hasText: "ada/worker" });
    await shown(held);
    await expectUsable(page);
    await held.getByRole("link", { name: "Greet the world" }).click();
    await shown(main.getByText("Writing the greeting"));
    await expectUsable(page);
    sandbox.write({ go: "" });
    expect((await worker.exited).code).toBe(0);

    await open(/^Review ?1$/);
    await main.getByRole("link", { name: "Greet the world" }).first().click();
    await shown(main.getByText("Hello, world"));
    await shown(main.getByText(FILE).filter({ visible: true }));
    await expectUsable(page);
    await page.getByRole("button", { name: "Approve" }).click();
    await shown(page.getByRole("status").getByText("Approved"));

    await open("Commits");
    await shown(main.getByText(`Greet the world ${SCRIPT}`));
    await expectUsable(page);
    await open("Code");
    await shown(main.getByRole("link", { name: FILE }));
    await main.getByText("Go", { exact: true }).click();
    await expectUsable(page);

    await page.keyboard.press("/");
    await page.keyboard.type("hello, WORLD\n");
    await page
      .getByRole("region", { name: "Code" })
      .getByRole("link", { name: `${FILE}:1` })
      .click();
    await page.getByRole("link", { name: "See the run" }).click();
    await shown(main.getByText("Writing the greeting"));

    expect(loads).toEqual([]);
    const { items } = await server.client.call("task_list", { repo: REPO });
    expect(items).toMatchObject([{ state: "landed", from: "mia@example.com" }]);
    expect((await server.client.call("file_read", { repo: REPO, path: FILE })).content).toBe("Hello, world\n");
  },
);
