import { readSlots, SLOTS_FILE, type Workspace } from "../../board-files/slots.ts";
import { Tree } from "../../board-files/tree.ts";
import { missing, Refusal } from "../../protocol/refusal.ts";
import type { Context } from "../context.ts";
import { checkoutSlug } from "../target.ts";

/** Returns the current checkout, if it has a slots file and belongs to the repo that the command is about. */
export async function findWorkspace(context: Context): Promise<Workspace | undefined> {
  const checkout = await context.checkout().catch((error: unknown) => {
    if (error instanceof Refusal && error.code === "no_checkout") return undefined;
    throw error;
  });
  const tree = checkout && new Tree(checkout.root);
  if (!tree?.has(SLOTS_FILE)) return undefined;
  if (context.options.repo !== undefined && (await context.repo()) !== checkoutSlug(await context.settings()))
    return undefined;
  const slots = readSlots(tree);
  return slots && { tree, slots };
}

export async function requireWorkspace(context: Context): Promise<Workspace> {
  const workspace = await findWorkspace(context);
  if (workspace) return workspace;
  const message = `This folder is not in a checkout of the repo with a ${SLOTS_FILE}.`;
  throw missing("no_slots", message, "Run `zz board init` in one.");
}
