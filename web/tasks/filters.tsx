import type { ReactNode } from "react";
import { useEffect, useState } from "react";
import { useSettled } from "../data/settled.ts";
import type { TaskFilter } from "../paths.ts";
import { AgentInput } from "../ui/agent-input.tsx";
import { leaveOnEscape } from "../ui/keys.ts";
import { TargetSelect, useTargets } from "../ui/targets.tsx";
import { LaneSelect } from "./lane-select.tsx";
import "./tasks.css";
import { useEffectEvent } from "react";

interface Props {
  filter: TaskFilter;
  onChange(changes: TaskFilter): void;
}

/** A value of the address that is typed. The address follows the box once the typing has paused, and the box follows Back. */
function useTyped(given: string | undefined, set: (text: string) => void): [string, (text: string) => void] {
  const [typed, setTyped] = useState<string>();
  const settled = useSettled(typed);
  const apply = useEffectEvent(set);
  useEffect(() => {
    if (settled === undefined) return;
    apply(settled);
    setTyped((now) => (now === settled ? undefined : now));
  }, [settled]);
  return [typed ?? given ?? "", setTyped];
}

export function Filters({ filter, onChange }: Props): ReactNode {
  const targets = useTargets();
  const [words, setWords] = useTyped(filter.q, (q) => onChange({ q }));
  const [agent, setAgent] = useTyped(filter.agent, (agent) => onChange({ agent }));
  return (
    <div className="row task-filters">
      <input
        type="search"
        aria-label="With the words"
        placeholder="Filter by words"
        maxLength={500}
        value={words}
        onChange={({ target }) => setWords(target.value)}
        onKeyDown={leaveOnEscape}
      />
      <LaneSelect
        aria-label="Show the tasks of"
        none="Every Lane"
        value={filter.lane ?? ""}
        onChange={({ target }) => onChange({ lane: target.value })}
      />
      <AgentInput
        aria-label="Worked on by"
        placeholder="Any agent"
        value={agent}
        onChange={({ target }) => setAgent(target.value)}
      />
      {(targets.length > 1 || filter.target) && (
        <TargetSelect
          aria-label="For the target"
          names={targets}
          none="Every target"
          value={filter.target ?? ""}
          onChange={({ target }) => onChange({ target: target.value })}
        />
      )}
      <label>
        <input
          type="checkbox"
          checked={!!filter.blocked}
          onChange={({ target }) => onChange({ blocked: target.checked ? "1" : "" })}
        />{" "}
        Blocked
      </label>
    </div>
  );
}
