import type { HttpBindings } from "@hono/node-server";
import type { Forge } from "../forge.ts";
import type { Site } from "../http/site.ts";
import type { Peers } from "./peers.ts";

/** What the routes of git and of Git LFS use. */
export interface GitSite extends Pick<Site, "identify" | "inFlight" | "log" | "observer" | "baseUrlOf"> {
  forge: Pick<Forge, "limits" | "openGit" | "repositories">;
  peers?: Peers;
}

export type NodeEnv = { Bindings: HttpBindings };
