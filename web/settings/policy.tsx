import { type ReactNode, useRef, useState } from "react";
import { useSearchParams } from "wouter";
import { stringify } from "yaml";
import { Policy, policyDifference } from "../../src/protocol/nouns/policy.ts";
import { conflict } from "../../src/protocol/refusal.ts";
import { checkNoClash } from "../../src/protocol/rules/clashes.ts";
import { parseYaml } from "../../src/protocol/yaml-text.ts";
import { useDraft } from "../data/drafts.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useMayMove } from "../data/rights.ts";
import { Badge } from "../ui/badge.tsx";
import { useEditConflicts } from "../ui/edit-conflicts.tsx";
import { Loaded, Problem } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { type Amendment, useAmending } from "./amend.tsx";
import { keyFault, PolicyForm, treeOf, YAML_STYLE } from "./policy-form.tsx";

interface Draft {
  /** The Policy when editing began. Only what differs from it is sent, so others' changes meanwhile are kept. */
  base: Policy;
  text: string;
}

function amendmentOf({ base, text }: Draft): Amendment & { kind: "policy" } {
  const policy = policyDifference(base, parseYaml(Policy, "policy.yaml", text, "Nothing was changed.", "The Policy"));
  if (Object.keys(policy).length > 0) return { kind: "policy", policy };
  throw conflict("nothing_to_change", "Every key is as it was.", "Change one first. Comments are not kept.");
}

function selectLine(box: HTMLTextAreaElement, line: number): void {
  const lines = box.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, 0);
  box.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  box.focus();
}

function Editor({ policy }: { policy: Policy }): ReactNode {
  const { repo, is } = useRepo();
  const mayEdit = useMayMove();
  const [query, setQuery] = useSearchParams();
  const [draft, setDraft] = useDraft<Draft | null>(`policy ${repo}`, null);
  const conflicts = useEditConflicts(policy);
  const [error, setError] = useState<Error | null>(null);
  const box = useRef<HTMLTextAreaElement>(null);
  const { amend, propose, offer } = useAmending(() => setDraft(null));
  const shown = (mayEdit && draft) || { base: policy, text: stringify(policy, YAML_STYLE) };
  const tree = query.get("as") === "yaml" ? undefined : treeOf(shown.text);
  const fault = tree && error ? keyFault(error) : undefined;
  const maySave = is("owner") && policy.governance !== "committee";
  const edit = (text: string): void => setDraft({ ...shown, text });

  async function attempt(step: (change: Amendment, was: Record<string, unknown>) => Promise<void>): Promise<void> {
    setError(null);
    try {
      const change = amendmentOf(shown);
      await conflicts.save(shown.base, change.policy, (was) => step(change, was));
    } catch (thrown) {
      setError(thrown as Error);
      const line = /^policy\.yaml, line (\d+)/.exec((thrown as Error).message)?.[1];
      if (line && box.current) selectLine(box.current, Number(line));
    }
  }
  async function save(change: Amendment, was: Record<string, unknown>): Promise<void> {
    if (!(await amend(change, was))) return;
    setDraft(null);
    toast("The Policy is saved.");
  }
  /** A motion has no `was` field, so check for concurrent edits here. */
  async function move(change: Amendment, was: Record<string, unknown>): Promise<void> {
    checkNoClash("The Policy", was, policy, amendmentOf(shown).policy);
    propose(change);
  }
  function discard(): void {
    conflicts.forget();
    setDraft(null);
    setError(null);
  }
  return (
    <>
      <div className="row">
        <button type="button" aria-pressed={!!tree} disabled={!treeOf(shown.text)} onClick={() => setQuery({})}>
          Form
        </button>
        <button type="button" aria-pressed={!tree} onClick={() => setQuery({ as: "yaml" })}>
          YAML
        </button>
        <span className="muted">
          {tree && "Checks, targets and escalation rules are under General. "}
          {policy.governance === "committee" && "The Committee governs this repo, so a change takes a vote."}
        </span>
      </div>
      {tree ? (
        <PolicyForm text={shown.text} tree={tree} readOnly={!mayEdit} fault={fault} onChange={edit} />
      ) : (
        <textarea
          ref={box}
          className="policy-text"
          aria-label="policy.yaml"
          spellCheck={false}
          autoCapitalize="off"
          readOnly={!mayEdit}
          value={shown.text}
          onFocus={() => setQuery({ as: "yaml" }, { replace: true })}
          onChange={({ target }) => edit(target.value)}
        />
      )}
      {mayEdit && (
        <div className="stack policy-foot">
          {conflicts.notice}
          {!fault && <Problem error={error} />}
          <div className="row">
            {maySave && (
              <button type="button" className="primary" disabled={!draft} onClick={() => attempt(save)}>
                Save the Policy
              </button>
            )}
            <button
              type="button"
              className={maySave ? undefined : "primary"}
              disabled={!draft}
              onClick={() => attempt(move)}
            >
              Put it to a vote
            </button>
            {draft && (
              <>
                <button type="button" onClick={discard}>
                  Discard
                </button>
                <Badge tone="warn">not saved</Badge>
              </>
            )}
          </div>
        </div>
      )}
      {offer}
    </>
  );
}

export function PolicyEditor(): ReactNode {
  const policy = useRead("policy_get", { repo: useRepo().repo });
  return <Loaded read={policy}>{(current) => <Editor policy={current} />}</Loaded>;
}
