import { conflict, type Refusal } from "../refusal.ts";

export const USE_SERVER_HINT =
  "Sign in to one with `zz login URL`. In a checkout whose remote zz is a path, then run: git remote remove zz && zz init";

export function needsServer(): Refusal {
  return conflict(
    "needs_server",
    "This home's repos are in a bucket, and git reaches them only through a server.",
    USE_SERVER_HINT,
  );
}
