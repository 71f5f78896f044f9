import { expect, onTestFinished, test, vi } from "vitest";
import { SqlStorage } from "../../src/adapters/sql/storage.ts";
import { connect } from "../../src/cli/connection.ts";
import { openLocal } from "../../src/hosts/local/local.ts";
import { AGENT_MARK } from "../../src/protocol/agent-mark.ts";
import { ADA } from "../support/cli.ts";
import { onPostgres } from "../support/database.ts";
import { createWorld, REPO, refused } from "../support/world.ts";

const work = (description) => ({ repo: REPO, kind: "work", payload: { description } });
const post = (description, more) => ({ operation: "ask_post", input: work(description), ...more });
const whoami = (more) => ({ operation: "whoami", ...more });
const run = async ({ client }, items, options) => (await client.call("batch", { items }, options)).items;
const codes = (outcomes) => outcomes.map(({ status, error }) => (error ? `${status} ${error.code}` : status));

test("each item has its own caller and its own outcome", async () => {
  const { ada, anonymous, account, member } = await createWorld({ files: null, limits: { body_nesting: 4 } });
  const outcomes = await run(ada, [
    post("One", { as: "bot" }),
    whoami(),
    whoami({ as: "no good" }),
    { operation: "account_list", as: "bot" },
    { operation: "ask_pots" },
    { operation: "ask_post", input: [] },
    { operation: "batch", input: { items: [] } },
    { operation: "ask_claim_next", input: { repo: REPO, wait_seconds: 5 } },
    { operation: "queue_drain", input: { repo: REPO } },
    { operation: "queue_drain", input: { repo: REPO, wait_seconds: 0 } },
    { operation: "ask_post", input: { ...work(""), payload: { description: "At the limit", a: { b: {} } } } },
  ]);
  expect(codes(outcomes)).toEqual([
    200,
    200,
    "400 invalid_input",
    "403 admin_required",
    "404 unknown_operation",
    "400 invalid_input",
    "400 nested_batch",
    "400 wait_in_batch",
    "400 wait_in_batch",
    200,
    200,
  ]);
  expect([outcomes[0].result.from, outcomes[1].result.username]).toEqual([`${ADA}[bot]`, ADA]);

  const items = [{ operation: "repo_list" }, post("Two"), { operation: "repo_list", as: "bot" }];
  expect(codes(await run(anonymous, items))).toEqual([200, "401 sign_in_required", "401 sign_in_required"]);
  expect(codes(await run(await account("eve", "viewer"), items))).toEqual([200, "403 role_required", 200]);
  const limited = member(await ada.call("token_create", { max_role: "viewer" }));
  expect(codes(await run(limited, [post("Three", { as: "bot" }), { operation: "token_create" }]))).toEqual([
    "403 role_required",
    "403 token_limited",
  ]);
  await refused(run(ada, Array(101).fill(whoami())), 400, "over_limit");
});

test("an item is repeated safely under its own key, in a batch or alone, or else under the batch's", async () => {
  const { ada } = await createWorld({ files: null });
  const items = [post("Same", { idempotency_key: "own" }), post("Same"), post("Same"), { operation: "token_create" }];
  const first = await run(ada, items, { idempotencyKey: "whole" });
  expect(await run(ada, items, { idempotencyKey: "whole" })).toEqual(first);
  expect(await ada.call("ask_post", work("Same"), { idempotencyKey: "own" })).toEqual(first[0].result);
  expect((await ada.call("ask_list")).items).toHaveLength(3);
});

test.skipIf(onPostgres)("the writes of a batch share one commit, whoever they act as", async () => {
  const { ada } = await createWorld({ files: null });
  const items = Array.from({ length: 30 }, (_, at) => post(`Task ${at}`, at % 3 ? { as: `bot-${at % 3}` } : {}));
  await run(ada, items);
  const commits = vi.spyOn(SqlStorage.prototype, "write");
  expect(codes(await run(ada, items, { idempotencyKey: "again" }))).toEqual(items.map(() => 200));
  expect(commits).toHaveBeenCalledTimes(1);
});

test("a full reply leaves out reads and never writes, and the client then asks for them alone", async () => {
  const { ada } = await createWorld({ files: null, limits: { batch_reply_bytes: 5_000 } });
  const long = "x".repeat(3_000);
  const posted = await run(ada, [post(long), post(long), post(long)]);
  expect(codes(posted)).toEqual([200, 200, 200]);
  const inputs = posted.map(({ result }) => ({ repo: REPO, ask: result.id }));
  const reads = inputs.map((input) => ({ operation: "ask_get", input }));
  expect(codes(await run(ada, reads)).sort()).toEqual([200, "413 batch_reply_full", "413 batch_reply_full"]);
  const asks = await Promise.all(inputs.map((input) => ada.call("ask_get", input)));
  expect(asks.map(({ id }) => id)).toEqual(inputs.map(({ ask }) => ask));
});

test("each item counts against the rate limit, and is in the log and the metrics", async () => {
  const lines = [];
  const log = { error: (line) => lines.push(line), info: (line) => lines.push(line) };
  const { url, account } = await createWorld({ files: null, server: { rateLimit: 1, log } });
  const bob = await account("bob", "contributor");
  const outcomes = await run(bob, [post("One", { as: "bot" }), { operation: "made up" }, ...Array(48).fill(whoami())]);
  expect(outcomes.findIndex(({ status }) => status === 429)).toBeOneOf([10, 11]);
  expect(outcomes[49]).toMatchObject({ status: 429, error: { code: "rate_limited" }, retry_after_seconds: 1 });
  expect(lines).toContainEqual(
    expect.objectContaining({ operation: "ask_post", agent: "bob@example.com[bot]", repo: REPO, status: 200 }),
  );
  const metrics = await (await fetch(`${url}/metrics`)).text();
  expect(metrics).toContain('zz_requests_total{operation="ask_post",status="200"} 1');
  expect(metrics).toContain('zz_requests_total{operation="other",status="404"} 1');
  expect(metrics + JSON.stringify(lines)).not.toContain("made up");
});

test("a cookie signs a batch in only from zz's own pages", async () => {
  const { url, ada } = await createWorld({ files: null });
  const from = (origin) =>
    fetch(`${url}/api/v1/batch`, {
      method: "POST",
      headers: { cookie: `zz_session=${ada.token}`, origin },
      body: JSON.stringify({ items: [post(origin)] }),
    });
  expect([(await from("https://other.example.com")).status, (await from(url)).status]).toEqual([403, 200]);
  expect((await ada.call("ask_list")).items).toMatchObject([{ payload: { description: url } }]);
});

test.skipIf(onPostgres)(
  "inside an agent's run only a batch's reads are done, locally or with a saved login",
  async () => {
    const { sandbox, url, ada } = await createWorld({ files: null });
    const { home } = sandbox;
    const items = [post("One", { as: "bot" }), whoami({ as: "bot" })];
    async function local() {
      const connection = await openLocal({ home, email: ADA, launcher: [] });
      onTestFinished(connection.close);
      return connection;
    }
    expect(codes(await run(await local(), items))).toEqual([200, 200]);
    vi.stubEnv(AGENT_MARK, home);
    const remote = await connect({ home, target: { mode: "server", url, token: ada.token, saved: true } });
    for (const connection of [await local(), remote])
      expect(await run(connection, items)).toMatchObject([
        { status: 403, error: { code: "inside_agent_run" } },
        { status: 200, result: { username: `${ADA}[bot]` } },
      ]);
    expect((await ada.call("ask_list")).items).toHaveLength(1);
  },
);
