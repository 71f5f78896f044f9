// What differs between the revisions of MCP that begin with `initialize`. The SDK handles 2026-07-28, which does not.
import {
  DEFAULT_NEGOTIATED_PROTOCOL_VERSION,
  isInitializeRequest,
  LATEST_PROTOCOL_VERSION,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import { malformed, quote } from "../protocol/refusal.ts";

/** The first revision with no sessions and no `initialize`. */
export const SESSIONLESS_REVISION = "2026-07-28";
const FIRST_WITHOUT_BATCHES = "2025-06-18";

/** The revision that the SDK answers this message with, if it is an `initialize`. */
export function revisionAgreedBy(message: unknown): string | undefined {
  if (!isInitializeRequest(message)) return undefined;
  const asked = message.params.protocolVersion;
  return SUPPORTED_PROTOCOL_VERSIONS.includes(asked) ? asked : LATEST_PROTOCOL_VERSION;
}

/** Revisions are dates, so they sort as text. */
export function hasBatches(revision: string): boolean {
  return revision < FIRST_WITHOUT_BATCHES;
}

/** The id names its revision, so that any server knows what was agreed, even if the client sends no version header. */
export function newSessionId(revision: string, server?: string): string {
  return `${revision}.${crypto.randomUUID()}${server ? `.${server}` : ""}`;
}

/** The revision of a request over HTTP. Throws if its version header names one that zz does not speak. */
export function revisionOf({ headers }: Request): string {
  const named = headers.get("mcp-protocol-version");
  if (named === SESSIONLESS_REVISION) return named;
  if (named !== null && !SUPPORTED_PROTOCOL_VERSIONS.includes(named)) {
    throw malformed(
      "unsupported_revision",
      `The MCP-Protocol-Version header names ${quote(named)}, which zz does not speak.`,
      `Use one of: ${[SESSIONLESS_REVISION, ...SUPPORTED_PROTOCOL_VERSIONS].join(", ")}.`,
    );
  }
  const agreed = SUPPORTED_PROTOCOL_VERSIONS.find((known) => headers.get("mcp-session-id")?.startsWith(`${known}.`));
  return agreed ?? named ?? DEFAULT_NEGOTIATED_PROTOCOL_VERSION;
}
