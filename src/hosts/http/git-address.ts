import type { Context } from "hono";

/** For a route that starts with `/:owner/:name`. */
export function slugIn(context: Context): string {
  return `${context.req.param("owner")}/${context.req.param("name")}`.replace(/\.git$/, "");
}
