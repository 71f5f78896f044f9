import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { serveHere } from "../support/server.ts";
import { eventually } from "../support/world.ts";

const CHECKS = 'checks=[{name: test, run: "! grep -r --exclude-dir=.git BAD ."}]';

/** A project with checks, and a change awaiting review for each text. */
async function project(sandbox, env, ...texts) {
  const at = { cwd: await sandbox.checkout(), env };
  await sandbox.ok(["init"], at);
  await sandbox.ok(["repo", "policy", "set", CHECKS], at);
  const { slug, head } = await sandbox.json(["status"], at);
  const ids = [];
  for (const [index, content] of texts.entries()) {
    const input = { repo: slug, base: head, message: "Add", files: [{ path: `f${index}`, content }] };
    ids.push((await sandbox.json(["api", "changeset_submit", JSON.stringify(input)], at)).id);
  }
  return { at, ids };
}

test("in local mode, zz review runs the checks when it is done, and any other command before it exits", async () => {
  const sandbox = createSandbox();
  const { at, ids } = await project(sandbox, {}, "ok\n", "BAD\n", "ok\n");
  const { review_ask } = await sandbox.json(["review", ids[0]], at);
  await sandbox.ok(["ask", "answer", review_ask, "grant"], at);
  expect((await sandbox.json(["review", ids[0]], at)).state).toBe("merged");

  const said = await sandbox.ok(["review", "--approve", "--all"], at);
  expect(said).toContain(`Sent back ${ids[1]}: The check "test" exited with code 1.`);
  expect(said).toContain(`Landed ${ids[2]}`);
});

test("a running zz work takes the checks, so that an approval returns before they end", async () => {
  const sandbox = createSandbox();
  const { at, ids } = await project(sandbox, {}, "ok\n");
  const gate = sandbox.path("gate");
  await sandbox.ok(
    ["repo", "policy", "set", `checks=[{name: slow, run: "until test -e ${gate}; do sleep 0.05; done"}]`],
    at,
  );
  await sandbox.start(["work", "--agent", "true"], at).waitFor(/Waiting for work/);
  expect(await sandbox.ok(["review", ids[0], "--approve"], at)).toContain("zz is checking 1 change");
  sandbox.write({ gate: "" });
  expect(await sandbox.json(["api", "queue_drain"], at)).toMatchObject({ waiting: 0 });
});

test("a server waits for zz repo merge, once or watching, to run the checks on another machine", async () => {
  const server = await serveHere(createSandbox());
  const sandbox = createSandbox();
  const { at, ids } = await project(sandbox, server.env, "ok\n", "ok\n");
  await sandbox.ok(["review", ids[0], "--approve"], at);
  expect(await sandbox.ok(["status"], at)).toMatch(
    /1 approved change waiting for a runner of the checks +zz repo merge/,
  );
  expect(await sandbox.ok(["repo", "merge"], at)).toMatch(
    new RegExp(`^Landed ${ids[0]} as \\w+\\.\nThe merge queue is empty\\.\n$`),
  );

  const watcher = sandbox.start(["repo", "merge", "--watch"], at);
  await sandbox.ok(["review", ids[1], "--approve"], at);
  await watcher.waitFor(new RegExp(`Landed ${ids[1]}`));
  expect((await watcher.stop("SIGINT")).code).toBe(0);
});

test.each(["hold", "veto", "stop"])(
  "zz %s, while another local process runs the checks, lands nothing",
  async (verb) => {
    const sandbox = createSandbox();
    const { at, ids } = await project(sandbox, {}, "ok\n");
    const [started, go] = [sandbox.path("started"), sandbox.path("go")];
    const run = `touch ${started}; until test -e ${go}; do sleep 0.05; done`;
    await sandbox.ok(["repo", "policy", "set", `checks=[{name: slow, run: "${run}"}]`], at);
    const approving = sandbox.zz(["review", ids[0], "--approve"], at);
    await eventually(() => existsSync(started)).toBe(true);
    await sandbox.ok([verb, ...(verb === "veto" ? ids : ["--lane", "_repo"]), "--reason", "Wait"], at);
    sandbox.write({ go: "" });
    expect((await approving).code).toBe(0);
    expect(await sandbox.git(["ls-remote", "zz", "main"], at)).toContain(await sandbox.git(["rev-parse", "HEAD"], at));
  },
);

test("a hand-made change that failed says so when it is submitted again, and --approve --all skips it", async () => {
  const sandbox = createSandbox();
  const { at, ids } = await project(sandbox, {}, "ok\n");
  await sandbox.commit(at.cwd, { bad: "BAD\n" });
  const submit = async () => {
    const said = await sandbox.ok(["repo", "submit"], at);
    return { said, id: /cs-\w+/.exec(said)[0] };
  };
  const first = await submit();
  await sandbox.ok(["review", first.id, "--approve"], at);
  expect(await sandbox.ok(["review", first.id], at)).toMatch(
    /code 1 in the merge queue\.\nOutput of test\n +\.\/bad:BAD/,
  );

  const second = await submit();
  const failure = `The check test exited with code 1 in the merge queue, for ${first.id}, which is the same change.`;
  for (const said of [second.said, await sandbox.ok(["review"], at)])
    expect(said).toContain(`${failure}\nOutput of test\n    ./bad:BAD`);
  const said = await sandbox.ok(["review", "--approve", "--all"], at);
  expect(said).toContain(`Skipped ${second.id}. ${failure}`);
  expect(said).toContain(`Landed ${ids[0]}`);
  expect(await sandbox.json(["review", "--approve", "--all"], at)).toMatchObject({
    items: [],
    skipped: [{ changeset: second.id, reason: failure }],
  });
  expect(await sandbox.ok(["review", second.id, "--approve"], at)).toContain(failure);
});

test.each([
  ["a server", ["repo", "merge", "--watch"]],
  ["local mode", ["work", "--agent", "true"]],
])("with --parallel-checks, a runner for %s takes a change that is approved during its run", async (mode, command) => {
  const sandbox = createSandbox();
  const env = mode === "a server" ? (await serveHere(createSandbox())).env : {};
  const { at, ids } = await project(sandbox, env, "ok\n", "ok\n");
  // Only the commit with both changes can end, so they land only if it is checked beside the first.
  await sandbox.ok(["repo", "policy", "set", 'checks=[{name: slow, run: "test -e f1 || sleep 600"}]'], at);
  const queue = async () => (await sandbox.json(["status"], at)).queue;
  await sandbox.start([...command, "--parallel-checks", "2"], at).waitFor(/Waiting for work|as they are approved/);
  for (const id of ids) {
    const { review_ask } = await sandbox.json(["review", id], at);
    await sandbox.ok(["ask", "answer", review_ask, "grant"], at);
    if (id === ids[0]) await eventually(async () => (await queue()).runs).toHaveLength(1);
  }
  await eventually(queue).toMatchObject({ waiting: 0, runs: [] });
});
