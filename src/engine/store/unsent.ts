import type { Entry } from "../../protocol/nouns/entry.ts";
import type { LinkWrite, ReplyWrite, RowWrite, Session } from "../ports/storage.ts";
import type { TableName } from "../schema/tables.ts";

/** Stands for a row that was written without being read. */
export const UNREAD = Symbol("unread");

/** One row, as a transaction has it. A document is undefined if the table lacks the row. */
export interface Slot {
  readonly key: string;
  doc: unknown;
  /** The document that the database has. */
  stored: unknown;
  /** Set if the key is a new id, which the database must refuse if it is taken after all. */
  isNew: boolean;
  /** The JSON that was sent last, or "" for a deletion. */
  sent: string | undefined;
}

function writeOf(slot: Slot): RowWrite {
  const { key, doc, stored, isNew } = slot;
  const after = doc === undefined ? undefined : { doc, json: JSON.stringify(doc) };
  slot.stored = doc;
  slot.isNew = false;
  slot.sent = after?.json ?? "";
  return { key, before: stored === UNREAD ? undefined : stored, after, isNew };
}

/** The changes to one repo that the database has not been given yet. Each row is sent once, however often it changed. */
export class Unsent {
  readonly rows = new Map<TableName, Set<Slot>>();
  readonly entries: Entry[] = [];
  readonly links: LinkWrite[] = [];
  readonly tallies = new Map<string, number>();
  readonly replies: ReplyWrite[] = [];

  addRow(table: TableName, slot: Slot): void {
    const slots = this.rows.get(table);
    if (slots) slots.add(slot);
    else this.rows.set(table, new Set([slot]));
  }

  /** Sends the changes to these tables. Returns whether there were any. */
  sendTables(db: Session, repoId: string, tables: Iterable<string>): boolean {
    let hasSent = false;
    for (const table of tables) {
      const slots = [...(this.rows.get(table as TableName) ?? [])];
      this.rows.delete(table as TableName);
      const writes = slots.filter(({ doc, stored }) => doc !== stored).map(writeOf);
      if (writes.length > 0) db.rows.write(repoId, table as TableName, writes);
      const links = table === "links" ? this.links.splice(0) : [];
      if (links.length > 0) db.rows.writeLinks(repoId, links);
      const steps = table === "tallies" ? [...this.tallies].filter(([, step]) => step !== 0) : [];
      if (table === "tallies") this.tallies.clear();
      if (steps.length > 0) db.rows.addToTallies(repoId, steps);
      hasSent ||= writes.length + links.length + steps.length > 0;
    }
    return hasSent;
  }

  sendAll(db: Session, repoId: string): void {
    if (this.entries.length > 0) db.history.append(repoId, this.entries.splice(0));
    this.sendTables(db, repoId, [...this.rows.keys(), "links", "tallies"]);
    if (this.replies.length > 0) db.replies.add(this.replies.splice(0));
  }
}
