import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { createGiteaRepo, startProxy, useGitea } from "./gitea-repo.ts";
import { CAN_RUN_GITEA } from "./gitea-server.ts";

const gitea = useGitea();

/** Writes a file that is named after the task. It adds a line for each kind of feedback, and any variable that it shouldn't have. */
const AGENT = `name=$(echo "$ZZ_TASK" | head -1)
echo done > "$name"
grep -q 'It is broken' "$ZZ_BRIEF" && echo fixed >> "$name"
grep -q 'Say please' "$ZZ_BRIEF" && echo please >> "$name"
env | grep UPSTREAM >> "$name"
true`;

test.runIf(CAN_RUN_GITEA)("five issues become five pull requests, and zz agrees with Gitea across a kill", async () => {
  const sandbox = createSandbox();
  const cwd = await sandbox.checkout();
  const host = await createGiteaRepo(gitea, sandbox, cwd);
  const proxy = await startProxy(gitea.url);
  const zz = (...args) => sandbox.ok(args, { cwd });
  const names = ["fails", "reviewed", "added-to", "closed", "plain"];
  const { id: label } = await gitea.owner(`POST ${host.at}/labels`, { name: "agents", color: "#000000" });
  for (const title of names) await gitea.writer(`POST ${host.at}/issues`, { title, labels: [label] });

  await zz("init");
  const env = { ZZ_UPSTREAM_TOKEN: gitea.bot.token };
  const mirror = ["repo", "mirror", `${proxy.url}/owner/${host.name}`, "--pull-requests", "--issues", "agents"];
  expect((await sandbox.zz(mirror, { cwd, env })).stderr).toContain("--host gitea");
  expect(await sandbox.ok([...mirror, "--host", "gitea"], { cwd, env })).toContain("from bot");
  const work = () => sandbox.ok(["work", "--until-idle", "--agent", AGENT], { cwd, env });
  await work();

  // The process dies just as Gitea has made the second pull request, before it can hear of that.
  const approving = sandbox.start(["review", "--approve", "--all"], { cwd });
  let opened = 0;
  proxy.fault = (line) => /^POST \S+\/pulls$/.test(line) && ++opened === 2 && (() => approving.stop("SIGKILL"));
  expect((await approving.exited).code).toBeNull();
  await zz("repo", "mirror");

  async function states() {
    const { items } = await sandbox.json(["api", "task_list", JSON.stringify({ repo: "ada@example.com/hello" })], {
      cwd,
    });
    const pulls = await host.pulls();
    expect(pulls.map(({ title }) => title)).toEqual(names);
    return pulls.map(({ html_url, merged, state }) => {
      const task = items.find(({ pull_request }) => pull_request.url === html_url);
      expect(task.pull_request.state).toBe(merged ? "merged" : state);
      return task.pull_request.waits_for ?? task.state;
    });
  }
  expect(await states()).toEqual(["ci", "ci", "ci", "ci", "ci"]);

  const [fails, reviewed, addedTo, closed, plain] = [6, 7, 8, 9, 10];
  await host.ci(fails, "failure", "It is broken");
  await host.review(gitea.writer, reviewed, "REQUEST_CHANGES", "Nearly", [
    { path: "reviewed", new_position: 1, body: "Say please" },
  ]);
  await host.commit(addedTo, { "added-to": "done\nby a person\n" });
  await gitea.writer(`PATCH ${host.at}/pulls/${closed}`, { state: "closed" });
  await host.merge(plain, "merge");
  expect(await zz("repo", "mirror")).toMatch(/pulls\/6 +fails +waits for a revision/);
  expect(await states()).toEqual(["revision", "revision", "ci", "closed", "landed"]);

  await work();
  expect(await zz("review", "--approve", "--all")).toMatch(/pulls\/6 +fails +waits for CI/);
  await zz("hold", "--lane", "_repo");
  expect((await host.pull(fails)).draft).toBe(true);
  expect(await zz("status")).toMatch(/Pull requests\n.*pulls\/6 +fails +is held in zz/);
  await zz("resume", "--lane", "_repo");
  for (const number of [fails, reviewed, addedTo]) await host.merge(number);
  await zz("repo", "mirror");
  expect(await states()).toEqual(["landed", "landed", "landed", "closed", "landed"]);

  await zz("sync");
  expect(await sandbox.git(["rev-parse", "HEAD"], { cwd })).toBe(await host.tip("main"));
  const texts = (await sandbox.run("cat", ["fails", "reviewed", "added-to", "plain"], { cwd })).stdout;
  expect(texts).toBe("done\nfixed\ndone\nplease\ndone\nby a person\ndone\n");
  expect((await gitea.owner(`GET ${host.at}/issues?type=issues`)).map(({ title }) => title)).toEqual(["closed"]);
  await zz("doctor");
});
