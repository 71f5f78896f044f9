import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Output } from "../../src/protocol/operations/registry.ts";
import { useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { State } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { Field, type Values } from "../ui/form.tsx";
import { Linked } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { TargetSelect, useTargets } from "../ui/targets.tsx";
import { toast } from "../ui/toast.tsx";

interface Props {
  changeset: Output<"changeset_get">;
}

export function StackPanel({ changeset: { id, stack } }: Props): ReactNode {
  const { repo } = useRepo();
  if (stack.length === 0) return null;
  return (
    <Panel title="Its stack, in the order of landing" flush>
      <ol className="rows">
        {stack.map((piece) => (
          <li key={piece.id} aria-current={piece.id === id}>
            <span className="grow">
              {piece.id === id ? (
                <strong>{piece.title}</strong>
              ) : (
                <Link href={paths.changeset(repo, piece.id)}>{piece.title}</Link>
              )}
            </span>
            <State state={piece.state} />
          </li>
        ))}
      </ol>
    </Panel>
  );
}

function noticeOf({ state, held, revised_by }: Props["changeset"]): string | undefined {
  if (state === "moved") return `zz has moved this change onto a new base. Its new revision is ${revised_by}.`;
  return held ? `It is held, since ${held}.` : undefined;
}

/** Says why a change is not going anywhere. */
export function HeldOrMoved({ changeset }: Props): ReactNode {
  const text = noticeOf(changeset);
  return (
    text && (
      <p className="notice" data-tone="warn">
        <span>
          <Linked text={text} />
        </span>
      </p>
    )
  );
}

export function Backport({ changeset: { id, state, target } }: Props): ReactNode {
  const { repo, is } = useRepo();
  const [, navigate] = useLocation();
  const backport = useWrite("backport");
  const others = useTargets().filter((name) => name !== target);
  async function submit({ to = "" }: Values): Promise<void> {
    const made = await backport.mutateAsync({ repo, id, to });
    toast(made.task ? `It conflicts on ${to}, so it is now a task.` : `Proposed for ${to}.`);
    navigate(made.task ? paths.ask(repo, made.task) : paths.changeset(repo, made.id));
  }
  if (state !== "merged" || others.length === 0 || !is("contributor")) return null;
  return (
    <Action label="Backport…" title="Make this change on another branch" action="Propose it" onSubmit={submit}>
      <Field label="To" hint="it is reviewed there, and becomes a task if it conflicts">
        <TargetSelect name="to" names={others} />
      </Field>
    </Action>
  );
}
