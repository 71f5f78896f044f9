import type { Feature } from "../../runtime/feature.ts";
import { AFTER_COMMAND } from "../../store/group.ts";
import { onAccountNotice, onAgentDeleted } from "./account-notices.ts";
import { endOutlivedGrants, followRoleChanges } from "./role-changes.ts";

/** Takes away what someone holds in a repo when they lose their Role or their account. */
export const rolesFeature: Feature = {
  timers: { account: onAccountNotice, deleted_agent: onAgentDeleted, old_grants: endOutlivedGrants },
  hooks: [AFTER_COMMAND.add(followRoleChanges)],
};
