import { createHmac, hash, timingSafeEqual } from "node:crypto";
import type { CatalogAccess } from "../adapters/bucket/catalog.ts";
import type { AdminRequest } from "../directory/admin.ts";
import type { GitRequest } from "../engine/features/pushes/admit.ts";
import type { RefMove } from "../engine/ports/git.ts";
import type { Actor } from "../engine/runtime/call.ts";
import type { RepoRow } from "../engine/schema/repo-row.ts";

// What the Worker, the git service and the operator say to each other. None of it is for clients.

export const INTERNAL = {
  /** On the git service. Any other path there is git's own. */
  gitCalls: "/internal/git",
  /** These are on the Worker. */
  catalogCalls: "/internal/catalog",
  serviceCalls: "/internal/service",
  bucket: "/internal/bucket",
  operatorCalls: "/internal/operator",
};

/** With a request of git's, it tells the service whom the Worker has found to be calling, as a `GitCaller` in base64. */
export const CALLER_HEADER = "zz-caller";

export interface GitCaller {
  actor: Actor | null;
  baseUrl: string;
}

/** Nothing is purged on this host, so the service's cache need not keep asking each repo's object for `marks`. */
export const CATALOG_CALLS = [
  "read",
  "files",
  "largeFile",
  "exists",
  "describe",
  "swapNames",
  "remove",
  "commit",
  "replacePacks",
] as const;
export type CatalogCalls = Pick<CatalogAccess, (typeof CATALOG_CALLS)[number]>;

export interface UploadedPart {
  partNumber: number;
  etag: string;
}

/** What else the git service asks of the Worker. A file's bytes go by `GET` and `PUT`, so that no Worker holds them. */
export interface ServiceCalls {
  admitGit(request: GitRequest): Promise<{ repo: RepoRow; folder: string; isDecided: boolean }>;
  decidePush(request: GitRequest, updates: RefMove[], options: { atomic: boolean }): Promise<Map<string, string>>;
  startUpload(key: string): Promise<string>;
  finishUpload(key: string, upload: string, parts: UploadedPart[]): Promise<void>;
  list(prefix: string): Promise<Map<string, number>>;
  delete(key: string): Promise<void>;
}

export interface OperatorCalls {
  /** `link` signs a browser in. Like the token, it is made only for a new admin, or on request. */
  ensureAdmin(request: AdminRequest): Promise<{ username: string; token?: string; link?: string }>;
}

/** Each use of the deployment's secret has a key of its own, so the git service holds nothing that opens the rest. */
export function keyFor(use: "git service" | "operator" | "credentials", secret: string): string {
  return createHmac("sha256", secret).update(use).digest("hex");
}

export function bearing(key: string): { authorization: string } {
  return { authorization: `Bearer ${key}` };
}

export function bears(authorization: string | null | undefined, key: string): boolean {
  return timingSafeEqual(
    hash("sha256", authorization ?? "", "buffer"),
    hash("sha256", bearing(key).authorization, "buffer"),
  );
}
