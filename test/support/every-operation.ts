import { BOARD_ROWS } from "./board-access.ts";
import { REPO } from "./world.ts";

let made = 0;
const fresh = (stem) => `${stem}${++made}`;
const work = { kind: "work", payload: { description: "Work" } };
const anAsk = async ({ ada }) => ({ ask: await ada.post("Work") });
const aChangeset = ({ change }) => ({ changeset: change.id });

const aLane = async ({ ada }) => ({ lane: (await ada.call("lane_create", { name: fresh("lane"), objective: "" })).id });
const anIncident = () => ({ agent: "other@example.com", reason: "A drill" });
const aTripwire = () => ({ tripwire: { id: "auth", when: { path_touched: "auth/**" }, action: "review" } });

async function aReport({ ada }) {
  const { id: changeset } = await ada.submit({ d: "d\n" });
  return {
    report: (await ada.call("report_file", { kind: "tainted", changeset, reason: "Odd" })).id,
    verdict: "dismiss",
  };
}

const aVote = async ({ ada }) => ({ vote: (await ada.call("vote_open", { subject: "Tabs?" })).id });

/** An Ask that the caller holds if it can, and that the owner holds if not. */
async function aClaim({ ada }, caller) {
  const ask = await ada.post("Work");
  const { claim } = await caller.claim(ask).catch(() => ada.claim(ask));
  return { ask, claim: claim.id };
}

async function aStalledTask({ ada }, caller) {
  const ask = await caller.post("Work").catch(() => ada.post("Work"));
  await ada.deny(await ada.submit({ "stalled.txt": "x\n" }, { ask }));
  return { ask };
}

/** Work in a shard, which is the caller's if it may post the task. */
async function aDraft({ ada, sandbox, seed }, caller) {
  const worker = await caller.post("Work").then(
    () => caller,
    () => ada,
  );
  const { slug: shard, base } = await worker.shard();
  const head = await sandbox.commit(seed, { draft: fresh("draft") });
  await worker.push(seed, "main", shard);
  return { shard, base, head };
}

/** A check run that the caller holds if it can, and that the owner holds if not. */
async function aCheckRun({ ada, advance }, caller) {
  advance(60);
  await ada.call("policy_set", { policy: { checks: [{ name: "test", run: "true" }] } });
  if ((await ada.call("repo_status")).queue.waiting === 0)
    await ada.approve(await ada.submit({ [fresh("file")]: "x\n" }));
  const { run } = await caller.call("check_claim").catch(() => ada.call("check_claim"));
  return { run: run.id };
}

async function aLandingToBackport({ ada, land, sandbox, seed }) {
  const to = fresh("release-");
  await ada.call("policy_set", { policy: { targets: ["release-*"] } });
  await sandbox.git(["fetch", "--quiet", ada.gitUrl(), "main"], { cwd: seed });
  await sandbox.git(["push", "--quiet", ada.gitUrl(), `FETCH_HEAD:refs/heads/${to}`], { cwd: seed });
  const change = await ada.submit({ [fresh("file")]: "1\n" });
  await land(change);
  return { id: change.id, to };
}

async function aRemote({ sandbox }) {
  await sandbox.git(["init", "--quiet", "--bare", "upstream.git"]);
  return { url: sandbox.path("upstream.git") };
}

/** Fetch refuses this port without connecting, so nothing is sent anywhere. */
const NOWHERE = { url: "http://127.0.0.1:9/" };

const aWebhook = async ({ ada }) => ({ webhook: (await ada.call("webhook_add", NOWHERE)).id });

async function aMirror(world) {
  await world.ada.call("mirror_set", await aRemote(world));
  return {};
}

const aCascade = async ({ ada }) => ({ cascade: (await ada.call("cascade_start", { description: "Fix" })).id });

