import { changesetRef } from "../../../protocol/names.ts";
import { type FileChange, type Proposal, pathsOf } from "../../../protocol/nouns/changeset.ts";
import { conflict, Refusal } from "../../../protocol/refusal.ts";
import type { ActorContext } from "../../../protocol/rules/context.ts";
import type { RepoCall } from "../../runtime/call.ts";
import type { RepoState } from "../../store/repo-state.ts";
import type { Transaction } from "../../store/transaction.ts";
import { topicsOf } from "./topics.ts";

export async function newChangesetId(state: RepoState, context: ActorContext): Promise<string> {
  const id = context.newId("cs");
  return (await state.changesets.get(id)) ? newChangesetId(state, context) : id;
}

type Content = Pick<Proposal, "id" | "head" | "files" | "read_set" | "write_set" | "topics">;

/**
 * Stores a Changeset's commit, then records it. In that order, the history never refers to an object that git lacks.
 */
export async function storeChangeset<T>(
  call: RepoCall,
  id: string,
  store: (ref: string) => Promise<{ head: string; files: FileChange[] }>,
  record: (tx: Transaction, context: ActorContext, content: Content) => Promise<T>,
  /** Slow work that `record` needs, and that must not hold a transaction open. */
  prepare?: (content: Content) => Promise<void>,
): Promise<T> {
  const ref = changesetRef(id);
  const { head, files } = await store(ref);
  const write_set = pathsOf(files);
  try {
    const topics = await topicsOf(
      call.git,
      [head, ...(await call.git.readCommit(head)).parents.slice(0, 1)],
      write_set,
    );
    const content = { id, head, files, read_set: [], write_set, topics };
    await prepare?.(content);
    return await call.commit(async (tx, context) => {
      if (tx.repo.settings.purged && (await call.git.readRef(ref)) !== head)
        throw conflict("purged_meanwhile", "That change has a text that has just been purged.", "Submit it without.");
      return record(tx, context, content);
    });
  } catch (error) {
    // After any error other than a refusal, the transaction may have committed, so the ref must stay.
    if (error instanceof Refusal && error.status < 500)
      await call.git.moveRefs([{ ref, from: head, to: null }]).catch(call.engine.onError);
    throw error;
  }
}
