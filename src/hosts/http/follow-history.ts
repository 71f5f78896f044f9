import type { Actor } from "../../engine/runtime/call.ts";
import type { Output } from "../../protocol/operations/registry.ts";
import type { Backend } from "../backend.ts";

/** How much of the history a stream holds at once, unless a single entry is larger. */
const PAGE_BYTES = 128 * 1024;
const PAGE_ENTRIES = 200;

interface Following {
  repo: string;
  after: number;
  actor: Actor | null;
  signal: AbortSignal;
}

/** The large entries that some stream still holds, by id. Streams that have reached the same one share its bytes. */
const largeEntries = new Map<string, WeakRef<Buffer>>();
const whenCollected = new FinalizationRegistry<string>(
  (id) => largeEntries.get(id)?.deref() ?? largeEntries.delete(id),
);

function shared(id: string, bytes: Buffer): Buffer {
  if (bytes.length <= PAGE_BYTES) return bytes;
  const held = largeEntries.get(id)?.deref();
  // The id alone is not enough: a purge changes an entry, and a restored repo has the ids of its source.
  if (held?.equals(bytes)) return held;
  largeEntries.set(id, new WeakRef(bytes));
  whenCollected.register(bytes, id);
  return bytes;
}

/** This is a function of its own so that the parsed entries can be collected while their bytes wait to be sent. */
async function nextPage(
  forge: Backend,
  { repo, after, actor, signal }: Following,
): Promise<{ seq: number; json: Buffer }[]> {
  const input = { repo, after, limit: PAGE_ENTRIES, wait_seconds: forge.limits.wait_seconds };
  const caller = { actor, signal, pageBytes: PAGE_BYTES };
  const { items } = (await forge.invoke("history_list", input, caller)) as Output<"history_list">;
  return items.map((entry) => ({ seq: entry.seq, json: shared(entry.id, Buffer.from(JSON.stringify(entry))) }));
}

/**
 * Yields the JSON of a repo's entries as they are written, with no gap. The caller's access is checked again for each
 * page.
 */
export async function* followHistory(forge: Backend, following: Following): AsyncGenerator<Buffer, void> {
  let { after } = following;
  while (!following.signal.aborted) {
    for (const { seq, json } of await nextPage(forge, { ...following, after })) {
      yield json;
      after = seq;
    }
  }
}
