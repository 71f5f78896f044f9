import type { LimitFunction } from "p-limit";
import { Refusal } from "../../protocol/refusal.ts";
import type { Database, Sql } from "../sql/database.ts";

const GROUP_READS = 64;

interface Read {
  work(sql: Sql): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/**
 * Lets the reads that are waiting for a connection share one transaction and run concurrently. The snapshot is taken
 * after they have all arrived, so each sees every write that was committed before it began.
 */
export function sharingSnapshots(read: Database["read"], limit: LimitFunction): Database["read"] {
  const waiting: Read[] = [];

  /**
   * Runs a group in one transaction, and returns the reads that must be retried alone. One failed statement aborts the
   * others, so only a result or a rule's refusal is final.
   */
  async function runTogether(group: Read[]): Promise<Set<Read>> {
    const left = new Set(group);
    async function attempt(sql: Sql, one: Read): Promise<void> {
      try {
        one.resolve(await one.work(sql));
      } catch (error) {
        if (!(error instanceof Refusal && error.status < 500)) return;
        one.reject(error);
      }
      left.delete(one);
    }
    try {
      await read((sql) => Promise.all([...left].map((one) => attempt(sql, one))));
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "database_unreachable")) return left;
      for (const one of left) one.reject(error);
      left.clear();
    }
    return left;
  }

  async function serve(): Promise<void> {
    const group = waiting.splice(0, GROUP_READS);
    for (const { work, resolve, reject } of group.length > 1 ? await runTogether(group) : group)
      await read(work).then(resolve, reject);
  }

  return <T>(work: (sql: Sql) => Promise<T>) =>
    new Promise<T>((resolve, reject) => {
      waiting.push({ work, resolve, reject });
      void limit(serve);
    });
}
