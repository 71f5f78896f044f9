import { type ReactNode, useId } from "react";
import { Prose } from "./visible.tsx";

interface PageProps {
  title: string;
  /** A line under the title. */
  lead?: ReactNode;
  actions?: ReactNode;
  /** `full` is for diffs and graphs, and `narrow` for a single form. */
  width?: "narrow" | "full";
  children: ReactNode;
}

export function Page({ title, lead, actions, width, children }: PageProps): ReactNode {
  return (
    <main className="page" data-width={width}>
      <title>{`${title} · zz`}</title>
      <div className="page-head">
        <div>
          <h1 tabIndex={-1}>
            <Prose text={title} />
          </h1>
          {lead && <div className="muted row">{lead}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </main>
  );
}

interface PanelProps {
  title: string;
  actions?: ReactNode;
  /** No padding, for `.rows` or a table. */
  flush?: boolean;
  children: ReactNode;
}

export function Panel({ title, actions, flush, children }: PanelProps): ReactNode {
  const id = useId();
  return (
    <section className="panel" aria-labelledby={id}>
      <div className="panel-head">
        <h2 id={id}>
          <Prose text={title} />
        </h2>
        {actions && <div className="row">{actions}</div>}
      </div>
      <div className={flush ? undefined : "panel-body stack"}>{children}</div>
    </section>
  );
}

/** Named values. One with nothing to show is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          (value || value === 0) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{typeof value === "string" ? <Prose text={value} /> : value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
