import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { onCloudflare } from "../support/database.ts";
import { answerTo, nameOf, readEverything } from "../support/every-read.ts";
import { BACKLOG, playEveryVerb } from "../support/every-verb.ts";
import { restoreAccepting } from "../support/restore.ts";
import { createWorld, eventually, REPO } from "../support/world.ts";

/** Every type but those that only a restore writes, and those that need a host. `test/upstream/` restores the latter. */
const PLAYED = `
  ASK ANSWER APPROVAL MERGE DUE SETBACK EXCUSE PARK RETRY EDIT CANCEL COST PAUSE CHANGESET FAST_PATH MERGE_GRANT DECISION
  GATHER RED_HEAD INSIGHT INSIGHT_RETIRE LANE LANE_UPDATE SETTINGS HOLD RESUME VETO STOP DROP ROLL REVERTED REPORT JUDGEMENT
  TRIPWIRE TRIPWIRE_RESET VOTE BALLOT VOTE_CLOSE OBJECTION MORE_REVIEW ROLE CASCADE CASCADE_UPDATE SEAT SEAT_UPDATE
  SECRET_ALLOW SECRET_DISALLOW PURGE PURGE_END UNION_HINT
  SEAT_END HANDLE BLOCKER BLOCKER_CLEAR QUESTION_PASS VENUE VENUE_REMARK VENUE_UPDATE FINDINGS ACCOUNT`.match(/\w+/g);
const EVERY_TYPE = [...PLAYED, "RESTORED", "RECONCILED", "UPSTREAM", "PUBLISH", "PULL_REQUEST"].sort();

const namesIn = (path, pattern) =>
  [...readFileSync(new URL(`../../${path}`, import.meta.url), "utf8").matchAll(pattern)].map(([, name]) => name).sort();

test("the scene's list, and the manual's table, have every type of entry", () => {
  expect(namesIn("src/protocol/nouns/entry.ts", /^ {2}([A-Z_]+): /gm)).toEqual(EVERY_TYPE);
  expect(namesIn("docs/formats.md", /^\| `([A-Z_]+)` /gm)).toEqual(EVERY_TYPE);
});

/** The fields of `changeset_get` that follow from other records, and so are in no file. */
const WORKED_OUT =
  "last_seen out_of_scope outside_task_paths waits_for stack held above held_below revised_by reverting".split(" ");

/** Holds each record file of a checkout of zz-meta to what the operations gave. */
function expectRecords(checkout, reads) {
  const records = {
    lane_get: ["lanes", "id", ({ history: _history, sealed_files: _sealed, ...lane }) => lane],
    changeset_get: [
      "changesets",
      "id",
      (changeset) => Object.fromEntries(Object.entries(changeset).filter(([key]) => !WORKED_OUT.includes(key))),
    ],
    decision_get: ["decisions", "commit"],
    vote_get: ["votes", "id"],
    trust_get: ["trust", "agent", ({ agent, by_topic }) => ({ agent, by_topic })],
  };
  for (const [operation, [folder, key, kept = (record) => record]] of Object.entries(records)) {
    const answers = reads.filter((read) => read.operation === operation).map(({ answer }) => answer);
    const path = join(checkout, ".zz", folder);
    const filed = readdirSync(path)
      .filter((name) => name.endsWith(".json"))
      .map((name) => [name, kept(JSON.parse(readFileSync(join(path, name), "utf8")))]);
    expect
      .soft(Object.fromEntries(filed), folder)
      .toEqual(Object.fromEntries(answers.map((answer) => [`${answer[key]}.json`, kept(answer)])));
  }
}

/** That host has no purge, and runs no checks by itself. */
const NOT_ON_CLOUDFLARE = ["PURGE", "PURGE_END", "RED_HEAD"];

/** A replay marks Lanes and stacks as due, until the queue's job has looked at them. */
const settled = (member) => eventually(() => member.call("repo_status")).not.toHaveProperty("settling");

test("a repo that has used every verb answers the same after a restore, and work goes on there", async () => {
  const { ada, open, sandbox } = await playEveryVerb({ checkpointEachStep: true });
  expect
    .soft([...new Set((await ada.history()).map(({ type }) => type))].sort())
    .toEqual(PLAYED.filter((type) => !onCloudflare || !NOT_ON_CLOUDFLARE.includes(type)).sort());
  await settled(ada);
  const reads = await readEverything(ada.client);
  for (const { operation, input, answer } of reads)
    if (operation === "ladder_search") expect.soft(answer.items, input.query).not.toEqual([]);
  const mirror = await ada.clone(REPO, ["--mirror"]);
  await sandbox.git(["clone", "--quiet", "--branch", "zz-meta", mirror, "meta"]);
  expectRecords(sandbox.path("meta"), reads);

  const there = await createWorld({ files: null });
  await there.ada.call("repo_delete");
  expect(await restoreAccepting(there.ada, { source: mirror })).toMatchObject({
    released: [],
    reconciled: [],
    unmatched: ["bo@example.com", "mia@example.com"],
  });
  const [bo, mia] = [await there.account("bo"), await there.account("mia")];
  await settled(there.ada);
  for (const read of reads) expect.soft(await answerTo(there.ada.client, read), nameOf(read)).toEqual(read.answer);

  expect(await bo.call("ask_import", BACKLOG)).toMatchObject({ added: [], known: [{ key: "trim" }, { key: "pad" }] });
  await mia.approve(open.change);
  await there.drain();
  await there.land(await bo.submit({ "src/lines.txt": "lines\n" }, { ask: open.after }));
  await bo.submit({ "printer/wrap.txt": "wrap\n" }, { ask: open.rest });
  await there.drain();
  await there.land(...(await mia.call("changeset_list", { lane: open.lane, state: "in_review" })).items);
  const landed = ["src/words.txt", "src/lines.txt", "printer/indent.txt", "printer/wrap.txt"];
  expect(await Promise.all(landed.map(there.read))).toEqual(["words\n", "lines\n", "indent\n", "wrap\n"]);
  expect(await mia.call("board_handle", { seat: "B", item: "A-2" })).toMatchObject({ open: false });
  expect(await bo.call("seat_take", { concern: "more" })).toMatchObject({ letter: "D" });
  await mia.call("vote_cast", { vote: open.vote, value: "+1" });
  expect((await mia.call("vote_get", { vote: open.vote })).resolved).toBe("passed");
  await there.ada.call("repo_export");
  expect((await there.ada.call("repo_check", { full: true })).findings).toEqual([]);
});
