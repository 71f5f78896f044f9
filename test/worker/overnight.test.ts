import { expect, test } from "vitest";
import { APPEND, createProject, eventually } from "./project.ts";

const QUICK = ["--until-idle", "--pause", "0.01"];
const NOTE_RUN = 'echo "$ZZ_TASK" >> "$OUT/runs"; runs=$(wc -l < "$OUT/runs")';

test("exit code 75 spends no attempt, pauses for longer each time, and keeps the draft", async () => {
  const project = await createProject();
  const id = await project.post("one");
  const limited = await project.work("exit 75", ["--max-runs", "1"]);
  expect(limited.match(/Taking no more work.*/g)).toEqual(["Taking no more work. It has reached --max-runs 1."]);
  await project.work(`${NOTE_RUN}; echo $runs >> work; [ $runs = 3 ] || exit 75`, QUICK);
  expect(await project.pauses()).toMatchObject([
    { cause: "budget" },
    { cause: "outage", seconds: 0.01 },
    { seconds: 0.02 },
  ]);
  const { attempts, changeset } = await project.task(id);
  expect([attempts, await project.read("work", { changeset })]).toEqual([0, "1\n2\n3\n"]);
});

test("three tasks that fail in a row get their attempts back, until waiting has not helped", async () => {
  const project = await createProject({ policy: { review: { max_attempts: 1 } } });
  for (const name of ["a", "b", "c"]) await project.post(name);
  expect(await project.work("exit 1", QUICK)).toContain("18 failed");
  expect((await project.pauses()).map(({ seconds }) => seconds)).toEqual([0.01, 0.02, 0.04, 0.08, 0.16]);
  expect(await project.tasks()).toMatchObject(Array(3).fill({ state: "needs_attention", attempts: 1 }));
});

test("after a failure the other tasks go first, and two that fail are no outage", async () => {
  const project = await createProject({ policy: { review: { max_attempts: 2 } } });
  for (const name of ["a", "b"]) await project.post(name);
  await project.work(`${NOTE_RUN}; exit 1`, QUICK);
  expect(project.out("runs")).toBe("a\nb\na\nb\n");
  expect(await project.tasks()).toMatchObject(Array(2).fill({ state: "needs_attention", attempts: 2 }));
  expect(await project.pauses()).toEqual([]);
});

test("--max-usd counts failed runs too, and says that it can't count an unknown cost", async () => {
  const project = await createProject();
  const ids = [];
  for (const name of ["unknown", "fails", "works", "next", "last"]) ids.push(await project.post(name));
  const agent = `touch new; [ $ZZ_TASK = unknown ] || echo '{"cost_usd": 0.5, "model": "large"}' > "$ZZ_RESULT"; [ $ZZ_TASK != fails ]`;
  const printed = await project.work(agent, ["--max-usd", "1"]);
  expect(printed).toContain("--max-usd can't count it");
  expect(printed).toContain("Cost: $1.00, and 1 run of unknown cost.");
  const costs = (await project.tasks()).map(({ cost }) => [cost.usd, cost.unknown_runs]);
  expect(costs).toEqual([
    [0, 1],
    [0.5, 0],
    [0.5, 0],
    [0, 0],
    [0, 0],
  ]);
  const { by_model } = (await project.call("repo_digest")).cost;
  expect(by_model.items).toMatchObject([
    { name: "large", usd: 1, runs: 2 },
    { name: null, unknown_runs: 1 },
  ]);

  expect(await project.work("touch new", ["--max-runs", "2", "--parallel", "3"])).toContain(
    "2 submitted. Cost: unknown",
  );
  expect((await project.task(ids[4])).state).toBe("open");
  expect(await project.pauses()).toMatchObject([{ cause: "budget" }, { cause: "budget" }]);
});

test("a question keeps the draft, and the reply reaches the next run", async () => {
  const project = await createProject();
  const id = await project.post("one");
  await project.work(`touch half; echo '{"question": "Which colour?"}' > "$ZZ_RESULT"`);
  const attention = expect.stringContaining("Which colour?");
  expect(await project.task(id)).toMatchObject({ state: "needs_attention", attempts: 0, attention });
  await project.call("ask_retry", { ask: id, note: "Teal." });
  await project.work(`grep -q Teal && test -f half && ${APPEND}`);
  expect((await project.changeset(id)).files).toHaveLength(2);
});

test("editing or cancelling a task ends its agent long before the next renewal, and keeps the draft", async () => {
  const project = await createProject();
  const id = await project.post("one");
  const agent = 'echo "$ZZ_TASK" >> work; cp work "$OUT/work"; sleep 600';
  const worker = project.start(agent, ["--until-idle", "--lease", "1h"]);
  await eventually(() => project.out("work")).toBe("one\n");
  expect((await project.call("ask_get", { ask: id })).run.folder).toMatch(/code\/hello$/);
  await project.call("ask_edit", { ask: id, description: "two" });
  await eventually(() => project.out("work")).toBe("one\ntwo\n");
  await project.call("ask_cancel", { ask: id });
  expect(await worker.exited).toMatchObject({ code: 0, stdout: expect.stringContaining("2 recalled") });
  const { draft, attempts } = await project.task(id);
  expect([attempts, await project.read("work", { changeset: draft })]).toEqual([0, "one\ntwo\n"]);
});
