import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { serveHere } from "../support/server.ts";

test("the demo needs no git identity, tells its story, and ends with commands that work", async () => {
  const sandbox = createSandbox();
  sandbox.write({ "home/.gitconfig": "" });
  const story = await sandbox.ok(["demo"]);
  expect(story).toContain("are scripts");
  const times = (pattern) => story.match(pattern)?.length;
  expect([times(/finds a conflict/g), times(/denies/g), times(/ lands /g)]).toEqual([1, 1, 4]);

  const exported = /export (.*?) +#/.exec(story)[1].split(" ");
  const env = Object.fromEntries(exported.map((pair) => pair.split("=")));
  const commands = [...story.matchAll(/^ {2}zz (.*?) +#/gm)].map((match) => match[1].split(" "));
  expect(commands[0]).toEqual(["status", "-R", "demo@example.com/demo"]);
  for (const command of commands) await sandbox.ok(command, { env });
  const { stdout, stderr } = await sandbox.run("sh", ["-c", "node shout.test.js && cat README.md"], { cwd: "demo" });
  expect(stdout, stderr).toContain("- en\n- es\n- fr\n");
});

test("the demo can be run twice, on a server too", async () => {
  const sandbox = createSandbox();
  const { env } = await serveHere(sandbox);
  for (const name of ["demo", "demo-2"]) {
    const { repo, tasks } = await sandbox.json(["demo"], { env });
    expect(repo).toBe(`ada@example.com/${name}`);
    expect(tasks.map(({ state }) => state)).toEqual(["landed", "landed", "landed", "landed"]);
  }
});
