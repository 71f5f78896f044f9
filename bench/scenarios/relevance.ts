import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import type { Scenario } from "../scenario.ts";
import { withServer } from "../server.ts";
import { git } from "../stock-git.ts";

const COMMITS = 200;
const FIRST_RESULTS = 5;
const TARGET_SHARE = 0.85;

interface Question {
  parent: string;
  message: string;
  /** The files that it changed, of those that its parent had. */
  answers: string[];
}

/** The newest non-merge commits on the first-parent line that change a file which already existed, oldest first. */
function questionsIn(project: string, revision: string): Question[] {
  const questions: Question[] = [];
  const commits = git(project, ["rev-list", "--first-parent", "--no-merges", "--min-parents=1", "--parents", revision]);
  for (const line of commits.split("\n")) {
    const [commit, parent] = line.split(" ") as [string, string];
    const changed = git(project, ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=a", parent, commit]);
    const answers = changed.split("\0").filter(Boolean);
    if (answers.length === 0) continue;
    const message = git(project, ["log", "-1", "--format=%B", commit]);
    if (questions.unshift({ parent, message, answers }) === COMMITS) return questions;
  }
  throw new Error(`The project has fewer than ${COMMITS} such commits.`);
}

/** Files by how many of their lines hold a word of the message. */
function grepped(project: string, { parent, message }: Question): string[] {
  const patterns = [...new Set(message.match(/\w{3,}/g))].flatMap((word) => ["-e", word]);
  let counts = "";
  try {
    if (patterns.length > 0) counts = git(project, ["grep", "-cziIwF", ...patterns, parent]);
  } catch (error) {
    if ((error as { status?: number }).status !== 1) throw error;
  }
  return [...counts.matchAll(/[0-9a-f]{40}:([^\0]+)\0(\d+)/g)]
    .sort((a, b) => Number(b[2]) - Number(a[2]))
    .map(([, path]) => path as string);
}

export const relevance: Scenario = {
  name: "relevance",
  work: `A commit's message finds a file that it changed, in the first ${FIRST_RESULTS}`,
  optIn: true,
  run(dir) {
    const { ZZ_BENCH_PROJECT: source, ZZ_BENCH_REVISION: revision = "HEAD" } = process.env;
    assert.ok(source, "Set ZZ_BENCH_PROJECT to the path of a git checkout.");
    const project = join(dir, "project.git");
    git(dir, ["clone", "--bare", "--shared", resolve(source), project]);
    const questions = questionsIn(project, revision);
    return withServer(dir, [], async ({ client, url, token }) => {
      const { slug: repo } = await client.call("repo_create", { name: "project" });
      const remote = `${url.replace("//", `//git:${token}@`)}/${repo}.git`;
      let [bySearch, byGrep] = [0, 0];
      for (const question of questions) {
        const { parent, message: query, answers } = question;
        const score = (paths: string[]): number =>
          Number(paths.slice(0, FIRST_RESULTS).some((path) => answers.includes(path)));
        git(project, ["push", remote, `${parent}:refs/heads/main`]);
        const { fingerprint } = await client.call("ladder_read", { repo });
        assert.equal(fingerprint, git(project, ["rev-parse", `${parent}^{tree}`]));
        const { items } = await client.call("ladder_search", { repo, query, kinds: ["file"], limit: FIRST_RESULTS });
        bySearch += score(items.map(({ path }) => path));
        byGrep += score(grepped(project, question));
      }
      const percent = (count: number): string => `${((100 * count) / COMMITS).toFixed(1)}%`;
      return {
        measured: percent(bySearch),
        against: `${percent(byGrep)} by git grep`,
        ratio: `${(bySearch / byGrep).toFixed(2)} x`,
        target: `over git grep, and ${100 * TARGET_SHARE}%`,
        met: bySearch > byGrep && bySearch >= TARGET_SHARE * COMMITS,
      };
    });
  },
};
