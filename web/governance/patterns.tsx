import { type ReactNode, useDeferredValue, useState } from "react";
import { Role } from "../../src/protocol/nouns/role.ts";
import { matchesText, type Patterns } from "../../src/protocol/words/matches.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { FieldError } from "../ui/field-errors.ts";
import { Field, type Values } from "../ui/form.tsx";
import { visible } from "../ui/visible.tsx";

/** How many files some patterns match at the head, for someone who may ask. */
export function Matches({ patterns, as }: Patterns): ReactNode {
  const { repo, is } = useRepo();
  const { data } = useRead(
    "paths_match",
    { repo, patterns, as },
    { enabled: patterns.length > 0 && is("contributor") },
  );
  return (
    <p className="muted" aria-live="polite">
      {data && visible(matchesText(patterns, data))}
    </p>
  );
}

/** The patterns in a box that has one on each line. Undefined if it has none. */
export function linesOf(text = ""): string[] | undefined {
  const lines = text.split("\n").flatMap((line) => line.trim() || []);
  return lines.length > 0 ? lines : undefined;
}

interface PathsProps {
  label: string;
  name: string;
  as: Patterns["as"];
  paths?: string[];
}

/** A list of path patterns. It counts the files as one types. */
export function PathsField({ label, name, as, paths = [] }: PathsProps): ReactNode {
  const [text, setText] = useState(paths.join("\n"));
  return (
    <>
      <Field label={label} hint="one on each line, such as billing/; empty for the whole repo">
        <textarea
          name={name}
          className="short"
          rows={2}
          value={text}
          spellCheck={false}
          autoCapitalize="off"
          onChange={({ target }) => setText(target.value)}
        />
      </Field>
      <Matches patterns={linesOf(useDeferredValue(text)) ?? []} as={as} />
    </>
  );
}

export function GrantPathsField({ paths }: { paths?: string[] }): ReactNode {
  return <PathsField label="Only on these paths" name="paths" as="grant" paths={paths} />;
}

/** The Role and the paths in a form that has `GrantPathsField`. No Role revokes the grant. */
export function grantOf({ role, paths: typed }: Values): { role: Role | null; paths?: string[] } {
  const paths = role ? linesOf(typed) : undefined;
  if (role === "owner" && paths) throw new FieldError("paths", "An owner governs the whole repo, so leave this empty.");
  return { role: role ? Role.parse(role) : null, paths };
}