/** A cascade from a library that the repo depends on. */
async function anArrival(scene) {
  const { ada, sandbox } = scene;
  if (scene.arrival) return scene.arrival;
  const { slug: repo } = await ada.call("repo_create", { name: "lib" });
  await ada.push(await sandbox.checkout("lib", { "package.json": '{"name": "lib"}' }), "HEAD:refs/heads/main", repo);
  scene.arrival = { cascade: (await ada.call("cascade_start", { repo, description: "Fix", confirm: [REPO] })).id };
  return scene.arrival;
}

/** For each operation inside a repo: the least that its caller must be, and an input that then succeeds. */
export const IN_REPO = {
  repo_get: ["reader"],
  repo_status: ["reader"],
  role_list: ["reader"],
  policy_get: ["reader"],
  shard_list: ["reader"],
  tree_list: ["reader"],
  paths_match: ["contributor", () => ({ patterns: ["*.md"] })],
  commit_list: ["reader"],
  commit_get: ["reader", async ({ head }) => ({ commit: await head() })],
  commit_diff: ["reader", async ({ head }) => ({ commit: await head() })],
  ref_list: ["reader"],
  ref_get: ["reader", () => ({ ref: "main" })],
  ref_compare: ["reader", () => ({ base: "main", head: "main" })],
  changeset_threads: ["reader", ({ change }) => ({ changeset: change.id })],
  lane_progress: ["reader", () => ({ lanes: ["_repo"] })],
  board_list: ["reader"],
  code_search: ["reader", () => ({ query: "hello" })],
  work_search: ["reader", () => ({ query: "hello" })],
  file_read: ["reader", () => ({ path: "README.md" })],
  lane_get: ["reader"],
  lane_list: ["reader"],
  target_list: ["reader"],
  history_list: ["reader"],
  ask_get: ["reader", anAsk],
  ask_list: ["reader"],
  ask_brief: ["reader", anAsk],
  task_get: ["reader", async ({ ada }) => ({ task: await ada.post("Work") })],
  ladder_read: ["reader"],
  ladder_why: ["reader", () => ({ path: "README.md" })],
  ladder_search: ["reader", () => ({ query: "hello" })],
  insight_get: [
    "reader",
    async ({ ada }) => ({ insight: (await ada.call("insight_post", { kind: "norm", text: "Read" })).id }),
  ],
  insight_list: ["reader"],
  tripwire_list: ["reader"],
  report_list: ["reader"],
  vote_list: ["reader"],
  vote_get: ["reader", aVote],
  trust_get: ["reader", ({ ada }) => ({ agent: ada.username })],
  trust_list: ["reader"],
  budget_get: ["reader"],
  repo_activity: ["reader"],
  task_list: ["reader"],
  changeset_get: ["reader", aChangeset],
  graph_get: ["reader", () => ({ path: "README.md" })],
  changeset_diff: ["reader", aChangeset],
  changeset_list: ["reader"],
  decision_get: ["reader", async ({ head }) => ({ commit: await head() })],

  inbox_get: ["viewer"],
  repo_digest: ["viewer"],
  history_latest: ["reader"],
  repo_export: ["viewer"],
  repo_watch: ["viewer"],
  report_file: ["viewer", () => ({ kind: "defection", agent: "other@example.com", reason: "Odd" })],
  ask_claim: ["viewer", anAsk],
  ask_claim_next: ["viewer", () => ({ kinds: ["work"] })],
  ask_renew: ["viewer", async (...scene) => ({ ...(await aClaim(...scene)), ttl_seconds: 600 })],
  ask_release: ["viewer", aClaim],
  ask_log_append: ["viewer", async (...scene) => ({ ...(await aClaim(...scene)), text: "Output" })],
  ask_log: ["viewer", anAsk],
  shard_create: ["viewer", async (...scene) => ({ ask: (await aClaim(...scene)).ask })],
  changeset_submit: [
    "viewer",
    async ({ head }) => ({ base: await head(), message: "Add", files: [{ path: "a", content: "a" }] }),
  ],

  ask_import: ["contributor", () => ({ tasks: [{ key: "a", description: "Add it" }] })],
  ask_post: ["contributor", () => work],
  ask_answer: ["contributor", async (world) => ({ ...(await anAsk(world)), action: "complete" })],
  ask_retry: ["contributor", aStalledTask],
  ask_edit: ["contributor", async (...scene) => ({ ...(await aStalledTask(...scene)), priority: 1 })],
  ladder_edit: ["contributor", () => ({ path: "README.md", summary: "A greeting" })],
  insight_post: ["contributor", () => ({ kind: "norm", text: fresh("Norm") })],
  insight_retire: [
    "contributor",
    async ({ ada }, caller) => {
      const post = (who) => who.call("insight_post", { kind: "norm", text: fresh("Norm") });
      return { insight: (await post(caller).catch(() => post(ada))).id };
    },
  ],
  secret_list: ["reader"],
  secret_allow: ["maintainer", () => ({ fingerprint: "0".repeat(16), reason: "Made up" })],
  secret_disallow: [
    "maintainer",
    async ({ ada }) => ({
      fingerprint: (await ada.call("secret_allow", { fingerprint: "1".repeat(16), reason: "Made up" })).fingerprint,
    }),
  ],
  ask_decompose: ["contributor", async (world) => ({ ...(await anAsk(world)), parts: ["A part"] })],
  ask_cancel: ["contributor", aStalledTask],
  draft_save: ["contributor", aDraft],
  cost_report: ["contributor", async (world) => ({ ...(await anAsk(world)), usd: 1 })],
  runner_pause: ["contributor", () => ({ cause: "outage", reason: "Down" })],
  lane_create: ["contributor", () => ({ name: fresh("lane"), objective: "" })],
  queue_drain: ["contributor"],

  ...BOARD_ROWS,

  changeset_revise: [
    "maintainer",
    async ({ ada }) => ({ changeset: (await ada.submit({ b: "b\n" })).id, text: "Almost" }),
  ],
  merge_grant_issue: ["maintainer", async ({ ada }) => ({ changeset: (await ada.submit({ e: "e\n" })).id })],
  merge_grant_revoke: [
    "maintainer",
    async ({ ada }) => ({
      changeset: (await ada.call("merge_grant_issue", { changeset: (await ada.submit({ f: "f\n" })).id })).id,
    }),
  ],
  revert: [
    "viewer",
    async ({ ada, land }) => {
      const change = await ada.submit({ [fresh("file")]: "1\n" });
      await land(change);
      return { id: change.id };
    },
  ],
  backport: ["contributor", aLandingToBackport],
  ladder_reindex: ["maintainer"],
  ladder_build: ["maintainer"],
  ladder_import: ["maintainer", () => ({ threads: [{ kind: "issue", number: 1 }] })],
  ladder_distribute: ["maintainer"],
  hold: ["maintainer", aLane],
  resume: ["maintainer", aLane],
  veto: ["maintainer", async ({ ada }) => ({ ask: (await ada.submit({ c: "c\n" })).review_ask, reason: "No" })],
  report_judge: ["maintainer", aReport],
  vote_open: ["maintainer", () => ({ subject: "Tabs?" })],
  vote_cast: ["maintainer", async (world) => ({ ...(await aVote(world)), value: "+1" })],
  check_claim: ["maintainer"],
  check_renew: ["maintainer", aCheckRun],
  check_release: ["maintainer", aCheckRun],
  check_report: ["maintainer", async (...scene) => ({ ...(await aCheckRun(...scene)), failure: null })],
  lane_submit: [
    "maintainer",
    async (world) => {
      const made = { name: fresh("lane"), objective: "", review_gate: "end_of_lane" };
      const { id: lane } = await world.ada.call("lane_create", made);
      await world.ada.post("Keep the Lane open", { lane });
      await world.ada.submit({ [fresh("file")]: "1\n" }, { lane });
      await world.drain();
      return { lane };
    },
  ],
  lane_update: ["maintainer", () => ({ objective: fresh("Objective ") })],

  stop: ["owner", anIncident],
  drop: ["owner", anIncident],
  roll: ["owner", anIncident],
  runbook: ["owner", anIncident],
  tripwire_set: ["owner", aTripwire],
  tripwire_remove: [
    "owner",
    async ({ ada }) => ({ id: (await ada.call("tripwire_set", aTripwire())).tripwires[0].id }),
  ],
  repo_update: ["owner", () => ({ description: fresh("Description ") })],
  policy_set: ["owner", () => ({ policy: { review: { max_conflicts: 99 } } })],
  role_grant: ["owner", () => ({ principal: "other@example.com", role: "viewer" })],
  role_revoke: [
    "owner",
    async ({ ada }) => ({
      principal: (await ada.call("role_grant", { principal: "other@example.com", role: "viewer" })).principal,
    }),
  ],
  repo_check: ["owner"],
  repo_repair: ["owner"],
  purge: ["owner", () => ({ text: "nowhere to be found", reason: "A drill" })],
  cascade_start: ["contributor", () => ({ description: "Fix" })],
  cascade_get: ["reader", aCascade],
  cascade_list: ["reader"],
  cascade_accept: ["maintainer", anArrival],
  mirror_set: ["admin", aRemote],
  mirror_get: ["maintainer", aMirror],
  mirror_sync: ["maintainer", aMirror],
  mirror_remove: ["owner", aMirror],
  pull_request_list: ["reader"],
  webhook_add: ["admin", () => NOWHERE],
  webhook_list: ["owner"],
  webhook_test: ["owner", aWebhook],
  webhook_remove: ["owner", aWebhook],
  // Last, because the owner's call succeeds.
  repo_delete: ["owner"],
};

