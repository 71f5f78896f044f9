import type { Value } from "../../engine/schema/table.ts";
import type { WritingSql } from "./database.ts";

/** A transaction whose random id was taken draws another when it is run again. */
export const KEY_TRIES = 4;

/** A SQLite that answers at once. */
export interface Connection {
  all<Row>(statement: string, ...values: Value[]): Row[];
  get<Row>(statement: string, ...values: Value[]): Row | undefined;
  run(statement: string, ...values: Value[]): number;
}

/**
 * The statements of one write transaction. After one has failed, no other is run: a full disk makes SQLite roll back by
 * itself, and a later statement would then be committed alone.
 */
export class Writer {
  hasAnnounced = false;
  readonly sql: WritingSql;
  #failure: { error: unknown } | undefined;

  constructor(connection: Connection) {
    const attempt = <T>(statement: () => T): T | undefined => {
      try {
        return this.#failure ? undefined : statement();
      } catch (error) {
        this.#failure = { error };
        return undefined;
      }
    };
    const answer = async <T>(statement: () => T): Promise<T> => {
      const result = attempt(statement);
      this.check();
      return result as T;
    };
    this.sql = {
      all: (text, ...values) => answer(() => connection.all(text, ...(values as Value[]))),
      get: (text, ...values) => answer(() => connection.get(text, ...(values as Value[]))),
      run: (text, ...values) => answer(() => connection.run(text, ...(values as Value[]))),
      sendAhead: (text, ...values) => void attempt(() => connection.run(text, ...(values as Value[]))),
      announce: () => {
        this.hasAnnounced = true;
      },
    };
  }

  /** Throws the first failure, if there was one. */
  check(): void {
    if (this.#failure) throw this.#failure.error;
  }
}
