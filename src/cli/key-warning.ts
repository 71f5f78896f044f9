import { yellow } from "../terminal/text.ts";
import type { Output } from "./output.ts";

/** A null id stands for a task that a dry run has not posted. */
interface TaskText {
  id: string | null;
  description: string;
}

/** Warns on standard error about each task whose text contains a well-known kind of key. It never prints the key. */
export async function warnOfKeys(output: Output, tasks: readonly TaskText[]): Promise<void> {
  const { loadKeyFinder, mayHoldKey } = await import("../secrets/known-keys.ts");
  // The rules are slow to load, so they are loaded only if a text could contain a key.
  for (const { id, description } of tasks.filter((task) => mayHoldKey(task.description))) {
    const [found] = (await loadKeyFinder())(description);
    if (!found) continue;
    const advice = id
      ? "Everyone who can read the repo can see it. Replace the key, and erase it with: zz purge --reason TEXT"
      : "Take it out before you import: once it is posted, only `zz purge` erases it.";
    output.note([
      yellow("warning: "),
      `The text of ${id ?? "a task"} seems to contain a secret (${found.kind}). ${advice}`,
    ]);
  }
}
