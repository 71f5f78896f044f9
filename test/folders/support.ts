import { onTestFinished, vi } from "vitest";
import { changedEntries, textOf } from "../../src/folders/entries.ts";
import { openFolder } from "../../src/folders/folder.ts";
import { openMachine } from "../../src/folders/machine.ts";
import { takeBaseline } from "../../src/folders/scan.ts";
import { openSession } from "../../src/folders/session.ts";
import { takeSnapshot } from "../../src/folders/snapshot.ts";
import { gitText } from "../../src/git/run.ts";
import { NO_ALLOWANCES } from "../../src/sandbox/allowances.ts";
import { runCommand } from "../../src/sandbox/run-command.ts";
import { ADA, createSandbox } from "../support/cli.ts";
import { system, useDisk } from "../support/confinement.ts";

const REPO = { slug: `${ADA}/app`, name: "app", default_branch: "main", created_at: "2026-01-01T00:00:00.000Z" };

/**
 * A user with the checkout `app`, which `script` fills, and working folders of it. The checkout stands in for zz's
 * copy, so no forge is needed. Commands are confined wherever a sandbox works.
 */
export async function createUser(
  script = "echo hello > README.md",
  { allowances = {}, env = {}, wanted = !!system } = {},
) {
  if (wanted) useDisk();
  const sandbox = createSandbox();
  for (const name of ["HOME", "GIT_CONFIG_NOSYSTEM"]) vi.stubEnv(name, sandbox.env[name]);
  vi.stubEnv("XDG_CONFIG_HOME", undefined);

  /** Runs a script as the user, in their checkout by default. */
  async function sh(lines, cwd = "app") {
    const { code, stdout, stderr } = await sandbox.run("sh", ["-ec", lines], { cwd, env: { ROOT: sandbox.root } });
    if (code !== 0) throw new Error(`${lines}\n${stderr}`);
    return stdout.trim();
  }
  const commit = (lines, cwd) =>
    sh(`${lines}\ngit add -A; git commit -q --allow-empty -m Change; git rev-parse HEAD`, cwd);
  await sh("git init -q app", ".");
  await commit(script);

  const machines = await openMachine({
    home: sandbox.home,
    env: { ...sandbox.env, ROOT: sandbox.root, ...env },
    wanted,
    allowances: { ...NO_ALLOWANCES, ...allowances, variables: ["ROOT", ...(allowances.variables ?? [])] },
    checkout: { root: sandbox.path("app"), slug: REPO.slug },
  });
  const place = async () => ({
    machine: await machines(REPO),
    repo: REPO,
    access: { url: sandbox.path("app/.git") },
    signal: new AbortController().signal,
  });

  /** A folder at a commit, by default the head of main. `setup` is a script that runs before the baseline is taken. */
  async function open({ head = undefined, base = undefined, setup = "", keep = [], purpose = "task" } = {}) {
    const folder = await openFolder({ ...(await place()), purpose, keep });
    onTestFinished(folder.release);
    const main = base ?? (await sh("git rev-parse main"));
    await folder.clone({ branch: "main", base: main, head: head ?? main, agent: "agent" });
    const refused = [];

    /** Runs a script as an agent would, which must succeed, and gives its output. */
    async function run(lines, agent = { needs: undefined }) {
      const session = await openSession(folder, { agent, isTrusted: true, onRefused: (text) => refused.push(text) });
      const ended = await runCommand({ ...session, command: `set -e\n${lines}`, cwd: folder.code }).finally(
        session.close,
      );
      if (ended.exitCode !== 0) throw new Error(`${lines}\n${ended.tail}`);
      return ended.tail.trim();
    }

    if (setup) await run(setup);
    let baseline = await takeBaseline(folder.contents);
    const snapshot = () => takeSnapshot(folder.contents, { baseline, copied: [] });
    const inStore = (...args) => gitText(args, { gitDir: folder.store.gitDir });

    /** Runs a script, and gives what would be submitted: each path's content, mode and content, or null if it is deleted. */
    async function change(lines) {
      await run(lines);
      const changes = await changedEntries(folder.store.gitDir, folder.contents.tree, (await snapshot()).tree);
      const shown = {};
      for (const [name, entry] of changes) {
        const content = entry && (entry.mode === "160000" ? entry.id : await inStore("cat-file", "blob", entry.id));
        shown[textOf(name)] = entry ? (entry.mode === "100644" ? content : `${entry.mode} ${content}`) : null;
      }
      return shown;
    }

    async function switchTo(merged) {
      await folder.switchTo(folder.contents.view, merged);
      baseline = await takeBaseline(folder.contents);
    }
    return { folder, run, change, snapshot, switchTo, refused };
  }

  /** What a script changes, in a folder of its own. */
  const change = async (lines, options) => (await open(options)).change(lines);
  return { sandbox, sh, commit, place, open, change };
}
