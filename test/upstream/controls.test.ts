import { describe, expect, test, vi } from "vitest";
import { eventually, lines, refused } from "../support/world.ts";
import { besideGitea, useGitea } from "./gitea-repo.ts";
import { CAN_RUN_GITEA } from "./gitea-server.ts";

const gitea = useGitea();
const A = (changes) => ({ a: lines(30, changes) });
const WORKER = "ada@example.com[worker]";

/** Whether Gitea will merge a pull request by itself, going by the last such event on its timeline. */
async function hasAutoMerge({ at }, number) {
  const events = await gitea.owner(`GET ${at}/issues/${number}/timeline`);
  return events.findLast(({ type }) => /scheduled_merge$/.test(type))?.type === "pull_scheduled_merge";
}

describe.runIf(CAN_RUN_GITEA)("on Gitea", () => {
  test.each([
    [
      "HOLD",
      (call) => call("hold", { lane: "_repo", reason: "Release day" }),
      (call) => call("resume", { lane: "_repo" }),
    ],
    ["STOP", (call) => call("stop", { agent: WORKER, reason: "Suspect" }), (call) => call("resume", { agent: WORKER })],
  ])("%s cancels auto-merge and makes a draft, and RESUME takes both back", async (_name, hold, resume) => {
    const { host, call, sync, open, task } = await besideGitea(gitea, {
      policy: { pull_requests: { auto_merge: "squash" } },
    });
    const { id } = await open("Ours", A({ 1: "ours" }));
    await eventually(() => sync().then(() => hasAutoMerge(host, 1))).toBe(true);
    await hold(call);
    await sync();
    await host.ci(1, "success");
    await sync();
    expect(await hasAutoMerge(host, 1)).toBe(false);
    expect(await host.pull(1)).toMatchObject({ draft: true, merged: false });
    expect(await host.comments(1)).toEqual([expect.stringContaining("It is held, since")]);
    expect((await task(id)).pull_request.waits_for).toBe("resume");

    await resume(call);
    await eventually(() => sync().then(async () => (await task(id)).state)).toBe("landed");
    expect(await host.pull(1)).toMatchObject({ title: "Ours", merged: true });
  });

  test.each([
    ["VETO", (call, { changeset }) => call("veto", { ask: changeset, reason: "Not @this", follow_up: true })],
    ["DROP", (call) => call("drop", { agent: WORKER, reason: "Not @this" })],
  ])("%s closes the pull request even while git can't sync, and a fresh start gets another", async (_name, end) => {
    const { host, proxy, call, sync, open, propose } = await besideGitea(gitea);
    const first = await open("Ours", A({ 1: "ours" }));
    proxy.fault = (line) => (line.includes(".git/") ? "before" : undefined);
    await end(call, first);
    await refused(sync(), 409, "mirror_remote_failed");
    expect(await host.pull(1)).toMatchObject({ state: "closed", merged: false });
    expect(await host.comments(1)).toEqual([
      expect.stringMatching(/^zz has closed this\.\n\n```text\n.*Not @this\n```/),
    ]);
    proxy.fault = () => undefined;
    expect((await propose(first.id, A({ 1: "afresh" }))).pull_request).toMatchObject({ number: 2, state: "open" });
  });

  test("a denial in zz, or an approval that no longer suffices, makes it a draft until that is put right", async () => {
    const { host, call, sync, open, propose, task } = await besideGitea(gitea);
    const { id, changeset } = await open("Ours", A({ 1: "ours" }));
    await call("changeset_revise", { changeset, text: "On second thoughts" });
    await sync();
    expect((await host.pull(1)).draft).toBe(true);
    await propose(id, A({ 1: "better" }));
    expect((await host.pull(1)).draft).toBe(false);

    await call("policy_set", { policy: { review: { reviewers_required: 2 } } });
    await sync();
    expect((await host.pull(1)).draft).toBe(true);
    expect((await task(id)).pull_request.waits_for).toBe("approval");
  });

  test("a ROLL opens its reverts as pull requests, newest first and past the limit", async () => {
    const { host, call, own, sync, open, expectSound } = await besideGitea(gitea, {
      policy: { pull_requests: { max_open: 1 } },
    });
    for (const number of [1, 2]) {
      await open(`Bad ${number}`, A({ 1: `bad ${number}` }));
      await host.merge(number);
      await sync();
    }
    const mine = async (path) => {
      const { review_ask } = await call("changeset_submit", {
        base: await own("rev-parse", "main"),
        message: path,
        files: [{ path, content: "x" }],
      });
      await call("ask_answer", { ask: review_ask, action: "grant" });
    };
    for (const path of ["open", "planned"]) await mine(path);
    await sync();
    expect((await call("pull_request_list", { state: "planned" })).items).toMatchObject([
      { title: "planned", waits_for: "opening" },
    ]);

    await call("roll", { agent: WORKER, reason: "Bad" });
    await sync();
    expect((await host.pulls()).slice(2).map(({ title }) => title)).toEqual(["open", expect.stringContaining("Bad 2")]);
    expect((await call("repo_status")).restraints.incidents[0].remaining.map(({ why }) => why).join()).toContain(
      "pulls/4 waits for CI",
    );
    for (const number of [4, 5]) {
      await host.merge(number);
      await sync();
      await sync();
    }
    expect(await host.file("main", "a")).toBe(lines(30));
    expect((await call("repo_status")).restraints.incidents).toEqual([]);

    await host.merge(3);
    await sync();
    expect((await host.pull(6)).title).toBe("planned");
    await expectSound();
  });

  test("review is left to the pull request only under a bot's name, and never for a workflow or an escalation", async () => {
    const policy = {
      pull_requests: { review_there: true, bot: "someone-else", auto_merge: "merge" },
      escalation: [{ scope: "b", require: "human_review" }],
    };
    const { host, call, callAs, forge, worker, sync, post, submit, changeset, task } = await besideGitea(gitea, {
      policy,
    });
    const stateOf = async (changes) => (await changeset((await submit(await post("Ours"), changes)).id)).state;
    expect(await stateOf({ c: "c\n" })).toBe("in_review");
    await call("policy_set", { policy: { pull_requests: { bot: "Bot" } } });
    expect(await stateOf({ b: "b\n" })).toBe("in_review");

    const workflow = await submit(await post("Workflow"), { ".gitea/workflows/ci.yml": "on: push\n" });
    await call("role_grant", { principal: "ada@example.com[reviewer]", role: "maintainer" });
    await callAs(await forge.actAs(await forge.localActor("ada@example.com"), "reviewer"), "ask_answer", {
      ask: workflow.review_ask,
      action: "grant",
    });
    expect((await changeset(workflow.id)).waits_for.needs).toMatchObject([{ kind: "person" }]);

    const id = await post("Unreviewed");
    await submit(id, A({ 1: "ours" }));
    await sync();
    expect(await host.pulls()).toMatchObject([{ title: "Unreviewed", body: expect.stringContaining("by nobody") }]);
    expect(await host.git("ls-remote", "--heads", "origin", "zz/*")).not.toContain("\n");

    // Nobody has read it, so auto-merge waits for a writer, though the branch's protection doesn't.
    await host.ci(1, "success");
    await host.review(gitea.outsider, 1, "APPROVED", "Ship it");
    await sync();
    expect(await hasAutoMerge(host, 1)).toBe(false);
    await host.review(gitea.writer, 1, "APPROVED", "Good");
    await eventually(() => sync().then(async () => (await task(id)).state)).toBe("landed");
    expect((await call("policy_get")).escalation).toEqual(policy.escalation);
    await refused(callAs(worker, "mirror_set", { every_seconds: 5 }), 403, "role_required");
  });

  test("when every write's reply is lost, there is still one pull request and one of each comment", async () => {
    const { host, proxy, call, sync, post, submit, task, expectSound } = await besideGitea(gitea);
    const writes = [];
    proxy.fault = (line) => (/^GET|^DELETE|upload-pack/.test(line) ? undefined : writes.push(line) && "after");
    const settle = () => eventually(() => sync().then(() => "synced", String)).toBe("synced");
    const id = await post("Ours");
    await call("ask_answer", { ask: (await submit(id, A({ 1: "ours" }))).review_ask, action: "grant" });
    await settle();
    await call("hold", { lane: "_repo" });
    await settle();
    await call("veto", { ask: id, reason: "No" });
    await settle();

    expect(await host.pulls()).toMatchObject([{ state: "closed", draft: true }]);
    expect(await host.comments(1)).toEqual([expect.stringContaining("held"), expect.stringContaining("closed")]);
    expect(await host.git("rev-list", "--count", await host.tip(1))).toBe("2");
    expect(writes.map((line) => line.replace(/ .*\//, " "))).toEqual([
      "POST git-receive-pack",
      "POST pulls",
      "PATCH 1",
      "POST comments",
      "PATCH 1",
      "POST comments",
    ]);
    expect((await task(id)).pull_request).toMatchObject({ number: 1, state: "closed" });
    await expectSound();
  });

  test("an outage shows in the inbox, and a command whose HOLD didn't get through says so", async () => {
    const { host, proxy, forge, faults, call, sync, open } = await besideGitea(gitea);
    await open("Ours", A({ 1: "ours" }));
    proxy.fault = () => "before";
    await call("hold", { lane: "_repo" });
    await forge.finish();
    expect(faults.splice(0)).toMatchObject([
      { message: expect.stringMatching(/can still be merged.*could not reach/) },
    ]);
    expect((await call("inbox_get")).items).toMatchObject([{ kind: "mirror" }]);
    proxy.fault = () => undefined;
    await sync();
    expect((await host.pull(1)).draft).toBe(true);
    expect((await call("inbox_get")).items).toEqual([]);
  });

  test("commits are signed as git's own settings say", async () => {
    const { host, sandbox, open } = await besideGitea(gitea);
    await sandbox.run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", "key"]);
    const { stdout: key } = await sandbox.run("cat", ["key.pub"]);
    sandbox.write({
      signers: `ada@example.com ${key}`,
      signing: `[user]\nname = Ada\nemail = ada@example.com\nsigningKey = ${sandbox.path("key")}\n[gpg]\nformat = ssh\n[commit]\ngpgSign = yes\n`,
    });
    vi.stubEnv("GIT_CONFIG_GLOBAL", sandbox.path("signing"));
    await open("Ours", A({ 1: "ours" }));
    const signers = `gpg.ssh.allowedSignersFile=${sandbox.path("signers")}`;
    expect(await host.git("-c", signers, "show", "-s", "--format=%G? %an %cn", await host.tip(1))).toBe(
      `G ${WORKER} Ada`,
    );
  });

  test("an account that may not write, or can't tell who may, is refused before anything is set", async () => {
    const { mirror, call } = await besideGitea(gitea);
    const { owner, bot, outsider, url } = gitea;
    await refused(call("mirror_set", { ...mirror, sign_in: { token: outsider.token } }), 409, "upstream_no_access");
    const { message } = await refused(
      call("mirror_set", { ...mirror, sign_in: { token: "wrong-token" } }),
      409,
      "upstream_not_signed_in",
    );
    expect(message).not.toContain("wrong-token");

    // Gitea offers a team of readers as assignees, so that list would let them instruct an agent.
    await owner("POST /orgs", { username: "team" });
    await owner("POST /orgs/team/repos", { name: "app", auto_init: true });
    await owner("PUT /repos/team/app/collaborators/bot", { permission: "write" });
    const units_map = { "repo.code": "read", "repo.pulls": "read" };
    await owner("POST /orgs/team/teams", {
      name: "readers",
      permission: "read",
      units_map,
      includes_all_repositories: true,
    });
    const theirs = { url: `${url}/team/app`, host: "gitea", sign_in: { token: bot.token } };
    expect((await refused(call("mirror_set", theirs), 409, "upstream_no_access")).hint).toContain("admin");
    expect((await call("mirror_get")).url).toBe(mirror.url);
  });
});
