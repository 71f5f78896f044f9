import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { Hono } from "hono";
import { isOperationName } from "../../protocol/operations/registry.ts";
import { malformed } from "../../protocol/refusal.ts";
import type { Exchange } from "./exchange.ts";
import { openApiDocument } from "./openapi.ts";
import { serveOperation } from "./operations.ts";
import { jsonRefusal, responseOf } from "./replies.ts";
import type { Site } from "./site.ts";

/** The routes under `/api/v1`. */
export function apiRoutes(site: Site): Hono<Exchange> {
  const { baseUrlOf } = site;
  const api = new Hono<Exchange>();

  api.post("/:operation", async ({ req, env }) => {
    await serveOperation(site, req.param("operation"), env.incoming, env.outgoing);
    return RESPONSE_ALREADY_SENT;
  });

  api.get("/openapi.json", (context) => context.json(openApiDocument(baseUrlOf(context.env.incoming))));

  api.get("/events", () => {
    throw malformed(
      "websocket_required",
      "/api/v1/events is a WebSocket, and this request did not ask for one.",
      "Connect with a WebSocket client, or call history_list with wait_seconds.",
    );
  });

  api.on(["GET", "PUT", "PATCH", "DELETE", "OPTIONS"], "/:operation", (context) => {
    const name = context.req.param("operation");
    if (!isOperationName(name)) return context.notFound();
    const { body, headers } = jsonRefusal(
      malformed("wrong_method", `${name} takes POST, not ${context.req.method}.`, `Try \`zz api ${name}\`.`),
    );
    return responseOf({ status: 405, headers: { ...headers, allow: "POST" }, body });
  });

  return api;
}
