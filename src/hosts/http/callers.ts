import type { Actor } from "../../engine/runtime/call.ts";
import { ShortName } from "../../protocol/names.ts";
import { parse } from "../../protocol/parse.ts";
import { unauthenticated } from "../../protocol/refusal.ts";
import { signInFirst } from "../../protocol/rules/access.ts";
import type { Backend } from "../backend.ts";
import type { Incoming } from "./exchange.ts";
import type { Observer } from "./observer.ts";
import type { RateLimiter } from "./rate-limit.ts";
import { checkOwnPage, sessionIn } from "./session-cookie.ts";

/**
 * Returns who sent a request, or null for an anonymous caller, and counts the request against the rate limit. A
 * browser's cookie is accepted only if the route passes "or cookie".
 */
export type Identify = (request: Incoming, by?: "or cookie") => Promise<Actor | null>;

/** Git sends the token as the Basic password, or as the user name when its URL has nothing else. */
function tokenIn(authorization: string): string {
  const [, scheme = "", value = ""] = /^(\w+) +(\S+)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() === "bearer") return value;
  if (scheme.toLowerCase() === "basic") {
    const pair = Buffer.from(value, "base64").toString();
    const colon = pair.indexOf(":");
    return pair.slice(colon + 1) || pair.slice(0, colon);
  }
  throw unauthenticated(
    "bad_authorization",
    "The Authorization header holds no token.",
    "Send `Authorization: Bearer TOKEN`. `zz token create` makes a token.",
  );
}

function shortNameIn(header: string): string {
  let name = header;
  try {
    name = decodeURIComponent(header);
  } catch {
    // A name can't contain a percent sign, so the schema refuses it below.
  }
  return parse(ShortName, name, "The Zz-As header", "Name one of your managed agents. `zz agent list` shows them.");
}

/** Whose allowance a request counts against. */
export function payerOf(request: Incoming, actor: Actor | null): string {
  return actor?.token?.id ?? `address ${request.socket.remoteAddress}`;
}

interface IdentifyOptions {
  forge: Backend;
  admit: RateLimiter;
  observer: Observer;
  baseUrlOf(request: Incoming): string;
}

export function createIdentify({ forge, admit, baseUrlOf, observer }: IdentifyOptions): Identify {
  async function holderOf(request: Incoming, by?: "or cookie"): Promise<Actor | null> {
    const { authorization, cookie } = request.headers;
    if (authorization) return forge.authenticate(tokenIn(authorization));
    if (!by || !cookie) return null;
    const { actor } = await sessionIn(forge, request, baseUrlOf(request));
    if (actor) checkOwnPage(request, baseUrlOf(request));
    return actor;
  }

  return async (request, by) => {
    let actor: Actor | null = null;
    try {
      actor = await holderOf(request, by);
    } finally {
      // Count an invalid token against its sender's address, so that inventing tokens does not avoid the limit.
      admit(payerOf(request, actor));
    }
    const actAs = request.headers["zz-as"];
    if (actAs && !actor) throw signInFirst();
    if (actAs && actor) actor = await forge.actAs(actor, shortNameIn(String(actAs)));
    observer.noteOf(request).agent = actor?.username;
    return actor;
  };
}
