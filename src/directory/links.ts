import { signedIn } from "../engine/core/repo/admit.ts";
import type { SignInRow } from "../engine/ports/directory.ts";
import type { Session } from "../engine/ports/storage.ts";
import type { Call, SomeHandlers } from "../engine/runtime/call.ts";
import type { Engine } from "../engine/runtime/engine.ts";
import { boundsOf, namePage, pageFrom } from "../engine/runtime/paging.ts";
import type { Invitation, Link } from "../protocol/operations/sign-in.ts";
import { missing } from "../protocol/refusal.ts";
import { timeOf } from "../protocol/text.ts";
import { checkNotDisabled } from "./actors.ts";
import { hashOf, newSecret } from "./secrets.ts";
import { commit } from "./writing.ts";

const OWN_LINK_SECONDS = 3_600;
const DEFAULT_URL = "http://127.0.0.1:7420";

/** The base URL for links. Local mode has no address, so it uses the one at which this home was last served. */
export async function siteUrl({ baseUrl }: Pick<Call, "baseUrl">, db: Session): Promise<string> {
  return baseUrl ?? (await db.signIns.servedUrl()) ?? DEFAULT_URL;
}

function viewOf({ name, expires_ms }: SignInRow): Invitation {
  return { username: name, expires_at: timeOf(expires_ms) };
}

async function issueLink(
  call: Call,
  db: Session,
  kind: "link" | "invitation",
  name: string,
  seconds: number,
): Promise<Link> {
  await checkNotDisabled(db, name);
  const [secret, nowMs] = [newSecret(), call.engine.clock()];
  const row = { hash: hashOf(secret), kind, name, payer: "", expires_ms: Math.ceil(nowMs + seconds * 1000), doc: {} };
  await db.signIns.put(nowMs, row);
  // Browsers never send a URL's fragment, so the secret appears in no log and no Referer header.
  return { ...viewOf(row), url: `${await siteUrl(call, db)}/sign-in/link#${secret}` };
}

export async function findLink(engine: Engine, db: Session, secret: string): Promise<SignInRow> {
  const [link] = await db.signIns.find(engine.clock(), ["link", "invitation"], "hash", hashOf(secret));
  if (link) return link;
  throw missing(
    "link_not_found",
    "This link has been used, has expired, or is not whole.",
    "Make another with `zz account link`, or ask the server's admin for one.",
  );
}

async function deleteInvitation(engine: Engine, db: Session, username: string): Promise<SignInRow | undefined> {
  const [invitation] = await db.signIns.find(engine.clock(), ["invitation"], "name", username);
  if (invitation) await db.signIns.delete(invitation);
  return invitation;
}

export const linkHandlers = {
  sign_in_link_create: (call) =>
    commit(call, (db) => issueLink(call, db, "link", signedIn(call).username, OWN_LINK_SECONDS)),

  sign_in_link_get: ({ engine }, { secret }) =>
    engine.store.storage.read(async (db) => viewOf(await findLink(engine, db, secret))),

  invitation_create: (call, { username, ttl_seconds }) =>
    commit(call, async (db) => {
      await deleteInvitation(call.engine, db, username);
      return issueLink(call, db, "invitation", username, ttl_seconds);
    }),

  async invitation_list(call, { limit, cursor }) {
    const { engine } = call;
    const rows = await engine.store.storage.read((db) =>
      db.signIns.invitations(engine.clock(), namePage({ limit, cursor })),
    );
    return pageFrom(rows.map(viewOf), boundsOf(call, limit), ({ username }) => username);
  },

  invitation_revoke: (call, { username }) =>
    commit(call, async (db) => {
      const invitation = await deleteInvitation(call.engine, db, username);
      if (invitation) return viewOf(invitation);
      throw missing(
        "invitation_not_found",
        `${username} has no open invitation.`,
        "See them with: zz account invitations",
      );
    }),
} satisfies SomeHandlers;
