import type { ReactNode } from "react";
import { Linked } from "./links.tsx";
import { Facts } from "./page.tsx";

/** Any stored value, laid out as words, lists and named values. */
export function Value({ of }: { of: unknown }): ReactNode {
  if (of === null || of === undefined || (Array.isArray(of) && of.length === 0))
    return <span className="muted">none</span>;
  if (Array.isArray(of))
    return (
      <ul className="values">
        {of.map((item, index) => (
          <li key={index}>
            <Value of={item} />
          </li>
        ))}
      </ul>
    );
  if (typeof of === "object")
    return (
      <Facts
        facts={Object.fromEntries(Object.entries(of).map(([name, value]) => [name, <Value key={name} of={value} />]))}
      />
    );
  return (
    <span className="verbatim">
      {typeof of === "boolean" ? of ? "yes" : "no" : <Linked text={String(of)} asWritten />}
    </span>
  );
}
