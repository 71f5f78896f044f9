import { createContext, useContext } from "react";
import type { Output, Role } from "../../src/client/index.ts";
import { atLeast } from "../../src/protocol/nouns/role.ts";

export const RepoContext = createContext<Output<"repo_get"> | null>(null);

export interface ShownRepo extends Output<"repo_get"> {
  /** The slug again, under the name that operations' inputs use. */
  repo: string;
  /** Whether to offer what needs this Role. The server still decides. */
  is(role: Role): boolean;
}

/** The repo that the page is in. */
export function useRepo(): ShownRepo {
  const shown = useContext(RepoContext);
  if (!shown) throw new Error("This page is in no repo.");
  return { ...shown, repo: shown.slug, is: (role) => atLeast(shown.role, role) };
}
