import { inspect } from "node:util";
import { expect, onTestFinished } from "vitest";
import { createClient } from "../../src/client/client.ts";
import { DEFAULT_LIMITS } from "../../src/protocol/limits.ts";
import { operations } from "../../src/protocol/operations/registry.ts";
import { Refusal } from "../../src/protocol/refusal.ts";
import { lookThroughCache } from "./bucket.ts";
import { ADA, createSandbox } from "./cli.ts";
import { startOnCloudflare } from "./cloudflare.ts";
import { databaseOfProject, inBucket, newStorage, onCloudflare } from "./database.ts";
import { seedRepo } from "./seed.ts";
import { startForge } from "./server.ts";

export const REPO = `${ADA}/hello`;

/** Asserts that zz says no, with this status and code, and gives the refusal. */
export async function refused(attempt, status, code) {
  const outcome = await attempt.then(
    (result) => ({ succeeded: result }),
    (error) => error,
  );
  expect(outcome).toBeInstanceOf(Refusal);
  expect({ status: outcome.status, code: outcome.code }, outcome.message).toEqual({ status, code });
  expect(outcome.hint).not.toBe("");
  return outcome;
}

/** Waits until `read` gives something that the matcher accepts. */
export const eventually = (read) => expect.poll(read, { timeout: 30_000, interval: 20 });

/** Numbered lines, some of them replaced: `lines(30, { 2: "two" })`. */
export const lines = (count, changes = {}) =>
  Array.from({ length: count }, (_, index) => `${changes[index + 1] ?? `line ${index + 1}`}\n`).join("");

/** `{path: text}`, with null to delete and an object for anything else, as `changeset_submit` takes it. */
function editsOf(files) {
  return Object.entries(files).map(([path, value]) => {
    if (value === null) return { path, delete: true };
    if (Buffer.isBuffer(value)) return { path, content: value.toString("base64"), encoding: "base64" };
    return typeof value === "string" ? { path, content: value } : { path, ...value };
  });
}

/**
 * A real forge and server in this process, with the admin `ada` and her repo `REPO`, seeded with `files` by a push from
 * the checkout `seed`. All of it ends with the test, which fails if the server met a fault of its own.
 */
