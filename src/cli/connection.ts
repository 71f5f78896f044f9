import type { CheckoutSettings } from "../checkout/checkout.ts";
import { type Client, clientOver } from "../client/client.ts";
import { httpTransport } from "../client/http-transport.ts";
import type { Transport } from "../client/transport.ts";
import type { MachineSource } from "../folders/machine.ts";
import { isInsideAgentRun } from "../hosts/local/agent-run.ts";
import { agentWriteRefusal } from "../protocol/agent-mark.ts";
import { DEFAULT_LIMITS } from "../protocol/limits.ts";
import { unauthenticated } from "../protocol/refusal.ts";
import { waitOverSocket } from "../worker/socket-wait.ts";
import { warnOfFollowUpFailure } from "./failure.ts";
import { launcher } from "./home.ts";
import type { Target } from "./target.ts";

export interface Connection {
  client: Client;
  finish(): Promise<void>;
  close(): Promise<void>;
}

function readOnly(transport: Transport): Transport {
  return {
    async call(operation, input, options) {
      const { isOperationName, operations } = await import("../protocol/operations/registry.ts");
      function admit({ operation: name }: { operation: string }): void {
        if (!isOperationName(name) || operations[name].writes) throw agentWriteRefusal();
      }
      if (operation !== "batch") {
        admit({ operation });
        return transport.call(operation, input, options);
      }
      // The server doesn't know of this guard, so the batch is taken apart here, and only its reads are sent.
      const { batchResultOf, runBatch } = await import("../hosts/batch.ts");
      const outcomes = await runBatch(input, {
        limits: DEFAULT_LIMITS,
        admit,
        identify: async (name) => (name === undefined ? transport : transport.actingAs(name)),
        run: (name, itemInput, sender) => sender.call(name, itemInput, { signal: options.signal }),
      });
      return batchResultOf(outcomes);
    },
    actingAs: (name) => readOnly(transport.actingAs(name)),
  };
}

export async function connect(options: {
  target: Target;
  home: string;
  resident?: boolean;
  machine?: MachineSource;
  parallelChecks?: number;
  settings: () => Promise<CheckoutSettings>;
}): Promise<Connection> {
  const { target, home, settings, resident, machine, parallelChecks } = options;
  if (target.mode === "server") {
    const transport = httpTransport(target, waitOverSocket);
    const client = clientOver(target.saved && isInsideAgentRun(home) ? readOnly(transport) : transport);
    return { client, finish: async () => {}, close: async () => {} };
  }
  const [{ email }, { openLocal }] = await Promise.all([settings(), import("../hosts/local/local.ts")]);
  if (!email) {
    throw unauthenticated(
      "no_identity",
      "In local mode you are git's user.email, which is not set.",
      "Set it with `git config --global user.email you@example.com`.",
    );
  }
  return openLocal({
    home,
    email,
    resident,
    machine,
    parallelChecks,
    launcher: launcher(),
    onError: warnOfFollowUpFailure,
  });
}
