import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { Cache, TIDY_EVERY_MS } from "../../adapters/bucket/cache.ts";
import { claimPlace } from "../../adapters/bucket/cache-place.ts";
import { CachedRepositories } from "../../adapters/bucket/cached-repositories.ts";
import { answerCall } from "../../adapters/calls.ts";
import { openHome } from "../../adapters/home/home.ts";
import type { Decide } from "../../engine/ports/git.ts";
import type { Limits } from "../../protocol/limits.ts";
import { unauthenticated } from "../../protocol/refusal.ts";
import type { Incoming } from "../http/exchange.ts";
import { createInFlight } from "../http/in-flight.ts";
import type { Log } from "../http/log.ts";
import { createObserver } from "../http/observer.ts";
import { jsonRefusal, responseOf } from "../http/replies.ts";
import { bears, CALLER_HEADER, type GitCaller, INTERNAL } from "../internal.ts";
import { gitRoutes } from "../node/git-http.ts";
import type { GitSite, NodeEnv } from "../node/git-site.ts";
import { lfsRoutes } from "../node/lfs-http.ts";
import { createNodeServer, listen } from "../node/node-server.ts";
import { gitServiceCalls } from "./calls.ts";
import { linkToWorker } from "./worker-link.ts";

export interface GitServiceOptions {
  /** It keeps only a cache there. */
  home: string;
  host: string;
  port: number;
  workerUrl: string;
  /** Shows the Worker to the service, and the service to the Worker. */
  key: string;
  limits: Limits;
  log: Log;
}

export interface GitService {
  url: string;
  /** Lets the requests in progress finish. */
  close(): Promise<void>;
}

function callerOf({ headers }: Incoming): GitCaller {
  return JSON.parse(Buffer.from(String(headers[CALLER_HEADER]), "base64").toString());
}

/** Runs git and the parsers for a Worker, which can't. It keeps nothing that it has acknowledged. */
export async function startGitService({ key, limits, log, ...options }: GitServiceOptions): Promise<GitService> {
  const { catalog, bucket, calls: worker } = linkToWorker(options.workerUrl, key);
  const onError = (error: unknown): void => log.error({ err: error }, "background work failed");
  const home = openHome(options.home);
  const place = claimPlace(home.path, true);
  const cache = new Cache({ bucket, catalog, home: home.path, place, limitBytes: limits.cache_bytes, onError });
  await cache.takeOver();
  const tidying = setInterval(() => cache.tidy().catch(onError), TIDY_EVERY_MS).unref();
  const repositories = new CachedRepositories({ ...home, repos: join(place, "repos") }, catalog, cache);
  const closer = new AbortController();
  setMaxListeners(0, closer.signal);
  const calls = gitServiceCalls(repositories, closer.signal);

  const observer = createObserver(log);
  const inFlight = createInFlight();
  const site: GitSite = {
    forge: {
      limits,
      repositories,
      async openGit(request) {
        const { isDecided, ...access } = await worker.admitGit(request);
        const decide: Decide = (...push) => worker.decidePush(request, ...push);
        return { ...access, decide: isDecided ? decide : undefined };
      },
    },
    async identify(request) {
      const { actor } = callerOf(request);
      observer.noteOf(request).agent = actor?.username;
      return actor;
    },
    baseUrlOf: (request) => callerOf(request).baseUrl,
    inFlight,
    observer,
    log,
  };
  const stranger = unauthenticated(
    "not_the_worker",
    "This is zz's git service, which only zz's Worker may call.",
    "Use the Worker's address.",
  );
  const app = new Hono<NodeEnv>()
    .use(async ({ req }, next) =>
      bears(req.header("authorization"), key) ? next() : responseOf(jsonRefusal(stranger)),
    )
    .post(INTERNAL.gitCalls, ({ req, env }) => inFlight.run(env.outgoing, "finish", () => answerCall(calls, req.raw)))
    .route("/", gitRoutes(site))
    .route("/", lfsRoutes(site))
    .onError((error, context) => context.text(error.message, 503));
  const route = getRequestListener(app.fetch, { hostname: "localhost", overrideGlobalObjects: false });
  const server = createNodeServer((request, response) => {
    if (request.url !== INTERNAL.gitCalls) observer.follow(request, response);
    void route(request, response);
  });
  return {
    url: await listen(server, options.host, options.port),
    async close() {
      clearInterval(tidying);
      await inFlight.stop();
      closer.abort();
      server.close().closeAllConnections();
      await Promise.all([repositories.close(), cache.idle()]);
    },
  };
}
