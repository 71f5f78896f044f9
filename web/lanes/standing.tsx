import type { ReactNode } from "react";
import type { Lane } from "../../src/protocol/nouns/lane.ts";
import type { WorkProgress } from "../../src/protocol/nouns/task.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { State } from "../ui/badge.tsx";

/** The most Lanes that the server counts at once. */
const AT_ONCE = 200;

/** The progress of each Lane, together with those below it. */
export function useLaneProgress(lanes: string[]): Map<string, WorkProgress> {
  const wanted = { repo: useRepo().repo, lanes: lanes.slice(0, AT_ONCE) };
  const { data } = useRead("lane_progress", wanted, { enabled: lanes.length > 0, keepsLast: true });
  return new Map(data?.items.map((item) => [item.lane, item]));
}

/** A Lane's status. A cascade that was rolled back is closed, which would read as if it had ended well. */
export function LaneState({ id, status }: Pick<Lane, "id" | "status">): ReactNode {
  const mayBeRolled = status === "closed" && id.startsWith("cascade-");
  const { data } = useRead("cascade_get", { repo: useRepo().repo, cascade: id }, { enabled: mayBeRolled });
  return <State state={data?.rolled ? "rolled" : status} />;
}
