import type { ReactNode } from "react";
import type { WorkProgress } from "../../src/protocol/nouns/task.ts";
import { Badge } from "./badge.tsx";

/** Such as "3 of 4 landed", with a bar, and a mark if a task waits for a person. */
export function ProgressLine({ of: { total, landed, gathered, needs_attention } }: { of: WorkProgress }): ReactNode {
  if (total === 0) return null;
  return (
    <span className="row progress">
      <progress value={landed} max={total} aria-hidden />
      {landed.toLocaleString()} of {total.toLocaleString()} landed
      {gathered > 0 && `, ${gathered.toLocaleString()} gathered`}
      {needs_attention > 0 && (
        <Badge tone="warn">
          {needs_attention === 1 ? "1 needs" : `${needs_attention.toLocaleString()} need`} a person
        </Badge>
      )}
    </span>
  );
}
