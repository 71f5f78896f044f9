import { hash } from "node:crypto";
import { type Context, Hono } from "hono";
import * as z from "zod";
import { type BrowserSession, SESSION_SECONDS, VISIT_SECONDS } from "../../directory/sessions.ts";
import { Secret } from "../../protocol/operations/sign-in.ts";
import { parse } from "../../protocol/parse.ts";
import { forbidden, missing, Refusal } from "../../protocol/refusal.ts";
import { returnPath } from "../../protocol/return-path.ts";
import { headline } from "../../protocol/words/plain.ts";
import type { Exchange } from "./exchange.ts";
import { readJsonBody } from "./json-body.ts";
import type { OpenIdFlow } from "./openid.ts";
import { accountFor, type Provider } from "./provider.ts";
import { checkOwnPage, cookieFor, cookieIn, sessionIn } from "./session-cookie.ts";
import type { Site } from "./site.ts";

type Request = Context<Exchange>;

const LinkBody = z.object({ secret: Secret });

/**
 * Names the cookie that ties a sign-in attempt to the browser that began it. Each attempt has its own, so that two tabs
 * can sign in at once.
 */
function visitCookie(state: string): string {
  return `zz_visit_${hash("sha256", state).slice(0, 12)}`;
}

/** Takes only the messages from an openid-client error, because the error also holds the provider's whole reply. */
function causeOf(thrown: unknown): string {
  const { message, error, cause } = thrown as Error & { error?: unknown };
  return [message, error, cause instanceof Error && cause.message]
    .filter((part) => typeof part === "string")
    .join(": ");
}

const MOST_USER_AGENT_CHARACTERS = 500;

/** Words by which a person can tell one of their sessions from another. */
async function browserOf({ req, env }: Request): Promise<string> {
  const { default: Bowser } = await import("bowser");
  const { browser, os } = Bowser.parse(req.header("user-agent")?.slice(0, MOST_USER_AGENT_CHARACTERS) || "unknown");
  return `${headline(browser.name || "A browser")}${os.name ? ` on ${os.name}` : ""}, from ${env.incoming.socket.remoteAddress}`;
}

/** The routes under `/auth`. No other route sets or clears a cookie. */
export function signInRoutes({ forge, provider, identify, inFlight, baseUrlOf, log, observer }: Site): Hono<Exchange> {
  let discovering: Promise<OpenIdFlow> | undefined;

  /**
   * Runs discovery on first use, and again after a failure, so that the server can start while the provider is down.
   */
  function flowOf(provider: Provider): Promise<OpenIdFlow> {
    discovering ??= import("./openid.ts")
      .then(({ discover }) => discover(provider))
      .catch((error: unknown) => {
        discovering = undefined;
        throw error;
      });
    return discovering;
  }

  function needProvider(): Provider {
    if (provider) return provider;
    throw missing("no_provider", "This server has no sign-in provider.", "Sign in with a link: zz account link");
  }

  function route(
    work: (context: Request, baseUrl: string) => Promise<Response>,
  ): (context: Request) => Promise<Response> {
    return (context) => {
      const { incoming, outgoing } = context.env;
      Object.assign(observer.noteOf(incoming), { operation: "sign_in", writes: true });
      context.header("cache-control", "no-store");
      context.header("referrer-policy", "no-referrer");
      return inFlight.run(outgoing, "finish", async () => {
        // This counts the request against the rate limit.
        await identify(incoming);
        return work(context, baseUrlOf(incoming));
      });
    };
  }

  function setCookie(context: Request, name: string, value: string, seconds: number): void {
    context.header("set-cookie", cookieFor(baseUrlOf(context.env.incoming), name, value, seconds), { append: true });
  }

  async function setSessionCookie(context: Request, { username, token }: BrowserSession): Promise<void> {
    const { incoming } = context.env;
    observer.noteOf(incoming).agent = username;
    setCookie(context, (await sessionIn(forge, incoming, baseUrlOf(incoming))).name, token, SESSION_SECONDS);
  }

  /**
   * Redirects to the sign-in page with only an error code, so that a crafted URL can't put text on the page. The cause
   * goes to the log.
   */
  function redirectWithProblem(context: Request, error: unknown, next: string): Response {
    const { incoming } = context.env;
    const problem = error instanceof Refusal ? error.code : "provider_failed";
    observer.noteOf(incoming).code = problem;
    log?.warn?.({ code: problem, cause: causeOf(error) }, "sign-in failed");
    return context.redirect(`${baseUrlOf(incoming)}/sign-in?${new URLSearchParams({ problem, next })}`, 303);
  }

  async function start(context: Request, baseUrl: string): Promise<Response> {
    const [provider, next] = [needProvider(), returnPath(context.req.query("next"))];
    try {
      const { url, visit } = await (await flowOf(provider)).start(`${baseUrl}/auth/callback`, next);
      setCookie(context, visitCookie(visit.state), await forge.sessions.startVisit(visit), VISIT_SECONDS);
      return context.redirect(url, 303);
    } catch (error) {
      return redirectWithProblem(context, error, next);
    }
  }

  async function callback(context: Request, baseUrl: string): Promise<Response> {
    const [provider, cookie] = [needProvider(), visitCookie(context.req.query("state") ?? "")];
    const secret = cookieIn(context.env.incoming, cookie);
    const visit = secret ? await forge.sessions.endVisit(secret) : undefined;
    setCookie(context, cookie, "", 0);
    try {
      if (!visit)
        throw forbidden("sign_in_expired", "This sign-in is over, or began in another browser.", "Start again.");
      const url = new URL(`${baseUrl}/auth/callback${new URL(context.req.url).search}`);
      const claims = await (await flowOf(provider)).finish(url, visit);
      const subject = { issuer: provider.issuer.href, id: String(claims.sub) };
      await setSessionCookie(
        context,
        await forge.sessions.open(accountFor(provider, claims), subject, await browserOf(context)),
      );
      return context.redirect(baseUrl + visit.next, 303);
    } catch (error) {
      return redirectWithProblem(context, error, visit?.next ?? "/");
    }
  }

  async function link(context: Request, baseUrl: string): Promise<Response> {
    checkOwnPage(context.env.incoming, baseUrl);
    const body = await readJsonBody(context.env.incoming, forge.limits);
    const { secret } = parse(LinkBody, body, "The request's body", "Open the link in a browser.");
    const session = await forge.sessions.openByLink(secret, await browserOf(context));
    await setSessionCookie(context, session);
    return context.json({ username: session.username });
  }

  async function signOut(context: Request, baseUrl: string): Promise<Response> {
    checkOwnPage(context.env.incoming, baseUrl);
    const { name, actor } = await sessionIn(forge, context.env.incoming, baseUrl);
    if (actor) await forge.invoke("token_revoke", {}, { actor });
    setCookie(context, name, "", 0);
    return context.json({});
  }

  return new Hono<Exchange>()
    .get("/provider", (context) => context.json({ name: provider?.name ?? null }))
    .get("/start", route(start))
    .get("/callback", route(callback))
    .post("/link", route(link))
    .post("/sign-out", route(signOut));
}
