import type { ComponentProps, ReactNode } from "react";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import type { Lane } from "../../src/protocol/nouns/lane.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { laneName } from "../ui/links.tsx";

const MOST_OFFERED = 200;

interface Props extends ComponentProps<"select"> {
  /** The words for choosing no Lane, where that is a choice. */
  none?: string;
}

/** The root Lane, the chosen one, and the newest others, with those of a split task's parts last. */
export function LaneSelect({ none, ...select }: Props): ReactNode {
  const { repo } = useRepo();
  const { data } = useRead("lane_list", { repo, newest_first: true, limit: MOST_OFFERED });
  const chosen = String(select.value ?? select.defaultValue ?? "") || ROOT_LANE;
  const isPart = ({ trigger }: Lane): number => Number(trigger.kind === "decomposition");
  const others = data?.items.toSorted((one, other) => isPart(one) - isPart(other)) ?? [];
  const names = new Map([{ id: ROOT_LANE }, { id: chosen }, ...others].map((lane) => [lane.id, laneName(lane)]));
  return (
    <select {...select}>
      {none && <option value="">{none}</option>}
      {[...names].map(([id, name]) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </select>
  );
}