export async function createWorld({ files = { "README.md": "# Hello\n" }, policy, repo, limits, server, checks } = {}) {
  const database = await databaseOfProject();
  const storage = inBucket ? newStorage() : undefined;
  const sandbox = createSandbox();
  const faults = [];
  const follow = storage && lookThroughCache(sandbox, database);
  let skewMs = 0;
  let clones = 0;
  /** On Cloudflare, the one host that is up, and the move of its clock that every call waits for. */
  let [worker, skewing] = [undefined, Promise.resolve()];

  /** Starts one more forge and server on this world's data. `options` go to the forge, and `serving` to the server. */
  async function start(options = {}, serving = {}) {
    if (onCloudflare) {
      // There is only one host. Other settings take a new deployment, at the same address.
      if (Object.keys({ ...options, ...serving }).length > 0) await worker?.stop();
      if (worker?.isStopped() === false) return worker;
      const port = worker && Number(new URL(worker.url).port);
      worker = await startOnCloudflare(sandbox, faults, { limits, ...server, ...options, ...serving, skewMs, port });
      if (port) await worker.beforeUseOf(`${sandbox.home}/repos`);
      return worker;
    }
    const usual = {
      database,
      storage,
      checks,
      limits: { ...DEFAULT_LIMITS, ...limits },
      clock: () => Date.now() + skewMs,
    };
    return startForge(sandbox, faults, { ...usual, ...options }, { ...server, ...serving }).then(follow);
  }

  onTestFinished(() => expect(faults, inspect(faults)).toEqual([]));
  const first = await start();
  if (onCloudflare) {
    const { git } = sandbox;
    sandbox.git = (...args) => worker.beforeUseOf(args).then(() => git(...args));
  }

  /** Someone who calls the server. `call` fills in the repo, and checks each result against its schema. */
  function member({ username, token }, url = first.url) {
    const client = createClient({ url, token, retries: 0 });
    async function call(name, input = {}, options = {}) {
      const inRepo = "repo" in operations[name].input.shape;
      await skewing;
      await worker?.beforeUseOf(input);
      const result = await client.call(name, inRepo ? { repo: REPO, ...input } : input, options);
      operations[name].output.parse(result);
      return result;
    }
    const answer = (ask, action, payload) => call("ask_answer", { ask, action, payload });
    const gitUrl = (slug = REPO) => `${url.replace("//", token ? `//git:${token}@` : "//")}/${slug}.git`;
    return {
      username,
      token,
      client,
      call,
      answer,
      gitUrl,
      post: async (description, more) =>
        (await call("ask_post", { kind: "work", payload: { description }, ...more })).id,
      claim: (ask, more) => call("ask_claim", { ask, ...more }),
      /** Posts a task, claims it and makes its shard, in the repo or in another shard. */
      async shard(parent = REPO) {
        const { id: ask } = await call("ask_post", { kind: "work", payload: { description: "Work in a shard" } });
        await call("ask_claim", { ask });
        return call("shard_create", { repo: parent, ask });
      },
      ask: (ask) => call("ask_get", { ask }),
      task: (task) => call("task_get", { task }),
      changeset: ({ id }) => call("changeset_get", { changeset: id }),
      history: async () => {
        const entries = [];
        for await (const entry of client.list("history_list", { repo: REPO })) entries.push(entry);
        return entries;
      },
      submit: async (changes, more) =>
        call("changeset_submit", { base: await head(), message: "A change", files: editsOf(changes), ...more }),
      approve: (changeset) => answer(changeset.review_ask, "grant"),
      deny: (changeset, payload) => answer(changeset.review_ask, "deny", { reason: "Not like this", ...payload }),
      /** Clones with stock git, and gives the checkout's path. */
      async clone(slug = REPO, flags = []) {
        const folder = sandbox.path(`clone-${++clones}`);
        await sandbox.git(["clone", "--quiet", ...flags, gitUrl(slug), folder]);
        return folder;
      },
      /** Pushes with stock git, and gives the exit code and output. */
      push: (cwd, refspec, slug = REPO) => sandbox.run("git", ["push", gitUrl(slug), refspec], { cwd }),
    };
  }

  const ada = member(await first.forge.ensureAdmin({ username: ADA, fallback: ADA, newToken: true }));
  const head = async () => (await ada.call("repo_get")).head;
  const drain = () => ada.call("queue_drain");

  async function admit(credentials, role) {
    if (role) await ada.call("role_grant", { principal: credentials.username, role });
    return member(credentials);
  }

  const { slug, default_branch } = await ada.call("repo_create", { name: "hello", ...repo });
  const remote = { url: `${first.url}/${slug}.git`, token: ada.token, branch: default_branch };
  const seed = files && (await seedRepo(sandbox, files, remote));
  if (policy) await ada.call("policy_set", { policy });
  await worker?.beforeUseOf(`${sandbox.home}/repos`);

  return {
    ...first,
    sandbox,
    database,
    storage,
    follow,
    faults,
    seed,
    ada,
    anonymous: member({}),
    member,
    start,
    head,
    drain,
    /** The account `<name>@example.com`, with a Role in the repo if one is given. */
    account: async (name, role) => admit(await ada.call("account_create", { username: `${name}@example.com` }), role),
    agent: async (owner, name, role) => admit(await owner.call("agent_create", { name }), role),
    /** Moves the forge's clock forward. */
    advance(seconds) {
      skewMs += seconds * 1000;
      if (worker?.isStopped() === false) skewing = skewing.then(() => worker.setSkew(skewMs));
    },
    /** Approves each Changeset as the owner, and waits for the queue. */
    async land(...changesets) {
      for (const changeset of changesets) await ada.approve(changeset);
      return drain();
    },
    /** A fresh clone, as a function that runs stock git in it. */
    async inspect(flags) {
      const cwd = await ada.clone(REPO, flags);
      return Object.assign((...args) => sandbox.git(args, { cwd }), { cwd });
    },
    /** A file at the head. */
    read: async (path) => (await ada.call("file_read", { path })).content,
  };
}
