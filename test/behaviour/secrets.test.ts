import { expect, test } from "vitest";
import { fingerprintIn, githubToken, privateKey } from "../support/made-up-keys.ts";
import { createWorld, lines, REPO, refused } from "../support/world.ts";

const token = githubToken();
const goesBack = (attempt) => refused(attempt, 400, "secret_found");

/** Every object of the root repo, whether a ref leads to it or not. */
const objectsOf = ({ sandbox }) =>
  sandbox.git(["--git-dir", `${sandbox.home}/repos/${REPO}`, "cat-file", "--batch-all-objects", "--batch"]);

test("a change that adds a key goes back with its place, spends nothing, and may be allowed", async () => {
  const world = await createWorld();
  const { ada, account, land, read } = world;
  const bob = await account("bob", "contributor");
  const ask = await ada.post("Call the API");
  await bob.claim(ask);
  const files = { "src/api.js": lines(3, { 2: `const key = "${token}";` }) };
  const { message, hint } = await goesBack(bob.submit({ ...files, "id.pem": privateKey() }, { ask }));
  expect(message).toMatch(/"id.pem:1" \(private key, .*"src\/api.js:2" \(GitHub Token, /);
  expect(message + hint + (await objectsOf(world)) + JSON.stringify(await ada.history())).not.toContain(token);
  expect(await ada.task(ask)).toMatchObject({ attempts: 0, holder: bob.username, changeset: null });

  const fingerprint = fingerprintIn((await goesBack(bob.submit(files, { ask }))).message);
  const reason = "It was revoked";
  await refused(bob.call("secret_allow", { fingerprint, reason }), 403, "role_required");
  await refused(ada.call("secret_allow", { fingerprint: token, reason }), 400, "invalid_input");
  await ada.call("secret_allow", { fingerprint, reason });
  expect((await bob.call("secret_list")).items).toMatchObject([{ fingerprint, reason, by: ada.username }]);
  await goesBack(bob.submit({ other: githubToken("other") }));
  const change = await bob.submit(files, { ask });
  await ada.call("secret_disallow", { fingerprint });
  await refused(ada.call("secret_disallow", { fingerprint }), 409, "secret_not_allowed");
  await goesBack(bob.submit(files));
  await land(change);
  expect(await read("src/api.js")).toContain(token);
});

test("a key that is at the base may stay, move or be copied, and a revert may bring it back", async () => {
  const pem = privateKey();
  const { ada, land, head } = await createWorld({ files: { a: `${token}\n`, "id.pem": pem } });
  await ada.submit({ a: `edited ${token}\n`, copy: `${token}\n`, "key.yml": pem.replace(/^/gm, "  ") });
  await goesBack(ada.submit({ "id.pem": privateKey() }));
  await land(await ada.submit({ a: null }));
  await goesBack(ada.submit({ a: `${token}\n` }));
  await ada.submit({ a: `${token}\n` }, { message: `Revert\n\nThis reverts commit ${await head()}.` });
});

test("a key is found at any place in a large file", async () => {
  const { ada } = await createWorld();
  const before = "line\n".repeat(52_425);
  expect((await goesBack(ada.submit({ big: `${before}${token}\n${before}` }))).message).toContain('"big:52426"');
});

test("a key that comes from a mirror's upstream lands, and may be in the resolution of its conflict", async () => {
  const { ada, sandbox, seed, land, read } = await createWorld({ files: { a: "old\n" } });
  const url = sandbox.path("upstream.git");
  await land(await ada.submit({ a: "ours\n" }));
  await sandbox.commit(seed, { a: `${token}\n` });
  await sandbox.git(["clone", "--quiet", "--bare", seed, url]);
  await ada.call("mirror_set", { url });
  const { waiting } = await ada.call("mirror_sync");
  await land(await ada.submit({ a: `ours\n${token}\n` }, { ask: waiting.task }));
  expect(await read("a")).toContain(token);
});

async function withShard() {
  const world = await createWorld();
  const bob = await world.account("bob", "contributor");
  const shard = await bob.shard();
  const cwd = await bob.clone(shard.slug);
  const git = (...args) => world.sandbox.git(args, { cwd });
  async function push(files) {
    const commit = await world.sandbox.commit(cwd, files);
    await git("push", "--quiet", "--force");
    return commit;
  }
  const given = { base: shard.base, shard: shard.slug, message: "From a shard" };
  const submit = (head) => bob.call("changeset_submit", { ...given, ask: shard.ask, head });
  const fetchAs = (member, what) =>
    world.sandbox.run("git", ["fetch", member.gitUrl(shard.slug), what], { cwd: world.seed });
  return { ...world, bob, shard, git, push, given, submit, fetchAs };
}

test("a shard that was sent a key is closed to others, even by object id, and none of it reaches the root", async () => {
  const world = await withShard();
  const { ada, bob, shard, git, push, given, submit, fetchAs } = world;
  const head = await push({ "key.txt": token });
  expect((await fetchAs(ada, "main")).stderr).toContain("only bob@example.com may read it");
  await refused(ada.call("file_read", { repo: shard.slug, path: "key.txt" }), 403, "shard_holds_secret");
  await goesBack(ada.shard(shard.slug));
  await goesBack(bob.call("draft_save", { ...given, head }));
  const fingerprint = fingerprintIn((await goesBack(submit(head))).message);

  await git("reset", "--quiet", "--hard", shard.base);
  await submit(await push({ "fine.txt": "fine\n" }));
  expect((await fetchAs(ada, head)).stderr).toContain("403");
  await bob.clone(shard.slug);
  expect(await objectsOf(world)).not.toContain(token);
  await ada.call("secret_allow", { fingerprint, reason: "Made up" });
  expect((await fetchAs(ada, "main")).code).toBe(0);
});

test.each(["an earlier commit", "a commit's message"])("a key in %s is left behind in the shard", async (place) => {
  const world = await withShard();
  const { ada, git, push, submit, land, read, fetchAs } = world;
  if (place === "an earlier commit") await push({ "config.js": token });
  else await git("commit", "--quiet", "--allow-empty", "-m", `Use ${token}`);
  const head = await push({ "config.js": "process.env.KEY\n" });
  await land(await submit(head));
  expect(await read("config.js")).toBe("process.env.KEY\n");
  expect(await objectsOf(world)).not.toContain(token);
  expect((await fetchAs(ada, head)).stderr).toContain("403");
});

test("a direct push that brings in a key moves no ref, whichever commit has it", async () => {
  const { ada, sandbox, seed, head } = await createWorld();
  const before = await head();
  await sandbox.commit(seed, { "key.txt": `\n${token}\n` });
  await sandbox.commit(seed, { "key.txt": "gone\n" });
  let said = "";
  for (const ref of ["refs/heads/main", "refs/heads/topic", "refs/tags/v1"]) {
    said = (await ada.push(seed, `HEAD:${ref}`)).stderr;
    expect(said).toContain('The push adds a secret, at "key.txt:2"');
  }
  expect(await head()).toBe(before);
  await ada.call("secret_allow", { fingerprint: fingerprintIn(said), reason: "Revoked" });
  expect((await ada.push(seed, "HEAD:refs/heads/main")).code).toBe(0);
});

test("keys in any client's log and results are masked before they are stored", async () => {
  const { ada, account } = await createWorld();
  const bob = await account("bob", "contributor");
  const ask = await ada.post("Work");
  const text = `It was ${token}.`;
  const { claim } = await bob.claim(ask);
  await bob.call("ask_log_append", { ask, claim: claim.id, text });
  await bob.call("findings_post", { ask, findings: [{ text, evidence: text, place: "a:1" }] });
  await bob.call("insight_post", { kind: "trap", text });
  await bob.call("ask_release", { ask, reason: text, failed: true });
  await ada.deny(await bob.submit({ a: "a" }, { ask, message: text }), { reason: text });
  const stored = JSON.stringify([await ada.history(), await ada.call("ask_log", { ask })]);
  expect(stored).toContain("It was [secret: GitHub Token].");
  expect(stored).not.toContain(token);
});
