import type { ChildProcess } from "node:child_process";
import { type Duplex, PassThrough, type Readable } from "node:stream";
import type { Decide } from "../../engine/ports/git.ts";
import { exitOf, spawnGit } from "../../git/run.ts";
import { FLUSH, pktLine } from "./pkt-line.ts";
import { answerProcReceive } from "./proc-receive.ts";

/**
 * The first command of a proc-receive hook. Under `serveGit`, it connects the hook's input and output to file
 * descriptor 3. One `cat` exits when git closes its end, and the other when zz does. The shell waits for both, so
 * neither is orphaned. It also closes its own output, or git would wait for ever if zz died.
 */
export const RELAY_HOOK_LINE = 'if [ -n "$ZZ_RELAY" ]; then cat <&3 & exec >&3; cat; wait; exit; fi';

const MAX_ERROR_CHARACTERS = 500;

export type GitService = "upload-pack" | "receive-pack";

export interface ServeGitOptions {
  dir: string;
  service: GitService;
  /** True for `GET info/refs`, and false for the POST that follows. */
  advertise: boolean;
  /** The `Git-Protocol` header. */
  protocol?: string;
  /** The request's body, already decompressed. */
  body?: Readable;
  maxPushBytes: number;
  decide?: Decide;
  /** More variables for the repo's hooks. */
  env?: Record<string, string>;
  signal?: AbortSignal;
}

/** SIGTERM lets git remove its locks and a half-received pack. */
function endProcessGroup(child: ChildProcess): void {
  try {
    if (child.pid !== undefined) process.kill(-child.pid, "SIGTERM");
  } catch (error) {
    if (!["ESRCH", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}

function relayHook(child: ChildProcess, decide: Decide): void {
  const socket = child.stdio?.[3] as Duplex | undefined;
  if (!socket) return;
  // If this connection fails, git sees the hook exit and reports that to the pusher.
  socket.on("error", () => {});
  answerProcReceive(socket, socket, decide).then(
    () => socket.end().resume(),
    () => socket.destroy(),
  );
  child.once("exit", () => socket.destroy());
}

/**
 * Handles one request of git's smart HTTP protocol, and returns the response's body. Destroying the body, or aborting
 * the signal, stops git.
 */
export function serveGit(options: ServeGitOptions): Readable {
  const { dir, service, advertise, body, maxPushBytes, signal } = options;
  const response = new PassThrough();
  if (signal?.aborted) return response.destroy();

  const protocol = /^[\w=:.-]{1,200}$/.test(options.protocol ?? "") ? (options.protocol ?? "") : "";
  const decide = service === "receive-pack" && !advertise ? options.decide : undefined;
  const mode = ["--stateless-rpc", ...(advertise ? ["--advertise-refs"] : [])];
  const child = spawnGit(["-c", `receive.maxInputSize=${maxPushBytes}`, service, ...mode, "."], {
    cwd: dir,
    env: { ...options.env, GIT_PROTOCOL: protocol, ...(decide && { ZZ_RELAY: "1" }) },
    stdio: decide ? ["pipe", "pipe", "pipe", "pipe"] : "pipe",
    detached: true,
  });
  const exit = exitOf(child, dir);
  if (decide) relayHook(child, decide);

  const abandon = (): void => void response.destroy();
  const endGit = (): void => {
    endProcessGroup(child);
    for (const stream of child.stdio ?? []) stream?.destroy();
  };
  signal?.addEventListener("abort", abandon);
  response.once("close", endGit).once("close", () => signal?.removeEventListener("abort", abandon));

  const speaksVersion2 = service === "upload-pack" && protocol.split(":").includes("version=2");
  if (advertise && !speaksVersion2) response.write(`${pktLine(`# service=git-${service}\n`)}${FLUSH}`);
  let hasOutput = false;
  child.stdout?.once("data", () => (hasOutput = true)).pipe(response, { end: false });

  if (body && child.stdin) {
    body.on("error", abandon).once("close", () => child.stdin?.end());
    body.pipe(child.stdin);
    // Keep reading the body: a client reads the error only after it has sent its whole push.
    child.stdin.once("close", () => body.unpipe().resume());
  } else child.stdin?.end();

  const finish = (failure: string | undefined): void => {
    response.off("close", endGit);
    if (response.destroyed) return;
    if (failure !== undefined && !hasOutput)
      response.write(pktLine(`ERR ${failure.trim().slice(0, MAX_ERROR_CHARACTERS)}`));
    response.end();
  };
  exit.then(
    ({ code, stderr }) => finish(code === 0 ? undefined : stderr),
    () => finish(`git ${service} could not start.`),
  );
  return response;
}
