import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useParameter } from "../data/address.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useSettled } from "../data/settled.ts";
import { Badge } from "../ui/badge.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Panel } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Time } from "../ui/text.tsx";
import { visible } from "../ui/visible.tsx";

type Ref = Output<"ref_get">;

const SHOWN = 200;

/** The branch, tag or commit that the address names, if it names one. */
export function useNamedRef(): { ref: string | undefined; read: UseQueryResult<Ref> } {
  const { repo } = useRepo();
  const [ref] = useParameter("ref");
  return { ref, read: useRead("ref_get", { repo, ref: ref ?? "" }, { enabled: !!ref }) };
}

function Choices({ hrefOf, onChosen }: { hrefOf(name: string): string; onChosen(): void }): ReactNode {
  const { repo, default_branch } = useRepo();
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  const which = { repo, query: useSettled(typed.trim()), limit: SHOWN };
  const branches = useRead("ref_list", { ...which, kind: "branch" }, { keepsLast: true });
  const tags = useRead("ref_list", { ...which, kind: "tag" }, { keepsLast: true });
  const nameOf = ({ name, kind }: Ref): string =>
    kind === "tag" && branches.data?.items.some((branch) => branch.name === name) ? `tags/${name}` : name;
  return (
    <>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          const name = typed.trim();
          const listed = [branches, tags]
            .flatMap(({ data }) => data?.items ?? [])
            .filter((ref) => ref.name.includes(name));
          const [first] = listed.some((ref) => ref.name === name) ? [] : listed;
          if (name) navigate(hrefOf(first ? nameOf(first) : name));
          onChosen();
        }}
      >
        <input
          aria-label="Find a branch or a tag"
          placeholder="Find a branch or a tag, or enter a commit"
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      </form>
      {Object.entries({ Branches: branches, Tags: tags }).map(([title, read]) => (
        <Panel
          key={title}
          title={title}
          flush
          actions={read.data?.next_cursor && <span className="muted">The newest {SHOWN}</span>}
        >
          <Loaded read={read}>
            {({ items }) => (
              <ul className="rows ref-list">
                {items.length === 0 && <li className="muted">None</li>}
                {items.map((ref) => (
                  <li key={ref.name}>
                    <Link className="title grow" href={hrefOf(nameOf(ref))} onClick={onChosen}>
                      {visible(ref.name)}
                    </Link>
                    {nameOf(ref) === default_branch && <Badge>default</Badge>}
                    <span className="muted">
                      <Time at={ref.at} />
                    </span>
                  </li>
                ))}
              </ul>
            )}
          </Loaded>
        </Panel>
      ))}
    </>
  );
}

interface Props {
  /** What is being chosen. */
  label?: string;
  /** Without one, it is the default branch. */
  chosen: string | undefined;
  /** Gets no name for the default branch. */
  hrefOf(ref: string | undefined): string;
}

export function RefPicker({ label = "Branch or tag", chosen, hrefOf }: Props): ReactNode {
  const { default_branch } = useRepo();
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  const name = visible(chosen?.replace(/^[0-9a-f]{40}$/, shortCommit) ?? default_branch);
  return (
    <>
      <button
        type="button"
        className="ref-picker"
        aria-haspopup="dialog"
        aria-label={`${label}: ${name}`}
        onClick={() => setOpen(true)}
      >
        <code>{name}</code> ▾
      </button>
      {isOpen && (
        <Dialog title={label} onClose={close}>
          <Choices hrefOf={(ref) => hrefOf(ref === default_branch ? undefined : ref)} onChosen={close} />
          <div>
            <button type="button" onClick={close}>
              Close
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}
