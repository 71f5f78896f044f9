import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { clearAbandoned } from "../../src/adapters/git/locks.ts";
import { Repository } from "../../src/adapters/git/repository.ts";
import { newRepository, newShard, STOCK_ENV, storeCommit } from "../git/fixtures.ts";
import { createSandbox } from "../support/cli.ts";

test("a killed git's lock is cleared while another server keeps writing to the repo", async () => {
  const sandbox = createSandbox();
  const dir = sandbox.path("repos/owner/hello");
  await sandbox.git(["clone", "--quiet", "--bare", await sandbox.checkout(), dir]);
  const [busy, restarted] = [new Repository(dir), new Repository(dir)];
  onTestFinished(async () => void (await Promise.all([busy.close(), restarted.close()])));
  const to = await busy.readRef("refs/heads/main");
  await busy.moveRefs([{ ref: "refs/busy/first", from: null, to }]);

  writeFileSync(join(dir, "refs/heads/locked.lock"), "");
  let settled = false;
  const outcome = restarted.moveRefs([{ ref: "refs/heads/locked", from: null, to }]).catch((error) => error);
  void outcome.then(() => (settled = true));
  for (let count = 0; !settled; count++) await busy.moveRefs([{ ref: `refs/busy/${count}`, from: null, to }]);
  expect(await outcome).toBe(true);
});

const onLinux = test.runIf(process.platform === "linux");
const REF_LOCKS = ["HEAD.lock", "packed-refs.lock", "refs/heads/main.lock"];
const HALF_A_PACK = "objects/pack/tmp_pack_abcdef";

onLinux.each(["refs/heads/zz-meta", "refs/heads/zz-merge-fix", "refs/tags/zz-upkeep", "refs/heads/a/zz-incoming-b"])(
  "a killed git's lock on %s is cleared by the first write to meet it",
  async (ref) => {
    const { dir, repo } = await newRepository();
    const from = await storeCommit(repo, null, { a: "1" }, ref);
    const to = await storeCommit(repo, from, { a: "2" });
    writeFileSync(join(dir, `${ref}.lock`), "");
    expect(await repo.moveRefs([{ ref, from, to }])).toBe(true);
  },
);

/** Which leftovers are cleared, of those that appear while this git waits for its input. */
async function clearedBeside(command, dir) {
  const [program, ...args] = command.split(" ");
  const git = spawn(program, args, { cwd: dir, env: STOCK_ENV });
  onTestFinished(() => git.kill("SIGKILL"));
  await once(git, "spawn");
  // Node reports the spawn a moment before /proc shows the new command line.
  await expect.poll(() => readFileSync(`/proc/${git.pid}/cmdline`, "utf8"), { timeout: 10_000 }).toContain(args.at(-1));
  const leftovers = [...REF_LOCKS, HALF_A_PACK];
  for (const name of leftovers) writeFileSync(join(dir, name), "");
  const cleared = await clearAbandoned(dir);
  expect(git.exitCode).toBe(null);
  return leftovers.filter((name) => cleared.includes(join(dir, name)));
}

onLinux.each([
  ["git log --stdin", [...REF_LOCKS, HALF_A_PACK]],
  ["git-upload-pack --stateless-rpc .", [...REF_LOCKS, HALF_A_PACK]],
  ["git -c core.fsync=all pack-objects --revs --stdout", REF_LOCKS],
  ["git --git-dir . index-pack --stdin", REF_LOCKS],
  ["git receive-pack --stateless-rpc .", REF_LOCKS],
  ["git update-ref --stdin", []],
  ["git --namespace log update-ref -m cat-file --stdin", []],
])("a live `%s` keeps only what it could have made", async (command, cleared) => {
  const { dir } = await newRepository();
  expect(await clearedBeside(command, dir)).toEqual(cleared);
});

onLinux("a push to a shard, where git moves the refs itself, keeps their locks", async () => {
  const { home, repo } = await newRepository();
  expect(await clearedBeside("git receive-pack --stateless-rpc .", await newShard(home, repo, null))).toEqual([]);
});