const aLogin = ({ anonymous }) => anonymous.call("login_start", { machine: "laptop" });

async function anAccount({ account }) {
  return { username: (await account(fresh("person"))).username };
}

/** The caller's own agent, if it can have one. */
async function anAgent(_world, caller) {
  const name = fresh("bot");
  await caller.call("agent_create", { name }).catch(() => {});
  return { agent: name };
}

const aSource = ({ sandbox }) => ({ source: `${sandbox.home}/repos/${REPO}`, name: fresh("copy") });

export const STANDINGS = ["anonymous", "managed", "account", "admin"];

/** The same, for the operations outside any repo. */
export const OUTSIDE = {
  repo_list: ["anonymous"],
  batch: ["anonymous", () => ({ items: [{ operation: "repo_list" }] })],
  whoami: ["managed"],
  watch_list: ["managed"],
  repo_create: ["managed", () => ({ name: fresh("repo") })],
  agent_create: ["account", () => ({ name: fresh("bot") })],
  agent_list: ["account"],
  token_create: ["account"],
  token_list: ["account"],
  account_create: ["admin", () => ({ username: `${fresh("person")}@example.com` })],
  account_list: ["admin"],
  account_disable: ["admin", anAccount],
  account_enable: ["admin", anAccount],
  agent_delete: ["account", anAgent],
  sign_in_link_create: ["account"],
  sign_in_link_get: [
    "anonymous",
    async ({ ada }) => ({ secret: (await ada.call("sign_in_link_create")).url.split("#")[1] }),
  ],
  invitation_create: ["admin", () => ({ username: "guest@example.com" })],
  invitation_list: ["admin"],
  invitation_revoke: ["admin", () => ({ username: "guest@example.com" })],
  login_start: ["anonymous", () => ({ machine: "laptop" })],
  login_wait: ["anonymous", async (world) => ({ token: (await aLogin(world)).token })],
  login_get: ["account", async (world) => ({ code: (await aLogin(world)).code })],
  login_answer: ["account", async (world) => ({ code: (await aLogin(world)).code, approve: true })],
  repo_restore: ["admin", aSource],
  repo_restore_preview: ["admin", aSource],
  home_check: ["admin"],
  home_repair: ["admin"],
  // Last, because it revokes each caller's token.
  token_revoke: ["managed"],
};
