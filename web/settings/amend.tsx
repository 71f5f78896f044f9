import { type ReactNode, useState } from "react";
import { Refusal } from "../../src/client/index.ts";
import type { Motion } from "../../src/protocol/nouns/vote.ts";
import { useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { MotionEffect, Terms, useOpenVote } from "../governance/motion.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Form } from "../ui/form.tsx";

export type Amendment = Extract<Motion, { kind: "role" | "policy" }>;

interface Amending {
  /** Makes the change and returns true. If it needs a vote, opens the dialog for one and returns false. */
  amend(change: Amendment, was?: Record<string, unknown>): Promise<boolean>;
  propose(change: Amendment): void;
  /** The dialog that offers to open a vote. */
  offer: ReactNode;
}

/** Changes to Roles and Policy. The server says which of them are the Committee's to decide. */
export function useAmending(onMoved?: () => void): Amending {
  const { repo, is } = useRepo();
  const [motion, propose] = useState<Amendment>();
  const [grant, revoke, setPolicy] = [useWrite("role_grant"), useWrite("role_revoke"), useWrite("policy_set")];
  const openVote = useOpenVote();
  const close = (): void => propose(undefined);

  function directly(change: Amendment, was?: Record<string, unknown>): Promise<unknown> {
    if (change.kind === "policy") return setPolicy.mutateAsync({ repo, policy: change.policy, was });
    const { principal, role, paths } = change;
    return role ? grant.mutateAsync({ repo, principal, role, paths }) : revoke.mutateAsync({ repo, principal });
  }
  async function amend(change: Amendment, was?: Record<string, unknown>): Promise<boolean> {
    try {
      if (is("owner")) return !!(await directly(change, was));
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "vote_required")) throw error;
    }
    propose(change);
    return false;
  }
  const offer = motion && (
    <Dialog title="Put it to a vote" onClose={close}>
      <Form action="Open the vote" onCancel={close} onSubmit={(terms) => openVote(motion, terms).then(onMoved)}>
        <p>Nothing has changed yet. This takes effect if the Committee passes it:</p>
        <MotionEffect motion={motion} />
        <Terms />
      </Form>
    </Dialog>
  );
  return { amend, propose, offer };
}
