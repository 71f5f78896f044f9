import type { SignIn } from "./operations/mirror.ts";
import { malformed } from "./refusal.ts";

export const SIGN_IN_HINT =
  "Export ZZ_UPSTREAM_TOKEN, or ZZ_UPSTREAM_APP_ID and ZZ_UPSTREAM_APP_KEY, and run `zz repo mirror URL` again. For GitHub, `gh auth login` will also do.";

/** The credentials for a mirror's host that these variables give. */
export function signInFrom(env: Record<string, string | undefined>): SignIn | undefined {
  const [token, app_id, app_key] = ["TOKEN", "APP_ID", "APP_KEY"].map((name) => env[`ZZ_UPSTREAM_${name}`]?.trim());
  if (token) return { token };
  if (app_id && app_key) return { app_id, app_key };
  if (!app_id && !app_key) return undefined;
  throw malformed(
    "app_incomplete",
    "A GitHub App needs both ZZ_UPSTREAM_APP_ID and ZZ_UPSTREAM_APP_KEY.",
    SIGN_IN_HINT,
  );
}
