import { expect, test } from "vitest";
import { failureOf, runQueue } from "../support/runner.ts";
import { createWorld, lines } from "../support/world.ts";

const policy = { checks: [{ name: "test", run: "true" }] };
const PASSED = { checks: ["test"], failure: null };
const FAILED = { checks: ["test"], failure: failureOf("test") };

/** A world in which the queue has sent back `files`. */
async function afterFailure(files) {
  const world = await createWorld({ policy, files: { "a.txt": lines(40) } });
  const first = await world.ada.submit({ ...files, bad: "\n" });
  await world.land(first);
  await runQueue(world, (_check, names) => names.includes("bad"));
  const inherited = async (again, more) =>
    (await world.ada.changeset(await world.ada.submit({ ...again, bad: "\n" }, more))).inherited_failures;
  return { ...world, first, inherited };
}

test("the queue's failure stays with the Changeset, and shows in the review of the same change", async () => {
  const { ada, first, inherited } = await afterFailure({ "b.txt": "b\n" });
  expect((await ada.changeset(first)).queue_failure).toEqual(failureOf("test"));
  expect(await inherited({ "b.txt": "b\n" }, { own_checks: PASSED })).toEqual([
    { ...failureOf("test"), found_by: "queue", changeset: first.id, relation: "identical" },
  ]);
  const line = `The check test exited with code 1 in the merge queue, for ${first.id}, which is the same change.`;
  const [need] = (await ada.call("inbox_get")).items;
  expect(need.detail).toContain(`${line} Its output: test broke`);
  expect((await ada.call("ask_brief", { ask: need.ask })).text).toContain(`${line}\n\ntest broke`);
  expect((await ada.call("repo_check", { full: true })).findings).toEqual([]);
});

test("a change is the same on a newer base, but not with other text, bytes or modes", async () => {
  const files = { "a.txt": lines(40, { 30: "mine" }), logo: Buffer.from([0, 1]) };
  const world = await afterFailure(files);
  const { ada, inherited } = world;
  expect(await inherited({ ...files, "a.txt": lines(40, { 30: "mended" }) })).toBeUndefined();
  expect(await inherited({ ...files, logo: Buffer.from([0, 2]) })).toBeUndefined();
  expect(await inherited({ ...files, "a.txt": { content: files["a.txt"], mode: "100755" } })).toBeUndefined();

  await world.land(await ada.submit({ "a.txt": `new\n${lines(40)}` }));
  await runQueue(world);
  expect(await inherited({ ...files, "a.txt": `new\n${files["a.txt"]}` })).toHaveLength(1);
});

test("a failure is forgotten once the Policy no longer has its check", async () => {
  const { ada, inherited } = await afterFailure({});
  await ada.call("policy_set", { policy: { checks: [{ name: "other", run: "true" }] } });
  expect(await inherited({})).toBeUndefined();
});

test.each([
  ["is still known when the same change is submitted by hand", undefined, 1],
  ["is overruled when the same change passes for the next one", PASSED, 0],
])("a worker's failure %s", async (_, own_checks, count) => {
  const { ada } = await createWorld({ policy });
  const task = await ada.post("Add a");
  await ada.deny(await ada.submit({ a: "a\n" }, { ask: task, own_checks: FAILED }), { follow_up: true });
  const again = await ada.submit({ a: "a\n" }, { ask: (await ada.task(task)).ask, own_checks });
  expect((await ada.changeset(again)).inherited_failures ?? []).toHaveLength(count);
});

test("a person's denial can't pass for a failure in the queue", async () => {
  const { ada, land } = await createWorld({ policy });
  const change = await ada.submit({ a: "a\n" });
  await land(change);
  await ada.answer(change.submit_ask, "deny", { reason: "No", state: "failed_checks", failure: "made up" });
  expect(await ada.changeset(change)).not.toHaveProperty("queue_failure");
});
