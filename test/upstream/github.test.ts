import { generateKeyPairSync } from "node:crypto";
import { chmodSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { tracesIn } from "../support/traces.ts";
import { lines, refused } from "../support/world.ts";
import { besideHost } from "./beside.ts";
import { described } from "./github-description.ts";
import { startGitHub, TOKEN } from "./github-stand-in.ts";

const A = (changes) => ({ a: lines(30, changes) });
const PASSED = [
  { id: 1, name: "test", conclusion: "success" },
  { id: 2, name: "lint", conclusion: "skipped" },
];

async function besideGitHub({ prepare = (_github, _sandbox) => ({ sign_in: { token: TOKEN } }), ...options } = {}) {
  let github: Awaited<ReturnType<typeof startGitHub>>;
  const zz = await besideHost(async (sandbox, seed) => {
    github = await startGitHub(sandbox, seed);
    return { url: github.address, host: "github", ...prepare(github, sandbox) };
  }, options);
  return { ...zz, github, state: github.state };
}

test("the description refuses a request or a reply that GitHub doesn't have", () => {
  const create = described("POST /repos/{owner}/{repo}/pulls");
  expect(() => create.checkRequest([], { head: "a" })).toThrow("base");
  expect(() => create.checkRequest([], { head: "a", base: "b", drafted: true })).toThrow("drafted");
  expect(() => create.checkRequest([["limit", "1"]])).toThrow("limit");
  expect(() => create.reply({ is_draft: true })).toThrow("is_draft");
  expect(() => create.reply({ number: "1" })).toThrow("integer");
});

test("a change is opened, fails a required job, is revised after a review, and lands", async () => {
  const { github, state, sandbox, database, sync, open, propose, task, brief, expectSound } = await besideGitHub();
  const { id } = await open("Ours", A({ 1: "ours" }));
  const stamped = (text) => text.replace(/^(?=.)/gm, "2030-01-01T00:00:00.1234567Z ");
  const log = stamped(`${lines(20_000)}Expected 2\n##[error]Process completed with exit code 1.\nPost job cleanup.\n`);
  const optional = Array.from({ length: 120 }, (_, index) => ({
    id: 100 + index,
    name: `optional ${index}`,
    conclusion: "failure",
  }));
  state.runs[await github.tip(1)] = [
    ...optional,
    { id: 1, name: "test", conclusion: "cancelled" },
    { id: 2, name: "test", conclusion: "failure", log },
    { id: 3, name: "lint", conclusion: "timed_out", app: "linter", output: { title: "Too slow", summary: "In a.js" } },
  ];
  await sync();
  const [{ text }] = (await task(id)).feedback;
  expect(text).toMatch(/^The check "test" failed in CI, as "test", "lint"\./);
  expect(text).toMatch(
    /\nline 20000\nExpected 2\n##\[error\]Process completed with exit code 1\.\n\nlint:\nToo slow\n\nIn a\.js$/,
  );

  await propose(id, A({ 1: "fixed" }));
  const review = (id, login, state, body = "") => ({ on: 1, id, user: login && { login }, state, body });
  state.reviews.push(
    ...Array.from({ length: 100 }, (_, index) =>
      review(100 + index, index % 2 ? "triager" : "stranger", "CHANGES_REQUESTED", "Untrusted"),
    ),
    review(1, null, "CHANGES_REQUESTED", "Untrusted"),
    review(2, "owner", "DISMISSED", "Dismissed"),
    review(3, "writer", "CHANGES_REQUESTED", "Rename it"),
  );
  const comment = (pull_request_review_id, login, body) => ({
    on: 1,
    pull_request_review_id,
    user: { login },
    path: "a",
    line: 4,
    body,
  });
  state.reviewComments.push(comment(3, "writer", "Here"), comment(100, "stranger", "Untrusted"));
  await sync();
  expect((await brief(id)).text).toContain("Rename it\n\na:4: Here\n");
  expect((await brief(id)).text).not.toMatch(/Untrusted|Dismissed/);

  await propose(id, A({ 1: "renamed" }));
  const commit = await github.merge(1);
  await sync();
  expect(await task(id)).toMatchObject({ state: "landed", commit });
  expect(state.pulls).toHaveLength(1);
  await expectSound();
  expect(await tracesIn({ sandbox, database }, TOKEN)).toEqual([]);
});

test("a token that may not read check runs reads the jobs of Actions instead", async () => {
  const { github, state, sync, open, task } = await besideGitHub();
  state.mayReadChecks = false;
  const { id } = await open("Ours", A({ 1: "ours" }));
  state.runs[await github.tip(1)] = [{ id: 1, name: "test", conclusion: "failure", log: "It broke" }];
  await sync();
  expect((await task(id)).feedback[0].text).toContain("It broke");
});

test("a poll that finds nothing new spends none of the rate limit, and a limit stops every request until it ends", async () => {
  const { github, state, call, sync, open, advance } = await besideGitHub({ issues: "zz" });
  await open("Ours", A({ 1: "ours" }));
  await sync();
  github.requests.length = 0;
  await sync();
  expect(new Set(github.requests.map(({ status }) => status))).toEqual(new Set([304]));

  const spent = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Math.floor(Date.now() / 1_000) + 1_000) };
  const limits = [
    [[403, "You have exceeded a secondary rate limit", { "retry-after": "120" }], 120],
    [[403, "You have exceeded a secondary rate limit"], 60],
    [[429, "API rate limit exceeded", spent], 800],
  ];
  for (const [refusal, seconds] of limits) {
    state.refusal = refusal;
    await refused(sync(), 409, "upstream_rate_limited");
    state.refusal = undefined;
    github.requests.length = 0;
    advance(seconds - 45);
    await refused(sync(), 409, "upstream_rate_limited");
    expect(github.requests).toEqual([]);
    advance(70);
    await sync();
  }
  state.refusal = [502, "Bad Gateway"];
  await refused(sync(), 409, "upstream_unreachable");
  expect((await call("mirror_get")).failure.message).toContain("502");
});

