import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createSandbox, ZZ } from "../support/cli.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";

test("zz notify runs its command once for each new need, as JSON, and remembers across a restart", async () => {
  const { ada, agent, sandbox, url } = await createWorld();
  const bot = await agent(ada, "bot");
  const file = sandbox.path("told");
  const told = () => (existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1).map(JSON.parse) : []);
  const kinds = () => told().map(({ kind }) => kind);
  async function listen() {
    const listener = sandbox.start(["notify", "--exec", "cat >> told; echo delivered"], {
      env: { ZZ_URL: url, ZZ_TOKEN: ada.token },
    });
    await listener.waitFor(/Watching/);
    return listener;
  }

  const first = await listen();
  const change = await bot.submit({ a: "a\n" }, { message: "$(touch pwned)" });
  await eventually(kinds).toEqual(["review"]);
  expect(told()[0]).toMatchObject({
    repo: REPO,
    title: "$(touch pwned)",
    command: `zz review ${change.id} -R '${REPO}'`,
  });
  await bot.call("runner_pause", { cause: "budget", reason: "It has spent $5." });
  await eventually(kinds).toEqual(["review", "budget"]);
  await eventually(() => readFileSync(file, "utf8").endsWith("\n") && first.seen.stdout).toContain("budget");
  await eventually(() => first.seen.stderr).toContain("delivered");
  await new Promise((resolve) => setTimeout(resolve, 300));
  expect((await first.stop("SIGINT")).code).toBe(0);

  const ask = await ada.post("Vague");
  await bot.claim(ask);
  await bot.call("ask_release", { ask, question: "Which?" });
  await listen();
  await eventually(kinds).toEqual(["review", "budget", "question"]);
  expect(existsSync(sandbox.path("pwned"))).toBe(false);
});

test("the inbox holds only what the caller can act on, and a watch ends with access", async () => {
  const { ada, account } = await createWorld();
  const bob = await account("bob", "contributor");
  const [mine, theirs] = [await bob.post("Mine"), await ada.post("Theirs")];
  for (const ask of [mine, theirs]) await ada.deny(await ada.submit({ a: "a\n" }, { ask }));
  await bob.submit({ b: "b\n" });
  const needs = async (who) => (await who.call("inbox_get")).items.map(({ kind, title }) => `${kind} ${title}`);
  expect(await needs(bob)).toEqual(["attention Mine"]);
  expect(await needs(ada)).toEqual(["attention Mine", "attention Theirs", "review A change"]);

  const { seq } = await bob.call("inbox_get");
  await bob.call("runner_pause", { cause: "outage", reason: "Down.", seconds: 1 });
  await bob.call("runner_pause", { cause: "budget", reason: "Spent." });
  const kinds = async (after) => (await bob.call("inbox_get", { after })).items.map(({ kind }) => kind);
  expect(await kinds()).toEqual(["attention", "paused", "budget"]);
  await bob.submit({ c: "c\n" });
  expect([await kinds(), await kinds(seq)]).toEqual([["attention"], ["attention", "paused", "budget"]]);

  const watched = async (who) => (await who.call("watch_list")).items.map(({ slug }) => slug);
  expect([await watched(ada), await watched(bob)]).toEqual([[REPO], []]);
  await bob.call("repo_watch");
  expect(await watched(bob)).toEqual([REPO]);
  await ada.call("role_revoke", { principal: bob.username });
  expect(await watched(bob)).toEqual([]);
});

test("bash completes commands and flags", async () => {
  const script = `zz() { "${process.execPath}" "${ZZ}" "$@"; }; source <(zz completion bash)
    try() { COMP_WORDS=(zz "$@"); COMP_CWORD=$#; _zz; echo "\${COMPREPLY[*]}"; }
    try re; try -R repo ask ca; try work --until; try git-`;
  expect((await createSandbox().run("bash", ["-c", script])).stdout).toBe(
    "repo review resume revert report\ncancel\n--until-idle\n\n",
  );
});
