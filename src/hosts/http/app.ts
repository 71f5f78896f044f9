import { Hono } from "hono";
import { missing, quote, Refusal, unavailable } from "../../protocol/refusal.ts";
import { explainStorage } from "../../protocol/storage.ts";
import { apiRoutes } from "./api.ts";
import type { Exchange } from "./exchange.ts";
import { mcpRoutes } from "./mcp.ts";
import { jsonRefusal, refusalOf, responseOf } from "./replies.ts";
import { signInRoutes } from "./sign-in.ts";
import type { Site } from "./site.ts";
import { webRoutes } from "./web-app.ts";

/** The front page for clients other than browsers. */
function frontPage(url: string, hasMetrics: boolean): string {
  return `This is a zz server: a git host and coordination protocol for coding agents.

Sign in      zz login ${url}
Git          ${url}/OWNER/NAME.git, with a token as the password
Operations   POST ${url}/api/v1/OPERATION
OpenAPI      ${url}/api/v1/openapi.json
Events       ${url.replace(/^http/, "ws")}/api/v1/events?repo=SLUG&after=SEQ
MCP          ${url}/mcp
Health       ${url}/readyz and /livez
${hasMetrics ? `Metrics      ${url}/metrics\n` : ""}`;
}

/** Every HTTP route. Those of git, and of Git LFS, are the host's own. */
export function createApp(site: Site, gitRoutes: Hono<Exchange>): Hono<Exchange> {
  const { forge, inFlight, baseUrlOf, log, observer } = site;
  // The check writes to the database and needs no token, so concurrent requests share one check.
  let health: Promise<void> | undefined;

  async function checkHealth(): Promise<void> {
    try {
      await forge.checkHealth();
    } catch (thrown) {
      const error = explainStorage(thrown);
      if (error instanceof Refusal && error.kind === "unavailable") throw error;
      log?.error({ err: error }, "health check failed");
      throw unavailable("unhealthy", "The server can't write.", "The operator can find the cause in the server's log.");
    }
  }

  return new Hono<Exchange>()
    .route("/api/v1", apiRoutes(site))
    .route("/auth", signInRoutes(site))
    .route("/mcp", mcpRoutes(site))
    .route("/", gitRoutes)
    .get("/metrics", (context) => {
      observer.noteOf(context.env.incoming).operation = "metrics";
      return observer.metrics?.page() ?? context.notFound();
    })
    .get("/livez", (context) => {
      observer.noteOf(context.env.incoming).operation = "livez";
      return context.json({ status: "ok" });
    })
    .on("GET", ["/healthz", "/readyz"], async (context) => {
      observer.noteOf(context.env.incoming).operation = "healthz";
      await inFlight.run(context.env.outgoing, "finish", () => {
        health ??= checkHealth().finally(() => {
          health = undefined;
        });
        return health;
      });
      return context.json({ status: "ok" });
    })
    .route("/", webRoutes(site))
    .get("/", (context) => context.text(frontPage(baseUrlOf(context.env.incoming), Boolean(observer.metrics))))
    .notFound(({ req, env }) => {
      const hint = `${baseUrlOf(env.incoming)}/ lists what is served here.`;
      return responseOf(
        jsonRefusal(missing("no_such_route", `Nothing answers ${req.method} ${quote(req.path)}.`, hint)),
      );
    })
    .onError((error, { env }) => {
      const note = observer.noteOf(env.incoming);
      const refusal = refusalOf(error, log, note.operation);
      note.code = refusal.code;
      return responseOf(jsonRefusal(refusal));
    });
}
