import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { prepareLocalHost } from "../../cloudflare/local.ts";
import { clientOver } from "../../src/client/client.ts";
import { httpTransport } from "../../src/client/http-transport.ts";
import { openForge } from "../../src/hosts/forge.ts";
import { waitOverSocket } from "../../src/worker/socket-wait.ts";
import { linesOf, stockGit } from "../simulation/evidence.ts";
import { createRandom } from "../simulation/random.ts";
import { watchLog } from "./log.ts";

const ADMIN = "ada@example.com";
const REPO = `${ADMIN}/project`;
const REPEAT_MS = 200;
/** A request that has had no answer by then shows that something needs repair by hand. */
const PATIENCE_MS = 180_000;
const REVIEWERS = 8;
/** One task in this many is done in a shard, with stock git. */
const SHARD_EVERY = 25;
/** What a part logs when the other is down. */
const OUTAGES = ["git_service_unavailable", "worker_unavailable"];

export interface SwarmOptions {
  root: string;
  script: string;
  /** An empty folder. */
  dir: string;
  /** The git repo to push. */
  project: string;
  agents: number;
  tasks: number;
  kills: number;
  seed: number;
  onKill?(what: string, landed: number): void;
}

/** Miniflare doesn't say which process is its workerd. It is the child of this one that has that name. */
function workerdPid() {
  const children = readdirSync("/proc/self/task").flatMap((task) =>
    readFileSync(`/proc/self/task/${task}/children`, "utf8").split(" "),
  );
  const isWorkerd = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/comm`, "utf8").trim() === "workerd";
    } catch {
      return false;
    }
  };
  return Number(children.find(isWorkerd));
}

/** Restores a mirror in a new home, as a laptop would, and gives that home's head and history. */
async function restoreOnLaptop(home, mirror) {
  const forge = await openForge({ home, daemon: false });
  try {
    const caller = { actor: await forge.localActor(ADMIN) };
    const call = (operation, input) => forge.invoke(operation, input, caller);
    const { digest } = await call("repo_restore_preview", { source: mirror });
    await call("repo_restore", { source: mirror, accept: digest });
    const client = clientOver({ call });
    return {
      head: (await client.call("repo_get", { repo: REPO })).head,
      history: await historyOf(client),
      checkup: await call("home_check", { full: true }),
    };
  } finally {
    await forge.close();
  }
}

async function historyOf(client) {
  const entries = [];
  for await (const entry of client.list("history_list", { repo: REPO })) entries.push(entry);
  return entries;
}

/** Has Agents land tasks on a real project while workerd and the git service are killed, and then checks what is left. */
export async function swarm({ root, script, dir, project, agents, tasks, kills, seed, onKill }: SwarmOptions) {
  const [random, faults, folder] = [createRandom(String(seed)), [], join(dir, "cloudflare")];
  const env = { PATH: process.env.PATH, HOME: dir, ZZ_RATE_LIMIT: "0", ZZ_LOG_LEVEL: "error" };
  const host = await prepareLocalHost({
    root,
    script,
    folder,
    host: "127.0.0.1",
    port: 0,
    env,
    onOutput: (output) => watchLog(output, faults),
  });
  const done = new AbortController();
  const counts = { repeats: 0, workerdKills: 0, serviceKills: 0 };
  /** The ids of the entries and Changesets that zz has acknowledged. */
  const acknowledged = { asks: [], changesets: [] };

  async function persist(attempt) {
    for (const patience = AbortSignal.timeout(PATIENCE_MS); ; await sleep(REPEAT_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (error.status < 503 || patience.aborted || done.signal.aborted) throw error;
        counts.repeats++;
      }
    }
  }

  /** A client that repeats each call, under one key, until it is answered. */
  function clientFor(token) {
    const transport = httpTransport({ url: host.url, token, retries: 0, batch: false }, waitOverSocket);
    return clientOver({
      call(operation, input, options) {
        const idempotencyKey = randomUUID();
        return persist(() => transport.call(operation, input, { ...options, idempotencyKey }));
      },
    });
  }

  const remoteOf = (token, slug = REPO) => `${host.url.replace("//", `//git:${token}@`)}/${slug}.git`;
  const git = (cwd, ...args) => stockGit(cwd, "-c", "user.name=Agent", "-c", "user.email=agent@example.com", ...args);

  async function changeInShard(client, token, ask, { path, content }) {
    const shard = await client.call("shard_create", { repo: REPO, ask });
    const cwd = mkdtempSync(join(dir, "shard-"));
    await git(cwd, "init", "--quiet");
    await persist(() => git(cwd, "pull", "--quiet", "--depth=1", remoteOf(token, shard.slug), "main"));
    mkdirSync(join(cwd, "swarm"), { recursive: true });
    writeFileSync(join(cwd, path), content);
    await git(cwd, "add", path);
    await git(cwd, "commit", "--quiet", "--message", `Add ${path}`);
    await persist(() => git(cwd, "push", "--quiet", remoteOf(token, shard.slug), "HEAD:refs/heads/main"));
    return { shard: shard.slug, base: shard.base, head: await git(cwd, "rev-parse", "HEAD") };
  }

  async function eachAsk(client, kinds, work) {
    while (!done.signal.aborted) {
      const input = { repo: REPO, kinds, wait_seconds: 55, ttl_seconds: 600 };
      const { ask } = await client.call("ask_claim_next", input, { signal: done.signal, mayWaitLonger: true });
      if (ask) await work(ask);
    }
  }

  function work({ token }, base) {
    const client = clientFor(token);
    return eachAsk(client, ["work"], async ({ id: ask, payload }) => {
      const number = Number(/\d+/.exec(payload.description)[0]);
      const file = { path: `swarm/${number}.js`, content: `module.exports = ${number};\n` };
      const change =
        number % SHARD_EVERY === 0 ? await changeInShard(client, token, ask, file) : { base, files: [file] };
      acknowledged.changesets.push(
        (await client.call("changeset_submit", { repo: REPO, ask, message: `Add ${file.path}`, ...change })).id,
      );
    });
  }

  try {
    let [service] = await Promise.all([host.startService(), host.startWorker()]);
    const { token } = await host.operator.ensureAdmin({ username: ADMIN, fallback: ADMIN, newToken: true });
    const admin = clientFor(token);
    await admin.call("repo_create", { name: "project" });
    await stockGit(project, "push", "--quiet", remoteOf(token), "HEAD:refs/heads/main", "refs/tags/*:refs/tags/*");
    const base = (await admin.call("repo_get", { repo: REPO })).head;
    const made = await Promise.all(
      Array.from({ length: agents }, (_, at) => admin.call("agent_create", { name: `agent-${at}` })),
    );
    const landed = async () => (await admin.call("repo_status", { repo: REPO })).tasks.landed;

    async function killRepeatedly() {
      for (let kill = 1; kill <= kills; kill++) {
        // The kills are spread over the work, so that each meets some.
        while (acknowledged.changesets.length < (tasks * kill) / (kills + 1) && !done.signal.aborted) await sleep(20);
        await sleep(random.below(200));
        const what = ["workerd", "the git service", "both"][kill % 3];
        if (what !== "the git service") counts.workerdKills += Number(process.kill(workerdPid(), "SIGKILL"));
        if (what !== "workerd") {
          counts.serviceKills += Number(service.kill("SIGKILL"));
          await once(service, "exit");
          // A container that starts again has an empty disk.
          rmSync(join(folder, "git-service"), { recursive: true, force: true, maxRetries: 20 });
          service = await host.startService();
        }
        if (what !== "the git service") await host.startWorker();
        onKill?.(what, acknowledged.changesets.length);
      }
    }

    async function post() {
      for (let number = 0; number < tasks; number++)
        acknowledged.asks.push(
          (await admin.call("ask_post", { repo: REPO, kind: "work", payload: { description: `Add module ${number}` } }))
            .id,
        );
    }

    async function finish() {
      await Promise.all([post(), killRepeatedly()]);
      for (let [before, since] = [0, Date.now()]; before < tasks; await sleep(REPEAT_MS)) {
        const now = await landed();
        if (now > before) [before, since] = [now, Date.now()];
        if (Date.now() - since > PATIENCE_MS) throw new Error(`Only ${now} tasks have landed.`);
      }
      done.abort();
    }

    const review = () =>
      eachAsk(admin, ["changeset_review"], ({ id }) =>
        admin.call("ask_answer", { repo: REPO, ask: id, action: "grant" }),
      );
    const loops = [...made.map((agent) => work(agent, base)), ...Array.from({ length: REVIEWERS }, review)];
    await Promise.all([
      finish(),
      ...loops.map((loop) => loop.catch((error) => done.signal.aborted || Promise.reject(error))),
    ]);

    await admin.call("repo_export", { repo: REPO });
    const [history, mirror] = [await historyOf(admin), join(dir, "mirror.git")];
    await stockGit(dir, "clone", "--quiet", "--mirror", remoteOf(token), mirror);
    await stockGit(mirror, "fsck", "--no-dangling", "--no-progress");
    const format = "--format=%(trailers:key=Zz-Changeset,valueonly,separator=%x20)";
    const onBranch = linesOf(await stockGit(mirror, "log", format, `${base}..main`));
    const added = linesOf(await stockGit(mirror, "diff", "--name-only", base, "main"));
    const laptop = await restoreOnLaptop(join(dir, "laptop"), mirror);
    const ids = (type, idOf) => history.filter((entry) => entry.type === type).flatMap(idOf);
    const same = (one, other) => isDeepStrictEqual(one.toSorted(), other.toSorted());
    const holds = {
      "Each task was posted once": same(
        acknowledged.asks,
        ids("ASK", ({ id, kind }) => (kind === "work" ? id : [])),
      ),
      "Each task was submitted once": same(
        acknowledged.changesets,
        ids("CHANGESET", ({ changeset }) => changeset.id),
      ),
      "Each change is on the branch once": onBranch.length === tasks && same(onBranch, acknowledged.changesets),
      "Each change has one Decision": same(
        onBranch,
        ids("DECISION", ({ decision }) => decision.changeset ?? []),
      ),
      "The branch has each task's file": same(
        added,
        Array.from({ length: tasks }, (_, number) => `swarm/${number}.js`),
      ),
      "The doctor finds nothing": (await admin.call("repo_check", { repo: REPO, full: true })).findings.length === 0,
      "The laptop has the same head": laptop.head === (await stockGit(mirror, "rev-parse", "main")),
      "The laptop has the whole history": isDeepStrictEqual(laptop.history.slice(0, history.length), history),
      "The laptop's doctor finds nothing": laptop.checkup.findings.length === 0,
    };
    const problems = [
      ...Object.entries(holds).flatMap(([claim, isSo]) => (isSo ? [] : `Not so: ${claim}.`)),
      ...faults.filter((fault) => !OUTAGES.includes(fault.code)).map((fault) => fault.stack ?? fault),
    ];
    return { ...counts, entries: history.length, problems };
  } catch (error) {
    throw new Error(["The run broke.", ...faults.map((fault) => fault.message ?? fault).slice(-20)].join("\n"), {
      cause: error,
    });
  } finally {
    done.abort();
    await host.close();
  }
}
