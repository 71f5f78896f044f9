import { databaseForLocalUse } from "../../adapters/home/database.ts";
import { type Client, clientOver } from "../../client/client.ts";
import type { CallOptions, Transport } from "../../client/transport.ts";
import type { MachineSource } from "../../folders/machine.ts";
import { agentWriteRefusal } from "../../protocol/agent-mark.ts";
import { limitsFrom } from "../../protocol/limits.ts";
import { needsServer } from "../../protocol/rules/needs-server.ts";
import { batchResultOf, isWrite, runBatch } from "../batch.ts";
import { type Actor, openForge } from "../forge.ts";
import { isInsideAgentRun } from "./agent-run.ts";

export interface LocalOptions {
  home: string;
  /** Who is acting: git's user.email. */
  email: string;
  /** The command that runs zz. */
  launcher: string[];
  /** Whether this process stays up. If so, it runs the checks of the repos that it uses in the background. */
  resident?: boolean;
  /** How this process runs checks. */
  machine?: MachineSource;
  parallelChecks?: number;
  /** Called when follow-up work of a successful command fails, such as landing a change that it approved. */
  onError?: (error: unknown) => void;
}

export interface LocalConnection {
  client: Client;
  /** Runs the checks of the changes that this process made ready to land, unless another process is running them. */
  finish(): Promise<void>;
  close(): Promise<void>;
}

/** Copies a value through JSON, so that local mode accepts and returns exactly what a server would. */
function asJson(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? {}));
}

/** Opens a client that calls an engine in this process. */
export async function openLocal({ email, resident, ...options }: LocalOptions): Promise<LocalConnection> {
  const readOnly = isInsideAgentRun(options.home);
  const checks = readOnly ? "never" : resident ? "always" : "when_asked";
  const database = databaseForLocalUse(options.home);
  const forge = await openForge({ ...options, database, checks, daemon: false, limits: limitsFrom(process.env) });
  if (forge.bucket && resident) {
    await forge.close();
    throw needsServer();
  }

  // A repo's path would lead into this process's cache, which ends with it.
  const baseUrl = forge.bucket && (await forge.sessions.servedUrl());

  function admit({ operation }: { operation: string }): void {
    if (readOnly && isWrite(operation)) throw agentWriteRefusal();
    // A push would follow, and could reach only the cache.
    if (forge.bucket && ["repo_create", "shard_create"].includes(operation)) throw needsServer();
  }

  async function batch(given: unknown, caller: Actor, { signal, idempotencyKey }: CallOptions): Promise<unknown> {
    const outcomes = await runBatch(given, {
      limits: forge.limits,
      idempotencyKey,
      admit,
      identify: async (name) => (name === undefined ? caller : forge.actAs(caller, name)),
      run: (operation, input, actor, key) =>
        forge.invoke(operation, input, { actor, signal, baseUrl, idempotencyKey: key }),
    });
    return batchResultOf(outcomes);
  }

  function transportFor(identify: () => Promise<Actor>): Transport {
    let known: Actor | undefined;
    const actor = async (): Promise<Actor> => {
      known ??= await identify();
      return known;
    };
    return {
      async call(operation, input, { signal, idempotencyKey }) {
        signal?.throwIfAborted();
        if (operation === "batch") return batch(asJson(input), await actor(), { signal, idempotencyKey });
        admit({ operation });
        return asJson(
          await forge.invoke(operation, asJson(input), { actor: await actor(), signal, baseUrl, idempotencyKey }),
        );
      },
      actingAs: (name) => transportFor(async () => forge.actAs(await actor(), name)),
    };
  }

  return { client: clientOver(transportFor(() => forge.localActor(email))), finish: forge.finish, close: forge.close };
}
