import { expect, onTestFinished } from "vitest";
import { ZZ } from "../support/cli.ts";
import { startModel } from "./model.mjs";
import { assertNoNetwork } from "./set-up.ts";
import { pathOf, TOOLS } from "./tools.mjs";

/**
 * Has a real agent do three tasks from one base, with zz's default settings. The first two add a line at the end of
 * `shared`, so the second conflicts. Every run ends with `npm test`, whose output must match `passed`.
 */
export async function landThreeTasks(tool: string, sandbox, cwd: string, { shared, third, passed, policy = [] }) {
  assertNoNetwork();
  const TASKS = {
    "Note the first thing": `echo first >> ${shared}`,
    "Note the second thing": `echo second >> ${shared}`,
    "Do the third thing": third,
  };
  const keepBothSides = `sed -i -E '/^[<=>|]{7}( |$)/d' ${shared}`;
  const model = await startModel((text) => {
    // A brief also names other tasks, after its own.
    const [title] = new RegExp(Object.keys(TASKS).join("|")).exec(text) ?? [];
    return [
      { run: `if grep -q '^<<<<<<<' ${shared}; then ${keepBothSides}; else ${TASKS[title]}; fi` },
      { run: "npm test 2>&1 | tail -n 20" },
    ];
  });
  onTestFinished(model.close);
  const { env: variables, login, files } = TOOLS[tool].setUp(model.url);
  sandbox.write(files, "home");
  const env = { PATH: pathOf(tool), ZZ_HOME: undefined, ZZ_SANDBOX: undefined, ...variables, ...login };
  const zz = (...args: string[]) => sandbox.ok(args, { cwd, env });
  const json = async (...args: string[]) => JSON.parse(await zz("--json", ...args));

  await zz("init");
  await zz("repo", "policy", "set", "checks=[{name: test, run: npm test}]", ...policy);
  for (const title of Object.keys(TASKS)) await zz("repo", "ask", title);

  let said = "";
  for (let round = 0; round < 2; round++) {
    const { code, stdout, stderr } = await sandbox.run(
      process.execPath,
      [ZZ, "work", "--agent", tool, "--until-idle"],
      {
        cwd,
        env,
      },
    );
    said += stdout + stderr;
    expect(code, said).toBe(0);
    said += await zz("review", "--approve", "--all");
  }

  expect(model.faults).toEqual([]);
  expect((await json("status")).tasks.landed, said).toBe(3);
  const testRuns = model.requests.filter(({ results }) => results.length === 2).map(({ results }) => results[1]);
  expect(testRuns, said).toEqual(Array(4).fill(expect.stringMatching(passed)));
  await zz("sync");
  const lines = await sandbox.git(["show", `HEAD:${shared}`], { cwd });
  expect(lines.split("\n").slice(-2)).toEqual(["first", "second"]);
  return said;
}
