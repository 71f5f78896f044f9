import type { ReactNode } from "react";
import type { Policy } from "../../src/protocol/nouns/policy.ts";
import { PolicyChange } from "../../src/protocol/nouns/policy.ts";
import { parse } from "../../src/protocol/parse.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useAmending } from "./amend.tsx";

type ListKey = "checks" | "escalation" | "targets";

interface PolicyList<Key extends ListKey> {
  policy: ReturnType<typeof useRead<"policy_get">>;
  /** Replaces the list, or offers a vote on that. It is refused if someone has just changed the list. */
  change(edit: (items: Policy[Key]) => unknown[]): Promise<boolean>;
  /** The dialog that offers the vote. */
  offer: ReactNode;
}

/** One of the Policy's lists, which a panel edits an item at a time. */
export function usePolicyList<Key extends ListKey>(key: Key): PolicyList<Key> {
  const policy = useRead("policy_get", { repo: useRepo().repo });
  const { amend, offer } = useAmending();
  return {
    policy,
    async change(edit) {
      const items = (policy.data as Policy)[key];
      const next = parse(PolicyChange, { [key]: edit(items) }, "The list", "Nothing was changed.");
      return amend({ kind: "policy", policy: next }, { [key]: items });
    },
    offer,
  };
}
