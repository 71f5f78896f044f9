import { getMimeType } from "hono/utils/mime";
import { SOCKET_WAITS_HEADER } from "../../protocol/socket-waits.ts";
import { createApp } from "../http/app.ts";
import { createIdentify } from "../http/callers.ts";
import type { Exchange } from "../http/exchange.ts";
import { createInFlight } from "../http/in-flight.ts";
import { createObserver } from "../http/observer.ts";
import { createRateLimiter } from "../http/rate-limit.ts";
import { jsonRefusal, refusalOf, responseOf } from "../http/replies.ts";
import type { Site } from "../http/site.ts";
import type { WebFiles } from "../http/web-app.ts";
import { type Env, logOf, settingsOf } from "./env.ts";
import { respond } from "./exchange.ts";
import { gitRoutes } from "./git-routes.ts";
import { internalRoutes } from "./internal-routes.ts";
import { gitServiceFetch } from "./objects.ts";
import { Router } from "./router.ts";
import { openSocket } from "./socket-routes.ts";

/** The web app's files, by name. The build puts them into the Worker's script. */
declare const WEB_FILES: Record<string, string>;

const webFiles: WebFiles = {
  async asset(context) {
    const name = context.req.param("name") ?? "";
    if (!Object.hasOwn(WEB_FILES, name)) return undefined;
    return context.body(WEB_FILES[name] as string, 200, { "content-type": getMimeType(name) ?? "text/plain" });
  },
  page: async () => WEB_FILES["index.html"] as string,
};

export interface KeepsAlive {
  waitUntil(work: Promise<unknown>): void;
}

export type Front = (request: Request, context: KeepsAlive) => Promise<Response>;

/** Every HTTP route. An MCP session that begins here is kept by the object with the name `serverId`. */
export function openFront(env: Env, serverId: string): Front {
  const settings = settingsOf(env);
  const router = new Router(env, settings.limits);
  const log = logOf(env);
  const observer = createObserver(log);
  const admit = createRateLimiter({ perSecond: settings.rateLimit });
  const baseUrlOf = (): string => settings.publicUrl;
  const site: Site = {
    forge: router,
    serverId,
    provider: settings.provider,
    identify: createIdentify({ forge: router, admit, baseUrlOf, observer }),
    admit,
    inFlight: createInFlight(),
    // Cloudflare queues the requests to an object by itself.
    turnOf: async () => {},
    baseUrlOf,
    log,
    observer,
    webFiles,
  };
  const app = createApp(site, gitRoutes(site, router, gitServiceFetch(env, settings)));
  const internal = internalRoutes(env, settings, router);
  let isReady = false;

  async function route(request: Request, exchange: Exchange["Bindings"]): Promise<Response> {
    const { incoming, outgoing } = exchange;
    observer.follow(incoming, outgoing);
    outgoing.setHeader(SOCKET_WAITS_HEADER, "1");
    if (incoming.headers.upgrade?.toLowerCase() !== "websocket") return app.fetch(request, exchange);
    return openSocket(env, site, router, incoming).catch((error) => {
      const refusal = refusalOf(error, log, "events");
      observer.noteOf(incoming).code = refusal.code;
      return responseOf(jsonRefusal(refusal));
    });
  }

  return async (request, context) => {
    // These don't wait for the directory, which may need the git service in order to start.
    if (new URL(request.url).pathname.startsWith("/internal/")) return internal.fetch(request);
    if (!isReady) await router.directory.ready();
    isReady = true;
    return respond(
      request,
      (work) => context.waitUntil(work),
      (exchange) => route(request, exchange),
    );
  };
}
