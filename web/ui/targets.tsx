import type { ComponentProps, ReactNode } from "react";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Badge } from "./badge.tsx";
import { visible } from "./visible.tsx";

const MOST_OFFERED = 200;

/** The names of the repo's targets, the default branch first. */
export function useTargets(): string[] {
  const { repo, default_branch } = useRepo();
  return useRead("target_list", { repo, limit: MOST_OFFERED }).data?.items.map(({ name }) => name) ?? [default_branch];
}

interface Props extends ComponentProps<"select"> {
  names: string[];
  /** The words for choosing no target, where that is a choice. */
  none?: string;
}

export function TargetSelect({ names, none, ...select }: Props): ReactNode {
  const chosen = String(select.value ?? select.defaultValue ?? "");
  return (
    <select {...select}>
      {none && <option value="">{none}</option>}
      {[...new Set([...names, ...(chosen ? [chosen] : [])])].map((name) => (
        <option key={name} value={name}>
          {visible(name)}
        </option>
      ))}
    </select>
  );
}

/** Marks a row whose work is not for the default branch. */
export function OtherTarget({ target }: { target: string }): ReactNode {
  return target !== useRepo().default_branch && <Badge>{visible(target)}</Badge>;
}
