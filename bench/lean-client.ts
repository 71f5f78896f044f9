import { randomUUID } from "node:crypto";
import { Agent, request } from "node:http";
import { type Client, clientOver } from "../src/client/client.ts";
import { gathering } from "../src/client/gathering.ts";
import type { Send } from "../src/client/request.ts";
import type { Transport } from "../src/client/transport.ts";

/**
 * The typed client, sending its usual requests through `node:http`. The clients share the server's cores, and `fetch`
 * would take about as much of them as the server does. It sends one operation a request, unless `batch` is set.
 */
export function leanClient(url: string, token: string, { batch = false } = {}): Client {
  const agent = new Agent({ keepAlive: true, timeout: 60_000 });
  const { hostname, port } = new URL(url);
  const send: Send = ({ operation, body, as, idempotencyKey, signal }) =>
    new Promise<{ status: number | undefined; text: string }>((resolve, reject) => {
      const headers: Record<string, string> = { authorization: `Bearer ${token}`, "content-type": "application/json" };
      if (as) headers["zz-as"] = as;
      if (idempotencyKey) headers["idempotency-key"] = idempotencyKey;
      request({ hostname, port, path: `/api/v1/${operation}`, method: "POST", agent, headers, signal }, (response) => {
        let text = "";
        response
          .setEncoding("utf8")
          .on("data", (chunk: string) => {
            text += chunk;
          })
          .on("end", () => resolve({ status: response.statusCode, text }))
          .on("error", reject);
      })
        .on("error", reject)
        .end(body);
    }).then(({ status, text }) => {
      if (status !== 200) throw new Error(`${operation} gave ${status}: ${text}`);
      return JSON.parse(text);
    });
  const sendOrGather = batch ? gathering(send) : send;
  const transport = (as?: string): Transport => ({
    call: (operation, input, { signal }) =>
      sendOrGather({ operation, body: JSON.stringify(input), as, signal, idempotencyKey: randomUUID() }, input),
    actingAs: transport,
  });
  return clientOver(transport());
}
