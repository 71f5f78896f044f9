import type { ProviderSubject } from "../engine/ports/directory.ts";
import type { Session } from "../engine/ports/storage.ts";
import type { Actor } from "../engine/runtime/call.ts";
import type { Engine } from "../engine/runtime/engine.ts";
import { forbidden } from "../protocol/refusal.ts";
import { timeOf } from "../protocol/text.ts";
import { currentToken } from "./actors.ts";
import { type AllowListOutcome, applyAllowList } from "./allow-list.ts";
import { findLink, siteUrl } from "./links.ts";
import { hashOf, newSecret } from "./secrets.ts";
import { waitForTokenChange } from "./token-changes.ts";
import { issueToken } from "./tokens.ts";

export const SESSION_SECONDS = 30 * 86_400;
export const VISIT_SECONDS = 600;
/** Far below the longest delay that `setTimeout` accepts. */
const LONGEST_SLEEP_SECONDS = 86_400;

export interface BrowserSession {
  username: string;
  token: string;
}

/** What a server stores while a browser is signing in at the OpenID provider. */
export interface Visit {
  state: string;
  nonce: string;
  verifier: string;
  next: string;
}

/** The parts of signing in that set a cookie, and so can't be operations. */
export interface Sessions {
  /**
   * Signs in someone whom the provider has authenticated. Creates their account if needed, and binds it to `subject`.
   */
  open(username: string, subject: ProviderSubject, browser?: string): Promise<BrowserSession>;
  followAllowList(allowed: readonly string[]): Promise<AllowListOutcome>;
  /** Signs in with a link, which can be used only once. */
  openByLink(secret: string, browser?: string): Promise<BrowserSession>;
  /** Stores a visit, and returns the secret that the browser must bring back. */
  startVisit(visit: Visit): Promise<string>;
  /** Returns a visit and deletes it, so that it can be used only once. */
  endVisit(secret: string): Promise<Visit | undefined>;
  /** Throws as soon as the actor's token is revoked or expires. Returns when `signal` is aborted. */
  whileSignedIn(actor: Actor, signal: AbortSignal): Promise<void>;
  servedAt(url: string): Promise<void>;
  servedUrl(): Promise<string>;
}

export function sessionsOf(engine: Engine): Sessions {
  const { storage } = engine.store;

  async function open(db: Session, username: string, browser: string | undefined): Promise<BrowserSession> {
    await db.accounts.insert(username, timeOf(engine.clock()));
    return {
      username,
      token: (await issueToken(engine, db, username, "browser", { ttlSeconds: SESSION_SECONDS, browser })).token,
    };
  }

  return {
    open: (username, subject, browser) =>
      storage.write(async (db) => {
        const known = await db.accounts.subjectOf(username);
        if (known?.issuer === subject.issuer && known.id !== subject.id)
          throw forbidden(
            "address_reassigned",
            `The provider has given ${username} to someone other than the account's holder.`,
            `If they are to have the account, the admin can run: zz account invite ${username}`,
          );
        const session = await open(db, username, browser);
        await db.accounts.setSubject(username, subject);
        return session;
      }),
    followAllowList: (allowed) => applyAllowList(engine, allowed),
    openByLink: (secret, browser) =>
      storage.write(async (db) => {
        const link = await findLink(engine, db, secret);
        await db.signIns.delete(link);
        // An invitation says who now owns the account, so forget the provider's subject. The next sign-in binds a new
        // one.
        if (link.kind === "invitation") await db.accounts.setSubject(link.name, null);
        return open(db, link.name, browser);
      }),
    async startVisit(doc) {
      const [secret, nowMs] = [newSecret(), engine.clock()];
      const row = { hash: hashOf(secret), name: "", payer: "", expires_ms: nowMs + VISIT_SECONDS * 1000, doc };
      await storage.write((db) => db.signIns.put(nowMs, { ...row, kind: "provider" }));
      return secret;
    },
    endVisit: (secret) =>
      storage.write(async (db) => {
        const [row] = await db.signIns.find<Visit>(engine.clock(), ["provider"], "hash", hashOf(secret));
        if (row) await db.signIns.delete(row);
        return row?.doc;
      }),
    async whileSignedIn({ token }, signal) {
      async function secondsLeft(): Promise<number> {
        const { expires_at } = await currentToken(engine, token?.secret ?? "");
        return Math.min(
          expires_at ? (Date.parse(expires_at) - engine.clock()) / 1000 : Infinity,
          LONGEST_SLEEP_SECONDS,
        );
      }
      while (!signal.aborted)
        await waitForTokenChange({ engine, signal }, await secondsLeft(), secondsLeft, () => false);
    },
    servedAt: (url) => storage.write((db) => db.signIns.setServedUrl(url)),
    servedUrl: () => storage.read((db) => siteUrl({}, db)),
  };
}