test("auto-merge is for one commit, and a HOLD takes a pull request out of GitHub's queue before making it a draft", async () => {
  const { github, state, call, sync, open } = await besideGitHub({
    policy: { pull_requests: { auto_merge: "rebase" } },
  });
  await open("Ours", A({ 1: "ours" }));
  const expectedHeadOid = await github.tip(1);
  const taken = async (order, input = { lane: "_repo" }) => {
    if (order) await call(order, input);
    await sync();
    return github.mutations.splice(0);
  };
  expect(await taken()).toMatchObject([{ name: "enablePullRequestAutoMerge", mergeMethod: "REBASE", expectedHeadOid }]);
  expect(await taken("hold")).toMatchObject([
    { name: "disablePullRequestAutoMerge" },
    { name: "convertPullRequestToDraft" },
  ]);

  // GitHub would merge it now, and CI is still running.
  Object.assign(state, { mergeState: "UNSTABLE", hasQueue: true });
  expect(await taken("resume")).toMatchObject([{ name: "markPullRequestReadyForReview" }]);
  state.runs[expectedHeadOid] = PASSED;
  expect(await taken()).toMatchObject([{ name: "enqueuePullRequest", expectedHeadOid }]);
  expect(await taken("hold")).toMatchObject([{ name: "dequeuePullRequest" }, { name: "convertPullRequestToDraft" }]);

  state.hasQueue = false;
  expect((await taken("resume"))[1]).toMatchObject({
    name: "mergePullRequest",
    mergeMethod: "REBASE",
    expectedHeadOid,
  });
});

test("an issue is taken only if a writer labelled it, and only writers have changed it since", async () => {
  const { github, state, call, sync, propose } = await besideGitHub({ issues: "ZZ" });
  const issue = (number, title, ...events) => ({
    ...{ number, title, body: "Do it", updated_at: "2030-01-01T00:00:09Z" },
    events: events.map((event, index) => ({
      is: event.split(" ")[0],
      by: event.split(" ")[1],
      at: `2030-01-01T00:00:0${index}Z`,
    })),
  });
  state.issues.push(
    issue(11, "Edited before", "edit stranger", "label writer", "edit owner"),
    issue(12, "Labelled again", "label writer", "edit stranger", "label writer"),
    issue(13, "By a template", "label stranger"),
    issue(14, "By a triager", "label triager"),
    issue(15, "Edited under a writer's edit", "label writer", "edit stranger", "edit writer"),
    issue(16, "Renamed", "label writer", "rename stranger"),
  );
  await sync();
  const { items } = await call("task_list");
  expect(items.map(({ description }) => description.split("\n")[0]).sort()).toEqual([
    "Edited before",
    "Labelled again",
  ]);
  expect(state.comments.map(({ on }) => on)).toEqual([15, 16]);

  await propose(items.find(({ description }) => description.startsWith("Edited")).id, A({ 1: "ours" }));
  expect(state.pulls[0].body).toContain("Closes #11.");
  await github.merge(1);
  await sync();
  expect(state.issues[0].state).toBe("closed");
});

test("a GitHub App signs in with a token for the one repo, and counts as a bot", async () => {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2_048 });
  function prepare({ state }) {
    state.appKey = publicKey;
    vi.stubEnv("ZZ_UPSTREAM_APP_ID", "123");
    vi.stubEnv("ZZ_UPSTREAM_APP_KEY", privateKey.export({ type: "pkcs1", format: "pem" }));
    return {};
  }
  const { github, state, mirror, call, sync, post, submit } = await besideGitHub({
    prepare,
    policy: { pull_requests: { review_there: true } },
  });
  expect((await call("mirror_get")).pull_requests).toEqual({ account: "helper[bot]", review_there: true });
  await submit(await post("Ours"), A({ 1: "ours" }));
  await sync();
  expect(state.pulls).toHaveLength(1);
  expect(github.requests.filter(({ line }) => line.includes("access_tokens"))).toHaveLength(1);
  const sign_in = { app_id: "123", app_key: "/path/to/key.pem" };
  expect((await refused(call("mirror_set", { ...mirror, sign_in }), 409, "upstream_not_signed_in")).message).toContain(
    "the text of",
  );
});

test("with no variable set, the token is gh's for that host, and a variable that is set later is not sent", async () => {
  function prepare({ address }, sandbox) {
    sandbox.write({
      "bin/gh": `#!/bin/sh\n[ "$*" = "auth token --hostname ${new URL(address).host}" ] && echo ${TOKEN}\n`,
    });
    chmodSync(sandbox.path("bin/gh"), 0o755);
    vi.stubEnv("PATH", `${sandbox.path("bin")}:${process.env.PATH}`);
    return {};
  }
  const { state, open } = await besideGitHub({ prepare });
  vi.stubEnv("ZZ_UPSTREAM_TOKEN", "for-another-host");
  await open("Ours", A({ 1: "ours" }));
  expect(state.pulls).toHaveLength(1);
});
