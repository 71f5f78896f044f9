// The sessions of MCP over Streamable HTTP. Each message is self-contained, so any server can answer it, even after a
// restart. A server uses the session id only to know which leases to renew, which call to cancel, and what has ended.
import { isInitializeRequest, isLegacyRequest } from "@modelcontextprotocol/server";
import { LRUCache } from "lru-cache";
import { missing } from "../protocol/refusal.ts";
import { answerAlone, answerInSession, type Calling, type Post } from "./http-messages.ts";
import { revisionOf, SESSIONLESS_REVISION } from "./revisions.ts";
import { createSession, LONGEST_LEASE_SECONDS } from "./session.ts";

/** Long, because a client that keeps no stream open is silent while its agent works. */
const LEASE_SECONDS = 600;
/** After this long, every lease of a silent session has expired. */
const FORGET_AFTER_MS = 2 * LONGEST_LEASE_SECONDS * 1_000;
const MOST_SILENT_SESSIONS = 50_000;
const MOST_ENDED_SESSIONS = 50_000;

interface ClientState extends Calling {
  /** How many of the client's requests and streams are open on this server. */
  open: number;
  lastSeenMs: number;
}

/** `key` combines the session id with the caller's identity, so that nobody can use another caller's session. */
export interface HttpSessions {
  post(key: string | undefined, post: Post): Promise<Response>;
  /** Whether a GET or a DELETE is of a revision that has sessions. Throws if its revision or its session is unknown. */
  admits(key: string | undefined, request: Request): boolean;
  /** Counts the client as alive until `gone` is aborted or the session ends. */
  listen(key: string, gone: AbortSignal): Promise<void>;
  end(key: string): Promise<void>;
}

function newClientState(): ClientState {
  const session = createSession(LEASE_SECONDS, (ms) => client.open > 0 || client.lastSeenMs >= ms);
  const client: ClientState = { session, open: 0, lastSeenMs: 0, calls: new Map() };
  return client;
}

export function createHttpSessions(): HttpSessions {
  const present = new Map<string, ClientState>();
  const silent = new LRUCache<string, ClientState>({
    max: MOST_SILENT_SESSIONS,
    ttl: FORGET_AFTER_MS,
    ttlAutopurge: true,
    dispose(client) {
      if (client.open === 0) client.session.leases.abandon();
    },
  });

  const ended = new LRUCache<string, true>({ max: MOST_ENDED_SESSIONS });

  function checkNotEnded(key: string | undefined): void {
    if (key && ended.has(key))
      throw missing("session_ended", "The MCP session has ended.", "Initialize a new one, with no Mcp-Session-Id.");
  }

  async function withClient<T>(key: string | undefined, work: (client: ClientState) => Promise<T>): Promise<T> {
    const client = (key && (present.get(key) ?? silent.get(key))) || newClientState();
    client.open++;
    if (key) {
      silent.delete(key);
      present.set(key, client);
    }
    try {
      return await work(client);
    } finally {
      client.lastSeenMs = performance.now();
      if (--client.open === 0) {
        if (key) present.delete(key);
        // Keep an idle session only if it has claims to renew.
        if (key && !client.session.leases.isEmpty()) silent.set(key, client);
        else client.session.leases.abandon();
      }
    }
  }

  return {
    async post(key, post) {
      if (!(await isLegacyRequest(post.request, post.body))) return answerAlone(post);
      // An `initialize` starts a new session, so it is answered even if the client still sends its old id.
      const own = isInitializeRequest(post.body) ? undefined : key;
      checkNotEnded(own);
      return withClient(own, (client) => answerInSession(client, post));
    },
    admits(key, request) {
      if (revisionOf(request) === SESSIONLESS_REVISION) return false;
      checkNotEnded(key);
      return true;
    },
    listen: (key, gone) =>
      withClient(key, async ({ session }) => {
        const signals = [gone, session.ending];
        if (signals.some(({ aborted }) => aborted)) return;
        await new Promise((resolve) => {
          for (const signal of signals) signal.addEventListener("abort", resolve, { once: true });
        });
      }),
    end(key) {
      ended.set(key, true);
      return withClient(key, ({ session }) => session.end());
    },
  };
}
