import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { createSandbox } from "../support/cli.ts";

test("someone with an apostrophe in their address lands a task, and finds it by a word", async () => {
  const sandbox = createSandbox();
  const cwd = await sandbox.checkout();
  await sandbox.git(["config", "--global", "user.email", "o'brien@example.com"]);
  const zz = (...args) => sandbox.ok(args, { cwd });
  expect(await zz("init")).toContain("o'brien@example.com/hello");
  await zz("repo", "ask", "Greet the Café");
  await zz("work", "--until-idle", "--agent", "echo hi > hi");
  await zz("repo", "ask", "Something else");
  const [{ command }] = (await sandbox.json(["api", "inbox_get", `{"repo": "o'brien@example.com/hello"}`], { cwd }))
    .items;
  expect((await sandbox.run("sh", ["-c", `printf '%s\\n' ${command}`])).stdout).toMatch(
    /\n-R\no'brien@example.com\/hello\n$/,
  );
  await zz("review", "--approve", "--all");
  await zz("sync");
  expect(await sandbox.git(["show", "HEAD:hi"], { cwd })).toBe("hi");
  expect((await zz("ask", "find", "cafe", "GREET")).trim().split("\n").slice(1)).toEqual([
    expect.stringMatching(/landed .* Greet the Café/),
  ]);
});

test("a server that hangs up at once is reported, every time", async () => {
  const server = createServer((socket) => socket.end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const env = { ZZ_URL: `http://127.0.0.1:${server.address().port}`, ZZ_TOKEN: "any" };
  const sandbox = createSandbox();
  // Node loses only some of these connections, so one try would often pass by luck.
  for (const outcome of await Promise.all([1, 2, 3, 4].map(() => sandbox.zz(["whoami"], { env }))))
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining("Can't reach") });
});
