import type { Changeset } from "../../src/client/index.ts";
import { isLive } from "../../src/protocol/nouns/changeset.ts";
import { isOnList } from "../../src/protocol/rules/context.ts";
import { isBarredSelfReview } from "../../src/protocol/rules/gate.ts";
import { maintainsAny } from "../../src/protocol/rules/path-roles.ts";
import { isOnCommittee } from "../../src/protocol/rules/veto.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";

export interface Rights {
  approve?: boolean;
  /** To send back, or to deny. */
  refuse?: boolean;
  veto?: boolean;
}

/** Which verdicts to offer the viewer. The server still decides. */
export function useRights(changeset: Changeset): Rights {
  const { repo, role, path_roles: byPath } = useRepo();
  const agent = useMe().data?.username;
  const { data: lane } = useRead("lane_get", { repo, lane: changeset.lane });
  const { data: policy } = useRead("policy_get", { repo, target: changeset.target });
  if (!agent || !role || !lane || !policy || !isLive(changeset)) return {};
  const maintains = isOnList({ agent, role }, lane.maintainers) || maintainsAny({ role, byPath }, changeset.write_set);
  const reviews = changeset.state === "in_review" && !changeset.held_below && maintains;
  return {
    approve: reviews && !isBarredSelfReview(policy, [changeset.author], agent),
    refuse: reviews,
    veto: isOnList({ agent, role }, lane.coordinators) || isOnCommittee({ agent, role, policy }),
  };
}
