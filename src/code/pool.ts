import { once } from "node:events";
import { existsSync } from "node:fs";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import type { JobInput, JobName, JobOutput, JobReply, JobRequest } from "./jobs.ts";

const JOB_TIMEOUT_MS = 20_000;
/** WebAssembly's memory never shrinks, so an idle thread is terminated to free it. */
const IDLE_MS = 60_000;
const MAX_HEAP_MB = 512;
export const MAX_THREADS = 2;
/** The worker's bundle, relative to dist/ and to this source file. */
const WORKER_PATHS = ["./code-worker.mjs", "../../dist/code-worker.mjs"];

/** A job threw, or ran out of time or memory. A broken installation throws an ordinary error instead. */
export class JobFailure extends Error {
  override readonly name = "JobFailure";
}

export interface ParserPool {
  run<Name extends JobName>(name: Name, input: JobInput<Name>): Promise<JobOutput<Name>>;
}

function startThread(): Worker {
  const file = WORKER_PATHS.map((path) => new URL(path, import.meta.url)).find((url) => existsSync(url));
  if (!file) throw new Error("dist/code-worker.mjs is missing. Build or install zz again.");
  return new Worker(file, { execArgv: [], resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB } });
}

async function sendJob(thread: Worker, request: JobRequest, timeoutMs: number): Promise<unknown> {
  const signal = AbortSignal.timeout(timeoutMs);
  thread.postMessage(request);
  const [reply] = (await once(thread, "message", { signal }).catch((error: NodeJS.ErrnoException) => {
    if (signal.aborted) throw new JobFailure(`${request.name} took more than ${timeoutMs} ms.`);
    throw error.code === "ERR_WORKER_OUT_OF_MEMORY" ? new JobFailure(`${request.name} ran out of memory.`) : error;
  })) as [JobReply];
  if ("failure" in reply) throw new JobFailure(`${request.name} failed: ${reply.failure}`);
  return reply.output;
}

/** Runs jobs in order of arrival, on threads that start when needed and keep Node alive only while they work. */
export function createParserPool({ maxThreads = MAX_THREADS, timeoutMs = JOB_TIMEOUT_MS } = {}): ParserPool {
  const idle = new Map<Worker, NodeJS.Timeout>();
  const limit = pLimit(maxThreads);

  function markBusy(thread: Worker): Worker {
    clearTimeout(idle.get(thread));
    idle.delete(thread);
    thread.ref();
    return thread;
  }

  function markIdle(thread: Worker): void {
    thread.unref();
    idle.set(thread, setTimeout(() => markBusy(thread).terminate(), IDLE_MS).unref());
  }

  async function runOnThread(request: JobRequest): Promise<unknown> {
    const [idleThread] = idle.keys();
    const thread = idleThread ? markBusy(idleThread) : startThread();
    try {
      const output = await sendJob(thread, request, timeoutMs);
      markIdle(thread);
      return output;
    } catch (error) {
      // The thread may still be running, or its parser may be corrupt, so discard it and ignore any further errors.
      await thread.on("error", () => {}).terminate();
      throw error;
    }
  }

  return {
    async run<Name extends JobName>(name: Name, input: JobInput<Name>): Promise<JobOutput<Name>> {
      return (await limit(() => runOnThread({ name, input }))) as JobOutput<Name>;
    },
  };
}

export const parserPool: ParserPool = createParserPool();
