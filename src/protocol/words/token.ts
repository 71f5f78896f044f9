import type { Token } from "../operations/identity.ts";

/** Empty for a token with no limits. */
export function limitsText({ repos, max_role }: Pick<Token, "repos" | "max_role">): string {
  return [repos && `only in ${repos.join(", ")}`, max_role && `at most ${max_role}`].filter(Boolean).join(", ");
}
