import { type Context, Hono } from "hono";
import { etag } from "hono/etag";
import type { Exchange } from "./exchange.ts";
import type { Site } from "./site.ts";

export interface WebFiles {
  /** Answers `GET /assets/:name`, unless there is no such file. */
  asset(context: Context): Promise<Response | undefined>;
  /** The app's one page. */
  page(): Promise<string>;
}

/** Only the app's own files run or load, and no string becomes markup but through the sanitiser. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'self'",
  "form-action 'self'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "cache-control": "no-cache",
  vary: "accept, accept-encoding",
};

/**
 * Serves the web app's files, and its page to a browser at any address that no other route handles. The app itself
 * reports an address that has no page.
 */
export function webRoutes({ baseUrlOf, observer, webFiles }: Site): Hono<Exchange> {
  function startResponse(context: Context<Exchange>): void {
    observer.noteOf(context.env.incoming).operation = "web";
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
  }

  return new Hono<Exchange>()
    .get("/assets/:name", etag(), async (context) => {
      startResponse(context);
      return (await webFiles.asset(context)) ?? context.notFound();
    })
    .get("*", async (context, next) => {
      const { req, env } = context;
      if (!req.header("accept")?.includes("text/html") || req.path.startsWith("/api/")) return next();
      startResponse(context);
      const base = new URL(`${baseUrlOf(env.incoming)}/`).pathname;
      const page = await webFiles.page();
      return context.html(page.replace('<base href="/"', () => `<base href="${base}"`));
    });
}
