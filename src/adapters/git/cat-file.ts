import type { ChildProcess } from "node:child_process";
import { keepNodeAlive } from "../../git/keep-alive.ts";
import { exitOf, GitError, spawnGit } from "../../git/run.ts";
import type { ObjectType } from "../../git-objects/objects.ts";

const ARGS = ["cat-file", "--batch-command"];
const NEWLINE = 0x0a;

export interface Reply {
  type: ObjectType;
  size: number;
  /** Empty in a reply to `info`. */
  bytes: Buffer;
}

export type BatchCommand = "info" | "contents";

interface Waiter {
  command: BatchCommand;
  resolve(reply: Reply | null): void;
  reject(error: unknown): void;
  next?: Waiter;
}

/** One `git cat-file` process. Commands are pipelined, and replies come back in the same order. */
export class CatFile {
  /** Settles, and never rejects, once the process is gone. */
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #idleTimer: NodeJS.Timeout;
  #open = true;
  #first: Waiter | undefined;
  #last: Waiter | undefined;
  #header = "";
  #body: { reply: Reply; filled: number } | undefined;

  constructor({ dir, idleMs }: { dir: string; idleMs: number }) {
    this.#child = spawnGit(ARGS, { cwd: dir, gitDir: "." });
    this.#child.stdout?.on("data", (chunk: Buffer) => this.#receive(chunk));
    this.#idleTimer = setTimeout(() => this.#first || this.#endInput(), idleMs).unref();
    this.ended = exitOf(this.#child, dir).then(
      ({ code, stderr }) => this.#fail(new GitError(ARGS, code, stderr)),
      (error: unknown) => this.#fail(error),
    );
  }

  /** Whether the process still accepts commands. */
  get open(): boolean {
    return this.#open;
  }

  ask(command: BatchCommand, oid: string): Promise<Reply | null> {
    return new Promise((resolve, reject) => {
      const waiter = { command, resolve, reject };
      if (this.#last) this.#last.next = waiter;
      else keepNodeAlive(this.#child, true);
      this.#first ??= waiter;
      this.#last = waiter;

      const { stdin } = this.#child;
      if (stdin && !stdin.writableCorked) {
        stdin.cork();
        process.nextTick(() => stdin.uncork());
      }
      stdin?.write(`${command} ${oid}\n`);
    });
  }

  /** Lets git answer the pending commands, and waits for it to exit. */
  close(): Promise<void> {
    this.#endInput();
    keepNodeAlive(this.#child, true);
    return this.ended;
  }

  #endInput(): void {
    this.#open = false;
    clearTimeout(this.#idleTimer);
    this.#child.stdin?.end();
  }

  #receive(chunk: Buffer): void {
    for (let at = 0; at < chunk.length; ) at = this.#body ? this.#fill(this.#body, chunk, at) : this.#begin(chunk, at);
  }

  #begin(chunk: Buffer, at: number): number {
    const end = chunk.indexOf(NEWLINE, at);
    this.#header += chunk.toString("latin1", at, end < 0 ? chunk.length : end);
    if (end < 0) return chunk.length;

    const [, type, sizeText] = this.#header.split(" ");
    this.#header = "";
    if (sizeText === undefined) this.#answer(null);
    else {
      const size = Number(sizeText);
      const wantsBytes = this.#first?.command === "contents";
      const reply = { type: type as ObjectType, size, bytes: Buffer.allocUnsafe(wantsBytes ? size : 0) };
      if (wantsBytes) this.#body = { reply, filled: 0 };
      else this.#answer(reply);
    }
    return end + 1;
  }

  #fill(body: { reply: Reply; filled: number }, chunk: Buffer, at: number): number {
    const copied = chunk.copy(body.reply.bytes, body.filled, at);
    body.filled += copied;
    // A newline follows the contents, so the reply is complete only when one more byte has arrived.
    if (at + copied === chunk.length) return chunk.length;
    this.#body = undefined;
    this.#answer(body.reply);
    return at + copied + 1;
  }

  #answer(reply: Reply | null): void {
    this.#first?.resolve(reply);
    this.#first = this.#first?.next;
    if (this.#first) return;
    this.#last = undefined;
    if (!this.#open) return;
    keepNodeAlive(this.#child, false);
    this.#idleTimer.refresh();
  }

  #fail(error: unknown): void {
    this.#endInput();
    for (; this.#first; this.#first = this.#first.next) this.#first.reject(error);
  }
}
