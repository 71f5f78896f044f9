import { operations } from "../../src/protocol/operations/registry.ts";
import { Refusal } from "../../src/protocol/refusal.ts";
import { isGuest } from "./cast.ts";
import { REPO } from "./verbs.ts";

/** What a client was told: that the history has `count` entries like `entry`. */
export interface Receipt {
  request: string;
  entry: object;
  count: 0 | 1;
}

export function inRepo(operation: string, input: object = {}): object {
  return "repo" in operations[operation].input.shape ? { repo: REPO, ...input } : input;
}

/** A refusal by the rules is an answer. A malformed request is a fault in a verb, and anything else is no answer. */
export function isAnswer(error: unknown): error is Refusal {
  return (
    error instanceof Refusal &&
    (error.status === 403 || error.status === 409 || ["empty_changeset", "secret_found"].includes(error.code))
  );
}

/** What someone who has been removed is told. */
const PUT_OUT = ["account_disabled", "token_revoked", "repo_not_found"];

/** Keeps what clients were told, for the checker to hold the history to. */
export function createLedger() {
  const receipts: Receipt[] = [];
  const succeeded: Record<string, number> = {};
  const count = (operation: string) => {
    succeeded[operation] = (succeeded[operation] ?? 0) + 1;
  };
  return {
    receipts,
    /** How many writes of each operation were acknowledged. */
    succeeded,
    async record(agent: string, operation: string, reply: Promise<unknown>, leaves) {
      try {
        const result = await reply;
        const entry = typeof leaves === "function" ? leaves(result) : leaves;
        if (entry) receipts.push({ request: operation, entry, count: 1 });
        if (operations[operation].writes) count(operation);
        return result;
      } catch (error) {
        // A cleared blocker is gone, so this is an answer only if another request has cleared it.
        if (error.code === "blocker_not_found") {
          const entry = { type: leaves.type, blocker: leaves.blocker };
          receipts.push({ request: `the rival of a ${operation}`, entry, count: 1 });
        } else if (!isAnswer(error) && !(isGuest(agent) && PUT_OUT.includes(error.code))) throw error;
        if (typeof leaves === "object")
          receipts.push({ request: `${operation} (${error.code})`, entry: leaves, count: 0 });
        return undefined;
      }
    },
    pushed(commit: string) {
      count("push");
      receipts.push({ request: "push", entry: { decision: { commit, merged_via: "direct_push" } }, count: 1 });
    },
  };
}
