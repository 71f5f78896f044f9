import type { ReactNode } from "react";
import { incidentText } from "../../src/protocol/words/incidents.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Badge } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Panel } from "../ui/page.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { RevertRow } from "./effects.tsx";

/** Each ROLL that has left something on the branch, with why. */
export function OpenIncidents(): ReactNode {
  const incidents = useRead("repo_status", { repo: useRepo().repo }).data?.restraints.incidents;
  return incidents?.map((incident) => (
    <Panel key={incident.id} title={incidentText(incident)} actions={<Badge tone="bad">open</Badge>} flush>
      <p className="panel-body muted">
        Ordered <Time at={incident.at} /> by <Agent name={incident.from} />: {incident.reason}
      </p>
      <ExpandableList items={incident.remaining}>
        {(item) => (
          <li key={item.revert}>
            <RevertRow {...item} />
          </li>
        )}
      </ExpandableList>
    </Panel>
  ));
}
