import type { ReactNode } from "react";
import type { TargetStatus } from "../../src/protocol/operations/targets.ts";
import { patternOf } from "../../src/protocol/rules/targets.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Badge } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Field, type Values } from "../ui/form.tsx";
import { CommitLink } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { visible } from "../ui/visible.tsx";
import { usePolicyList } from "./policy-list.ts";

function TargetRow({ name, head, waiting, red_head, overrides }: TargetStatus): ReactNode {
  return (
    <div className="row">
      <code>{visible(name)}</code>
      {head && <CommitLink commit={head} />}
      {waiting > 0 && <Badge tone="busy">{waiting} approved</Badge>}
      {red_head && <Badge tone="bad">the head fails {red_head.check}</Badge>}
      {overrides.length > 0 && <span className="muted">sets its own {overrides.join(", ")}</span>}
    </div>
  );
}

/** The Policy's `targets`, each with the branches that it declares. */
export function Targets(): ReactNode {
  const { repo, is, default_branch } = useRepo();
  const { policy, change, offer } = usePolicyList("targets");
  const branches = useRead("target_list", { repo, limit: 1_000 }).data?.items ?? [];
  const add = ({ pattern }: Values): Promise<boolean> => change((rules) => [...rules, pattern]);
  const retire = (pattern: string): Promise<boolean> =>
    change((rules) => rules.filter((rule) => patternOf(rule) !== pattern));
  const adding = (
    <Action label="Add a target" action="Add it" onSubmit={add}>
      <Field label="Branch" of="targets" hint="or a pattern, such as release/*">
        <input name="pattern" required autoCapitalize="off" spellCheck={false} />
      </Field>
      <p className="muted">Changes can then land there, and it can no longer be rewritten or deleted.</p>
    </Action>
  );
  return (
    <Panel title="Targets" actions={is("owner") && adding} flush>
      <Loaded read={policy}>
        {({ targets }) => (
          <ExpandableList
            items={[...new Set(targets.map(patternOf))]}
            empty={<Empty title={`Changes land only on ${default_branch}.`} />}
          >
            {(pattern) => (
              <li key={pattern}>
                <div className="grow">
                  <strong>{visible(pattern)}</strong>
                  {branches.flatMap((branch) =>
                    branch.pattern === pattern ? <TargetRow key={branch.name} {...branch} /> : [],
                  )}
                </div>
                {is("owner") && (
                  <Action
                    label="Retire"
                    title={`Retire ${pattern}`}
                    action="Retire it"
                    danger
                    onSubmit={() => retire(pattern)}
                  >
                    <p>Its changes are held, and its tasks need attention. The branches stay.</p>
                  </Action>
                )}
              </li>
            )}
          </ExpandableList>
        )}
      </Loaded>
      {offer}
    </Panel>
  );
}
