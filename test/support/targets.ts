import { createWorld, lines, REPO } from "./world.ts";

export const RELEASE = "release-1";

/** A world whose Policy has targets, with the branch `RELEASE` one commit past the first of `main`. */
export async function worldWithRelease({
  targets = ["release-*"],
  policy = {},
}: {
  targets?: unknown[];
  policy?: object;
} = {}) {
  const world = await createWorld({
    files: { "a.txt": lines(30), "b.txt": lines(30) },
    policy: { targets, ...policy },
  });
  const { ada, sandbox } = world;
  const own = (...args) => sandbox.git(["--git-dir", `${sandbox.home}/repos/${REPO}`, ...args]);
  const cwd = await ada.clone();
  await sandbox.commit(cwd, { VERSION: "1\n" }, "Start the release");
  await sandbox.git(["push", "--quiet", "origin", `HEAD:refs/heads/${RELEASE}`], { cwd });
  const headOf = (branch = RELEASE) => own("rev-parse", branch);
  return {
    ...world,
    cwd,
    own,
    headOf,
    /** The names at the top of a branch. */
    namesOn: async (branch) => (await own("ls-tree", "--name-only", branch)).split("\n"),
    submitTo: async (who, files, more = {}, target = RELEASE) =>
      who.submit(files, { target, base: await headOf(target), ...more }),
  };
}
