import type * as z from "zod";
import type { AskKind } from "../protocol/nouns/ask.ts";
import type { OperationName } from "../protocol/operations/registry.ts";
import type { Reply } from "./replies.ts";
import type { Fields } from "./scope.ts";

/** How an operation is offered as an MCP tool. Most operations need none of these. */
export interface ToolSettings {
  /** Replaces the operation's summary. */
  description?: string;
  /** Inputs that are accepted but not listed, since a model has no need of them. */
  unlisted?: string[];
  /**
   * Puts the tool in the default list, with these changes to its inputs: null leaves one out, and a schema replaces its
   * own. Calls are still checked against the operation's schema.
   */
  short?: Record<string, z.ZodType | null>;
  /** A write that only takes, releases or proposes work, and decides nothing. Clients need not ask their user first. */
  additive?: true;
  /** Whether a call that names no Lane gets the connection's. */
  defaultsToLane?: true | ((input: Fields) => boolean);
  /** Replaces the usual reply. For a read, `start` is the offset of the page that was asked for. */
  reply?(result: Fields, input: Fields, start?: number): Reply;
  /** The kind of Ask that this tool answers, and the sentence that ends such an Ask's brief. */
  answers?: { kind: AskKind; instructions: string };
  /** A sentence to add to a task's brief when this tool is offered. */
  taskHint?: string;
}

/** Tools that are offered together, in the order in which they are listed. */
export type ToolSet = Partial<Record<OperationName, ToolSettings>>;
