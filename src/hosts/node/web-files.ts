import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { serveStatic } from "@hono/node-server/serve-static";
import { unavailable } from "../../protocol/refusal.ts";
import type { WebFiles } from "../http/web-app.ts";

/** The built web app, relative to the bundle and to this source file. */
const APP_FOLDERS = ["./web/", "../../../dist/web/"];

function appFolder(): string {
  const folder = APP_FOLDERS.map((path) => fileURLToPath(new URL(path, import.meta.url))).find(existsSync);
  if (folder) return folder;
  throw unavailable("no_web_app", "This copy of zz was built without its web app.", "Run: npm run build");
}

export const builtWebFiles: WebFiles = {
  async asset(context) {
    // The build writes a gzipped copy beside each file.
    const serveFile = serveStatic({
      root: appFolder(),
      rewriteRequestPath: (path) => path.slice("/assets".length),
      precompressed: true,
    });
    return (await serveFile(context, async () => {})) ?? undefined;
  },
  page: () => readFile(join(appFolder(), "index.html"), "utf8"),
};
