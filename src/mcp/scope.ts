import type { Client } from "../client/client.ts";
import type { FileEdit } from "../protocol/operations/changesets.ts";
import type { OperationName } from "../protocol/operations/registry.ts";

export type Fields = Record<string, unknown>;

/** Reads these paths from disk, and returns them with the commit that they are based on. */
export type ReadCheckout = (
  paths: string[],
  ask: string | undefined,
) => Promise<{ base: string | null; files: FileEdit[]; filtered?: string[] }>;

/** The API client, tools and defaults of one MCP connection. */
export interface Scope {
  /** It has the caller's rights, and no others. */
  client: Client;
  /** The tools to list. Any other can be called too. */
  tools: readonly OperationName[];
  /** Whether the tools of the default list show their rarer inputs too. */
  listsInFull: boolean;
  /** The default for calls that name no repo. */
  repo?: string;
  /** The default Lane for calls that find or post work. */
  lane?: string;
  /** Present only if the server runs in a checkout of `repo`. */
  readCheckout?: ReadCheckout;
}
