import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Repository } from "../../src/adapters/git/repository.ts";
import { operations } from "../../src/protocol/operations/registry.ts";
import { problemsIn } from "./checker.ts";
import { gatherEvidence, linesOf, stockGit } from "./evidence.ts";
import { createLedger, inRepo, isAnswer } from "./ledger.ts";
import { Crash, openMortalForge } from "./mortal-forge.ts";
import { createRandom } from "./random.ts";
import { createStorage } from "./storage.ts";
import { OWNER, playOne, REPO, REVIEWERS, type Stage, setUpRepo, WORKERS, windDown } from "./verbs.ts";

const FORGES = 3;
const START_MS = Date.UTC(2030, 0, 1);
const MAIN = "refs/heads/main";
const CHANCE = {
  firstCrashAtPoint: 0.4,
  laterCrash: 0.03,
  interruption: 0.08,
  lostReply: 0.1,
  slowRepeat: 0.3,
  alarm: 0.5,
};

export interface SimulationOptions {
  seed: number;
  steps: number;
  /** A PostgreSQL server's URL. */
  database?: string;
}

/**
 * Plays random verbs against a server and two local forges on one home. Only one forge runs at a time: a race is one of them stopping
 * between two writes while another acts. So the seed decides everything.
 */
export async function simulate({ seed, steps, database }: SimulationOptions) {
  const random = createRandom(seed);
  const storage = await createStorage(database);
  const dir = join(storage.home, "repos", REPO);
  const pusher = new Repository(dir);
  const ledger = createLedger();
  const crashes: Record<string, number> = {};
  const faults: string[] = [];
  const idle = [];
  const actors = new Map();
  let nowMs = START_MS;
  let stormy = false;

  async function open(daemon: boolean) {
    let opened = false;
    const forge = await openMortalForge(
      {
        ...storage.options,
        daemon,
        clock: () => nowMs,
        newId: (prefix) => `${prefix}-${random.hex(10)}`,
        onError: (error) => error instanceof Crash || faults.push(`A forge failed: ${(error as Error).stack}`),
      },
      {
        crashesAt(point) {
          if (!stormy || !opened || !random.chance(crashes[point] ? CHANCE.laterCrash : CHANCE.firstCrashAtPoint))
            return false;
          crashes[point] = (crashes[point] ?? 0) + 1;
          return true;
        },
        async pause() {
          if (stormy && opened && idle.length > 0 && random.chance(CHANCE.interruption)) await step();
        },
      },
    );
    opened = true;
    return forge;
  }

  /** Has a forge that is not idle do something, and then makes it idle again. One that crashes is replaced. */
  async function using(forge, request) {
    const [outcome] = await Promise.allSettled([request(forge)]);
    if (!forge.hasCrashed()) {
      idle.push(forge);
      return outcome;
    }
    await forge.close();
    idle.push(await open(forge.isServer));
    return undefined;
  }

  /** A server's timer goes off late, or between two writes of another forge. */
  async function ringAlarm() {
    const at = idle.findIndex(({ isServer }) => isServer);
    const outcome = at < 0 ? undefined : await using(idle.splice(at, 1)[0], (server) => server.ringAlarm(nowMs));
    if (outcome?.status === "rejected") throw outcome.reason;
  }

  /** Sends a request to one forge after another, until one lives to answer it. */
  async function send(request) {
    for (;;) {
      const [forge] = idle.splice(random.below(idle.length), 1);
      const outcome = await using(forge, request);
      if (!outcome) {
        if (random.chance(CHANCE.slowRepeat)) await step();
        continue;
      }
      if (outcome.status === "rejected") throw outcome.reason;
      return outcome.value;
    }
  }

  async function sendAndRepeat(agent: string, operation: string, input: object) {
    const caller = { actor: actors.get(agent), idempotencyKey: random.hex(16) };
    const attempt = () => send((forge) => forge.invoke(operation, inRepo(operation, input), caller));
    const first = await attempt();
    if (!stormy || !operations[operation].writes || !random.chance(CHANCE.lostReply)) return first;
    const again = await attempt().catch((error) => (isAnswer(error) ? error.code : Promise.reject(error)));
    const [one, other] = [first, again].map((result) => JSON.parse(JSON.stringify(result)));
    if (!isDeepStrictEqual(one, other))
      faults.push(`A repeat of ${operation} gave ${JSON.stringify(other)}, after ${JSON.stringify(one)}.`);
    return first;
  }

  const stage: Stage = {
    random,
    call: (agent, operation, input, leaves) =>
      ledger.record(agent, operation, sendAndRepeat(agent, operation, input), leaves),
    async signIn({ username, token }) {
      actors.set(username, await send((forge) => forge.authenticate(token)));
    },
    async push(path, agent = OWNER, branch = "main") {
      const ref = `refs/heads/${branch}`;
      const from = await pusher.readRef(ref);
      const parent = from ?? (await pusher.readRef(MAIN));
      const batch = pusher.batch();
      const edit = { path, mode: "100644", oid: batch.blob(Buffer.from(path)) };
      const tree = await batch.editTree(parent && (await batch.treeOf(parent)), [edit]);
      const author = { name: "Ada", email: OWNER };
      const signed = { author, committer: author, time: new Date(nowMs) };
      const to = batch.commit({ tree, parents: parent ? [parent] : [], message: `Add ${path}\n`, ...signed });
      await pusher.store(batch);
      const refused = await send(async (forge) => {
        const { decide } = await forge.openGit({ slug: REPO, actor: actors.get(agent), push: true });
        // Git sends nothing when the branch already has the commit.
        if ((await pusher.readRef(ref)) === to) return new Map();
        return decide([{ ref, from, to }], { atomic: false });
      }).catch((error) => (agent !== OWNER && isAnswer(error) ? undefined : Promise.reject(error)));
      if (refused?.size === 0) ledger.pushed(to);
    },
    async pass(seconds) {
      nowMs += seconds * 1000;
    },
    pathsAhead: async (commit, branch) => linesOf(await stockGit(dir, "diff", "--name-only", `${branch}...${commit}`)),
  };

  async function step() {
    nowMs += 1000;
    // An error must not travel up through the forge that this step interrupted.
    const play = async () => {
      if (random.chance(CHANCE.alarm)) await ringAlarm();
      await playOne(stage);
    };
    await play().catch((error) => faults.push(`A request failed: ${error.code ?? ""} ${error.stack}`));
  }

  try {
    while (idle.length < FORGES) idle.push(await open(idle.length === 0));
    for (const agent of [...REVIEWERS, ...WORKERS]) {
      const [, account, name] = /^([^[]+)\[?([^\]]*)/.exec(agent);
      const actor = await idle[0].localActor(account);
      actors.set(agent, name ? await idle[0].actAs(actor, name) : actor);
    }
    await setUpRepo(stage);
    stormy = true;
    for (let played = 0; played < steps && faults.length === 0; played++) await step();
    stormy = false;
    await windDown(stage);
    await Promise.all([pusher, ...idle.splice(0)].map((open) => open.close()));
    const evidence = await storage.inspect((opened) => gatherEvidence(storage.home, opened, ledger.receipts));
    return { evidence, crashes, succeeded: ledger.succeeded, problems: [...faults, ...problemsIn(evidence)] };
  } catch (error) {
    throw new Error(`The simulation broke. ${replayHint({ seed, steps })}`, { cause: error });
  } finally {
    await Promise.all([pusher, ...idle].map((open) => open.close()));
    await storage.remove();
  }
}

export function replayHint({ seed, steps }: SimulationOptions): string {
  return `Replay it with: npm run simulate -- --seed ${seed} --steps ${steps}`;
}
