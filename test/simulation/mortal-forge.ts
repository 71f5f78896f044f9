import type { Repository } from "../../src/adapters/git/repository.ts";
import type { Database } from "../../src/adapters/sql/database.ts";
import { type ForgeOptions, openForge } from "../../src/hosts/forge.ts";

/** A transaction is named after the first of these that it runs. The name must be the same on both databases. */
const TRANSACTIONS = {
  "recording a result": /^DELETE FROM intents/,
  "recording an intent": /^INSERT INTO intents/,
  "appending entries": /^INSERT INTO entries/,
  "saving the queue": /^(INSERT INTO|UPDATE) queues/,
  "writing working state": /^/,
};

const REF_MOVES = {
  "refs/heads/main": "moving the branch",
  "refs/heads/release": "moving the release",
  "refs/heads/zz-meta": "moving zz-meta",
};
const GIT_WRITES = [
  "writing a pack",
  "writing a Changeset's pack",
  "making a Changeset's ref",
  ...Object.values(REF_MOVES),
];

export const CRASH_POINTS = [...Object.keys(TRANSACTIONS), ...GIT_WRITES].flatMap((write) => [
  `before ${write}`,
  `after ${write}`,
]);

export class Crash extends Error {}

export interface Fate {
  crashesAt(point: string): boolean;
  /** Called between durable writes, with no lock held, so that other forges can act meanwhile. */
  pause(): Promise<void>;
}

/** A real forge that can crash on either side of any durable write. From then on its database and git refuse everything. */
export async function openMortalForge(options: ForgeOptions, fate: Fate) {
  let crashed = false;
  function checkAlive() {
    if (crashed) throw new Crash();
  }
  function reach(point: string) {
    crashed ||= fate.crashesAt(point);
    checkAlive();
  }

  const database = (real: Database): Database => ({
    ...real,
    // News of another forge's commit would come at a moment that the seed does not decide. The scheduler must do without.
    async listen() {},
    async read(work) {
      checkAlive();
      return real.read(work);
    },
    async write(work, ...options) {
      checkAlive();
      await fate.pause();
      let name: string;
      const result = await real.write(
        async (sql) => {
          const statements: string[] = [];
          const noting =
            (send) =>
            (statement, ...values) => {
              statements.push(statement);
              return send(statement, ...values);
            };
          const outcome = await work({
            ...sql,
            run: noting(sql.run),
            sendAhead: sql.sendAhead && noting(sql.sendAhead),
          });
          [name] = Object.entries(TRANSACTIONS).find(([, sign]) => ["", ...statements].some((text) => sign.test(text)));
          reach(`before ${name}`);
          return outcome;
        },
        ...options,
      );
      reach(`after ${name}`);
      await fate.pause();
      return result;
    },
  });

  async function inGit<T>(name: string, write: () => Promise<T>): Promise<T> {
    reach(`before ${name}`);
    await fate.pause();
    const result = await write();
    reach(`after ${name}`);
    return result;
  }

  function repository(real: Repository): Repository {
    const writes = {
      moveRefs: (moves) => inGit(REF_MOVES[moves[0]?.ref] ?? "removing a ref", () => real.moveRefs(moves)),
      async store(batch, refs = []) {
        if (refs.length === 0) return inGit("writing a pack", () => real.store(batch));
        await inGit("writing a Changeset's pack", () => real.store(batch));
        await inGit("making a Changeset's ref", () => real.store(batch, refs));
      },
    };
    return new Proxy(real, {
      get(_, key) {
        if (typeof real[key] !== "function") return real[key];
        if (key !== "close") checkAlive();
        return writes[key] ?? real[key].bind(real);
      },
    });
  }

  let alarmMs = Infinity;
  const alarm = {
    set(atMs: number) {
      alarmMs = Math.min(alarmMs, atMs);
    },
  };
  const forge = await openForge({ ...options, intercept: { database, repository, alarm } });
  return {
    ...forge,
    isServer: options.daemon,
    hasCrashed: () => crashed,
    /** Does what a timer would, if the forge has asked to be woken by now. */
    async ringAlarm(nowMs: number) {
      if (alarmMs > nowMs) return;
      alarmMs = Infinity;
      await forge.runDue(nowMs);
    },
  };
}
