import { expect, test } from "vitest";
import { sized } from "../support/size.ts";
import { APPEND, APPROVE, createProject, eitherRole } from "./project.ts";

const BOTH = ["--role", "worker,reviewer", "--until-idle", "--pause", "0.05"];

/** Succeeds for about two in three of a fixed sequence of calls for each task. */
const dice = (name) => `{ echo >> "$OUT/${name} $ZZ_TASK"
  [ $(( $(echo "seed 7 $ZZ_TASK $(wc -l < "$OUT/${name} $ZZ_TASK")" | cksum | cut -d' ' -f1) % 3 )) != 0 ]; }`;

async function runSwarm({ tasks, workers, agent, ...options }) {
  const project = await createProject(options);
  for (let number = 1; number <= tasks; number++) await project.post(`task ${number}`);
  const results = await project.swarm(workers, agent, BOTH);
  for (const { code, stdout, stderr } of results) expect(code, stdout + stderr).toBe(0);

  const all = await project.tasks();
  const landed = all.filter(({ state }) => state === "landed");
  const parked = all.filter(({ state }) => state === "needs_attention");
  expect(landed.length + parked.length).toBe(tasks);
  const lines = (await project.read("log.txt")).trim().split("\n");
  expect(lines.sort()).toEqual(["start", ...landed.map(({ description }) => description)].sort());
  expect(new Set(landed.map(({ commit }) => commit)).size).toBe(landed.length);
  return { project, all, landed, parked };
}

test.each([
  ["in local mode", true],
  ["over HTTP", false],
])("many tasks that append to one file each land exactly once, %s", { timeout: 300_000 }, async (_, local) => {
  const { tasks, workers } = sized({ tasks: 6, workers: 3 }, { tasks: 30, workers: 4 });
  const { landed } = await runSwarm({ local, tasks, workers, agent: eitherRole(APPEND, APPROVE) });
  expect(landed).toHaveLength(tasks);
  expect(landed.some(({ conflicts }) => conflicts > 0)).toBe(true);
});

test("with a slow reviewer and an agent that sometimes fails, no task vanishes", async () => {
  const agent = eitherRole(`${dice("runs")} || exit 1\n${APPEND}`, `sleep 0.2; ${APPROVE}`);
  const { all, landed } = await runSwarm({ tasks: sized(4, 8), workers: sized(2, 3), agent });
  expect(landed.length).toBeGreaterThan(0);
  expect(all.some(({ feedback }) => feedback.some(({ kind }) => kind === "failed_run"))).toBe(true);
});

test("a reviewer that denies at random bounds attempts, and nothing lands twice", async () => {
  // Conflicts change how often each task is reviewed, so chance alone might deny none twice.
  const review = `if [ "$ZZ_TASK" != "task 8" ] && ${dice("reviews")}; then ${APPROVE}; else echo '{"verdict": "reject"}' > "$ZZ_RESULT"; fi`;
  const policy = { review: { max_attempts: 2 } };
  const { all, parked } = await runSwarm({ tasks: 8, workers: 2, agent: eitherRole(APPEND, review), policy });
  expect(Math.max(...all.map(({ attempts }) => attempts))).toBe(2);
  expect(parked.map(({ id }) => id)).toEqual(all.filter(({ attempts }) => attempts === 2).map(({ id }) => id));
});

test("--until-idle picks up a task that a landing unblocks, starting from an empty repo", async () => {
  const project = await createProject({ local: true, files: {}, policy: { require_changeset_review: false } });
  await project.post("second", { depends_on: [await project.post("first")] });
  await project.work('echo "$ZZ_TASK" >> log.txt', ["--until-idle", "--parallel", "2"]);
  expect(await project.read("log.txt")).toBe("first\nsecond\n");
});

test("--until-idle stays while a Lane gathers a change, which frees the next task", async () => {
  const project = await createProject();
  await project.call("lane_create", { id: "chain", name: "Chain", objective: "Count", review_gate: "end_of_lane" });
  let depends_on = [];
  for (const name of ["1", "2", "3", "4"]) depends_on = [await project.post(name, { lane: "chain", depends_on })];
  expect(await project.work(APPEND, ["--until-idle", "--lane", "chain"])).toContain("Done: 4 submitted");
});

test("--parallel runs agents at once, each in a folder of its own", async () => {
  const project = await createProject();
  for (const name of ["a", "b", "c"]) await project.post(name);
  const agent = 'pwd >> "$OUT/folders"; until [ $(wc -l < "$OUT/folders") = 3 ]; do sleep 0.05; done; touch "$ZZ_TASK"';
  await project.work(agent, ["--until-idle", "--parallel", "3", "--timeout", "1m"]);
  expect(new Set(project.out("folders").trim().split("\n")).size).toBe(3);
  for (const { id, description } of await project.tasks())
    expect((await project.changeset(id)).files).toEqual([{ path: description, status: "added" }]);
});
