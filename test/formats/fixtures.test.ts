import { mkdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { clientOver } from "../../src/client/client.ts";
import { openForge } from "../../src/hosts/forge.ts";
import { ADA, createSandbox } from "../support/cli.ts";
import { answerTo, nameOf } from "../support/every-read.ts";
import { restoreAccepting } from "../support/restore.ts";
import { REPO } from "../support/world.ts";

const fixture = (name) => fileURLToPath(new URL(`../fixtures/format-1/${name}`, import.meta.url));
const { at, open, reads } = JSON.parse(gunzipSync(readFileSync(fixture("answers.json.gz"))).toString());

/** Opens a home at the time of the recording, so that no deadline has passed and the month is the same. */
async function openAsAdmin(home) {
  const forge = await openForge({ home, daemon: false, clock: () => Date.parse(at) });
  onTestFinished(() => forge.close());
  const { token } = await forge.ensureAdmin({ username: ADA, fallback: ADA, newToken: true });
  const actor = await forge.authenticate(token);
  const call = async (name, input) => JSON.parse(JSON.stringify(await forge.invoke(name, input, { actor })));
  return clientOver({ call });
}

/** A later release may add fields, and may neither drop nor change one. */
async function expectAsRecorded(client) {
  for (const read of reads) expect.soft(await answerTo(client, read), nameOf(read)).toMatchObject(read.answer);
  await client.call("ask_answer", { repo: REPO, ask: open.change.review_ask, action: "grant" });
  await client.call("queue_drain", { repo: REPO });
  expect((await client.call("ask_get", { repo: REPO, ask: open.after })).state).toBe("ready");
  await client.call("repo_export", { repo: REPO });
  expect((await client.call("repo_check", { repo: REPO, full: true })).findings).toEqual([]);
}

test("a home of format 1 opens, answers as it did, and takes more work", async () => {
  const sandbox = createSandbox();
  mkdirSync(sandbox.home, { mode: 0o700 });
  expect(await sandbox.run("tar", ["-xzf", fixture("home.tar.gz"), "-C", sandbox.home])).toMatchObject({ code: 0 });
  await expectAsRecorded(await openAsAdmin(sandbox.home));
});

test("a mirror of format 1 is restored, answers as it did, and takes more work", async () => {
  const sandbox = createSandbox();
  await sandbox.git(["clone", "--quiet", "--mirror", fixture("mirror.bundle"), "mirror.git"]);
  const client = await openAsAdmin(sandbox.home);
  const { unmatched } = await restoreAccepting(client, { source: sandbox.path("mirror.git") });
  for (const username of unmatched) await client.call("account_create", { username });
  await expectAsRecorded(client);
});
