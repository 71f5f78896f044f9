import { commitOf } from "../../checkout/checkout.ts";
import { quote, Refusal } from "../../protocol/refusal.ts";
import type { Context } from "../context.ts";
import { wrongUsage } from "../failure.ts";

/** The id of a Changeset, an Ask or a commit, or the start of one. */
const ID = /^(?:(?:cs|ask)-[a-z0-9]*|[0-9a-f]+)$/i;

/** Approves a change that zz made for the caller. Returns false if the caller's approval would not count, so that it waits for someone else's. */
export async function approveIfAble(context: Context, ask: string): Promise<boolean> {
  const { client, repo } = await context.inRepo();
  if ((await client.call("ask_get", { repo, ask })).answer) return true;
  try {
    await client.call("ask_answer", { repo, ask, action: "grant", payload: {} });
    return true;
  } catch (error) {
    if (error instanceof Refusal && (error.kind === "forbidden" || error.kind === "conflict")) return false;
    throw error;
  }
}

/** Returns an id as it is. Anything else, such as HEAD~1 or a tag, is resolved by git in the user's checkout. */
export async function landedIdOf(context: Context, given: string): Promise<string> {
  if (ID.test(given)) return given;
  const checkout = await context.checkout().catch(() => undefined);
  const commit = checkout && !given.startsWith("-") ? await commitOf(checkout, given) : undefined;
  if (commit) return commit;
  throw wrongUsage(
    `${quote(given)} is not an id, and ${checkout ? "names no commit in this checkout" : "this folder is not a checkout"}.`,
    "Give the id of a Changeset (cs-…), a task (ask-…) or a commit. In a checkout, a revision such as HEAD~1 works too.",
  );
}
