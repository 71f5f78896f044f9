import type { ChildProcess } from "node:child_process";
import { keepNodeAlive } from "../../git/keep-alive.ts";
import { exitOf, spawnGit } from "../../git/run.ts";

const IDLE_MS = 250;
/**
 * Any git that started before a lock was created counts as its possible holder. A process that ran for ever would
 * therefore stop a dead git's lock from being removed.
 */
const LIFETIME_MS = 3_000;
const LOCK_WAIT_MS = 500;
const COMMITTED = "commit: ok\n";

export const UPDATE_REF = [
  "-c",
  `core.filesRefLockTimeout=${LOCK_WAIT_MS}`,
  "-c",
  `core.packedRefsTimeout=${LOCK_WAIT_MS}`,
  "update-ref",
  "--no-deref",
  "-z",
  "--stdin",
];

interface Outcome {
  code: number;
  stderr: string;
}

/** One `git update-ref`, which takes one transaction after another, and exits at the first that fails. */
interface Updater {
  child: ChildProcess;
  startedAtMs: number;
  /** Settles, and never rejects, once the process is gone. */
  exit: Promise<void>;
  /** The pending transaction. It resolves to null if the transaction committed. */
  waiter?: { resolve(failure: Outcome | null): void; reject(error: unknown): void };
  idleTimer?: NodeJS.Timeout;
}

/** Runs transactions on a repo's refs. Starting git costs more than a transaction does, so a busy repo reuses it. */
export class RefUpdater {
  readonly dir: string;
  readonly #idle = new Set<Updater>();

  constructor(dir: string) {
    this.dir = dir;
  }

  /** `commands` are in the form of `git update-ref -z --stdin`. The code is 0 only if git said that it committed. */
  async transact(commands: string): Promise<Outcome> {
    const updater = this.#take();
    const failure = await new Promise<Outcome | null>((resolve, reject) => {
      updater.waiter = { resolve, reject };
      updater.child.stdin?.write(`start\0${commands}commit\0`);
    });
    if (failure) return { ...failure, code: failure.code || -1 };

    if (performance.now() - updater.startedAtMs > LIFETIME_MS) this.#retire(updater);
    else {
      keepNodeAlive(updater.child, false);
      updater.idleTimer = setTimeout(() => this.#retire(updater), IDLE_MS).unref();
      this.#idle.add(updater);
    }
    return { code: 0, stderr: "" };
  }

  async close(): Promise<void> {
    await Promise.all(
      [...this.#idle].map((updater) => {
        keepNodeAlive(updater.child, true);
        this.#retire(updater);
        return updater.exit;
      }),
    );
  }

  #take(): Updater {
    const [waiting] = this.#idle;
    if (waiting) {
      this.#idle.delete(waiting);
      clearTimeout(waiting.idleTimer);
      keepNodeAlive(waiting.child, true);
      return waiting;
    }
    const child = spawnGit(UPDATE_REF, { cwd: this.dir, gitDir: "." });
    const exit = exitOf(child, this.dir).then(
      (outcome) => updater.waiter?.resolve(outcome),
      (error: unknown) => updater.waiter?.reject(error),
    );
    const updater: Updater = { child, exit, startedAtMs: performance.now() };
    let outputTail = "";
    child.stdout?.on("data", (chunk: Buffer) => {
      outputTail = `${outputTail}${chunk}`.slice(-COMMITTED.length);
      if (outputTail === COMMITTED) updater.waiter?.resolve(null);
    });
    child.once("exit", () => this.#idle.delete(updater));
    return updater;
  }

  #retire(updater: Updater): void {
    this.#idle.delete(updater);
    clearTimeout(updater.idleTimer);
    updater.child.stdin?.end();
  }
}
