import type { Lane } from "../../src/client/index.ts";
import { isOnList } from "../../src/protocol/rules/context.ts";
import { isOnCommittee } from "../../src/protocol/rules/veto.ts";
import { useRead } from "./operations.ts";
import { useRepo } from "./repo.ts";
import { useMe } from "./session.ts";

export function useCoordinates(lane: Lane | undefined): boolean {
  const { role } = useRepo();
  const { data: me } = useMe();
  return !!me && !!role && isOnList({ agent: me.username, role }, lane?.coordinators ?? []);
}

/** Whether the viewer may put a motion to the Committee. */
export function useMayMove(): boolean {
  const { repo, role } = useRepo();
  const { data: me } = useMe();
  const { data: policy } = useRead("policy_get", { repo });
  return role === "owner" || (!!me && !!role && !!policy && isOnCommittee({ agent: me.username, role, policy }));
}
