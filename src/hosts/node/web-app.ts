import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { serveStatic } from "@hono/node-server/serve-static";
import { type Context, Hono } from "hono";
import { etag } from "hono/etag";
import { unavailable } from "../../protocol/refusal.ts";
import type { NodeEnv, Site } from "./site.ts";

/** The built web app, relative to the bundle and to this source file. */
const APP_FOLDERS = ["./web/", "../../../dist/web/"];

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

function appFolder(): string {
  const folder = APP_FOLDERS.map((path) => fileURLToPath(new URL(path, import.meta.url))).find(existsSync);
  if (folder) return folder;
  throw unavailable("no_web_app", "This copy of zz was built without its web app.", "Run: npm run build");
}

/**
 * Serves the web app's files, and its page to a browser at any address that no other route handles. The app itself
 * reports an address that has no page.
 */
export function webRoutes({ baseUrlOf, observer }: Site): Hono<NodeEnv> {
  function startResponse(context: Context<NodeEnv>): void {
    observer.noteOf(context.env.incoming).operation = "web";
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
  }

  return new Hono<NodeEnv>()
    .get("/assets/:name", etag(), async (context) => {
      startResponse(context);
      // The build writes a gzipped copy beside each file.
      const serveFile = serveStatic({
        root: appFolder(),
        rewriteRequestPath: (path) => path.slice("/assets".length),
        precompressed: true,
      });
      return (await serveFile(context, async () => {})) ?? context.notFound();
    })
    .get("*", async (context, next) => {
      const { req, env } = context;
      if (!req.header("accept")?.includes("text/html") || req.path.startsWith("/api/")) return next();
      startResponse(context);
      const base = new URL(`${baseUrlOf(env.incoming)}/`).pathname;
      const page = await readFile(join(appFolder(), "index.html"), "utf8");
      return context.html(page.replace('<base href="/"', () => `<base href="${base}"`));
    });
}
