import { QueryClient } from "@tanstack/react-query";
import { createClient, Refusal } from "../../src/client/index.ts";

/** Where the server is, which a proxy may have put below a path. */
export const BASE_URL = document.baseURI.replace(/\/$/, "");
export const BASE_PATH = new URL(document.baseURI).pathname.replace(/\/$/, "");

/** It holds no token: the browser sends the session's cookie, which no script can read. */
export const client = createClient({ url: BASE_URL, retries: 2 });

export const cache = new QueryClient({
  // The API client already retries. `networkMode` is "always", since a server on this machine is reachable while
  // offline.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

export function isRefusal(error: unknown, kind: Refusal["kind"]): boolean {
  return error instanceof Refusal && error.kind === kind;
}
