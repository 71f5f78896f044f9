import { type Refusal, unavailable } from "../../protocol/refusal.ts";
import type { Outgoing } from "./exchange.ts";

/** A response or a socket. */
interface Connection {
  readonly destroyed: boolean;
  on(event: "close", listener: () => void): unknown;
}

/**
 * Tracks the requests in progress, so that each is aborted when its client disconnects, and so that a shutdown can
 * abort or wait for them all.
 */
export interface InFlight {
  /** Runs `work` with a signal that aborts if the connection drops. `atShutdown` says what a shutdown does to it. */
  run<T>(connection: Connection, atShutdown: "abort" | "finish", work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /**
   * Like `run` with "abort", for work that stops using its signal when it ends. Making a signal is slow, so a request
   * takes over the one that the last request on its socket did not need.
   */
  runOnSocket<T>(response: Outgoing, work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /** Refuses new work, aborts the work marked `abort`, and resolves once nothing is running. */
  stop(): Promise<void>;
}

function shuttingDown(): Refusal {
  return unavailable("shutting_down", "The server is shutting down.", "Try again once `zz serve` is back.");
}

function disconnected(): Refusal {
  return unavailable("disconnected", "The connection closed before the reply was sent.", "Send the request again.");
}

export function createInFlight(): InFlight {
  const running = new Map<AbortController, "abort" | "finish">();
  let stopping = false;
  let whenIdle = (): void => {};
  const spares = new WeakMap<object, AbortController>();

  async function run<T>(
    connection: Connection,
    atShutdown: "abort" | "finish",
    work: (signal: AbortSignal) => Promise<T>,
    socket?: object,
  ): Promise<T> {
    if (stopping) throw shuttingDown();
    if (connection.destroyed) throw disconnected();
    const spare = socket && spares.get(socket);
    const controller = spare && !running.has(spare) && !spare.signal.aborted ? spare : new AbortController();
    if (socket && controller !== spare) spares.set(socket, controller);
    let isRunning = true;
    running.set(controller, atShutdown);
    connection.on("close", () => isRunning && controller.abort(disconnected()));
    try {
      return await work(controller.signal);
    } catch (error) {
      // Aborted work can fail with any error. Report the abort instead, so that it is not logged as a fault.
      controller.signal.throwIfAborted();
      throw connection.destroyed ? disconnected() : error;
    } finally {
      isRunning = false;
      running.delete(controller);
      if (running.size === 0) whenIdle();
    }
  }

  return {
    run,
    runOnSocket: (response, work) => run(response, "abort", work, response.req.socket),
    stop: () =>
      new Promise((resolve) => {
        stopping = true;
        whenIdle = resolve;
        for (const [controller, atShutdown] of running) if (atShutdown === "abort") controller.abort(shuttingDown());
        if (running.size === 0) resolve();
      }),
  };
}
