import { fullName } from "../../../protocol/names.ts";
import { issueGrant, revokeGrant } from "../../../protocol/rules/merge-grants.ts";
import { checkNotLanding } from "../../core/repo/in-flight.ts";
import { findChangeset } from "../../core/repo/lookup.ts";
import type { SomeHandlers } from "../../runtime/call.ts";

export const mergeGrantHandlers = {
  merge_grant_issue: (call, { changeset: given, agent, expires_at }) =>
    call.commit(async (tx, context) => {
      const changeset = await findChangeset(tx, given);
      const holder = agent ? fullName(agent, context.agent) : changeset.author;
      const request = { holder, holderRole: await tx.roleOf(holder), expires_at };
      await checkNotLanding(tx, changeset.id);
      await tx.append(issueGrant(context, changeset, await tx.lanes.need(changeset.lane), request));
      return tx.changesets.need(changeset.id);
    }),

  merge_grant_revoke: (call, { changeset: given }) =>
    call.commit(async (tx, context) => {
      const changeset = await findChangeset(tx, given);
      await checkNotLanding(tx, changeset.id);
      await tx.append(revokeGrant(context, changeset, await tx.lanes.need(changeset.lane)));
      return tx.changesets.need(changeset.id);
    }),
} satisfies SomeHandlers;
