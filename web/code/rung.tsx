import type { ReactNode } from "react";
import { Link } from "wouter";
import {
  isEmbedded,
  NOTE_TARGET_OF_KIND,
  REPO_RUNG,
  type Rung,
  RungKind,
  type Source,
} from "../../src/protocol/nouns/rung.ts";
import { useParameter } from "../data/address.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { LaneLink } from "../ui/links.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Facts, Page, Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { Prose, visible } from "../ui/visible.tsx";

export function RungSummary({ rung: { summary, signature, stale, written_by } }: { rung: Rung }): ReactNode {
  const isParsed = !written_by || written_by.kind === "parser";
  return (
    <>
      {signature && (
        <pre className="verbatim">
          <Prose text={signature} />
        </pre>
      )}
      {isParsed ? (
        <p className="verbatim">
          <Prose text={summary} />
        </p>
      ) : (
        <Markdown text={summary} />
      )}
      <p className="muted row">
        {stale && <Badge tone="warn">the code has changed since</Badge>}
        Written by {written_by?.name ?? (isParsed ? "the parser" : `its ${written_by.kind}`)}
      </p>
    </>
  );
}

/** Where to see the thing that a rung describes. */
function addressOf(repo: string, { kind, path, lines }: Rung): string | undefined {
  if (NOTE_TARGET_OF_KIND[kind] === "changeset") return paths.commit(repo, path.replace(/\/.*/s, ""));
  if (NOTE_TARGET_OF_KIND[kind] !== "code") return undefined;
  const file = kind === "function" || kind === "lines" ? path.replace(/#+[^#]*$/, "") : path;
  return paths.code(repo, { path: kind === "repo" ? undefined : file.replace(/^\.\//, ""), lines });
}

function SourceRow({ source: { kind, ref, title, author, at } }: { source: Source }): ReactNode {
  const { repo } = useRepo();
  const pathTo = new Map([
    ["commit", paths.commit],
    ["changeset", paths.changeset],
    ["task", paths.ask],
  ]).get(ref.startsWith("ask-") ? "task" : kind);
  const text = visible(title || ref);
  return (
    <li>
      <div className="grow">
        {pathTo ? (
          <Link className="title" href={pathTo(repo, encodeURIComponent(ref))}>
            {text}
          </Link>
        ) : (
          text
        )}
        <div className="muted">
          {kind} {author && `· ${author}`} {at && <Time at={at} />}
        </div>
      </div>
    </li>
  );
}

function RungView({ rung }: { rung: Rung }): ReactNode {
  const { repo } = useRepo();
  return (
    <div className="with-side">
      <div className="stack">
        <Panel title="Summary">
          <RungSummary rung={rung} />
        </Panel>
        {rung.children.length > 0 && (
          <Panel title="Parts" flush>
            <ul className="rows">
              {rung.children.map((child) => {
                const { path, kind, summary } = isEmbedded(child)
                  ? child
                  : { path: child.ref, kind: undefined, summary: "" };
                return (
                  <li key={path}>
                    <Link href={paths.rung(repo, path, kind)}>
                      {visible(path.startsWith(rung.path) ? path.slice(rung.path.length).replace(/^[#/]/, "") : path)}
                    </Link>
                    <span className="muted grow">{summary}</span>
                  </li>
                );
              })}
            </ul>
          </Panel>
        )}
      </div>
      <Panel title="Sources" flush>
        {rung.sources.length === 0 && <Empty title="It names no sources." />}
        <ul className="rows">
          {rung.sources.map((source) => (
            <SourceRow key={source.kind + source.ref} source={source} />
          ))}
        </ul>
      </Panel>
    </div>
  );
}

function LadderRung({ path, kind }: { path: string; kind?: RungKind }): ReactNode {
  const { repo, name } = useRepo();
  const read = useRead("ladder_read", { repo, path, kind });
  const address = read.data && addressOf(repo, read.data);
  return (
    <Page
      title={path === REPO_RUNG ? name : visible(path)}
      lead={read.data && <Badge>{read.data.kind} rung</Badge>}
      actions={
        address && (
          <Link className="button" href={address}>
            See the code
          </Link>
        )
      }
    >
      <Loaded read={read}>{(rung) => <RungView rung={rung} />}</Loaded>
    </Page>
  );
}

function InsightView({ id }: { id: string }): ReactNode {
  const { repo } = useRepo();
  return (
    <Page title="Insight">
      <Loaded read={useRead("insight_get", { repo, insight: id })}>
        {({ kind, text, from, at, lane, paths: about, retired }) => (
          <Panel title={kind === "trap" ? "A trap to avoid" : "A norm to follow"}>
            <Markdown text={text} />
            <Facts
              facts={{
                From: <Agent name={from} />,
                Posted: <Time at={at} />,
                Lane: <LaneLink lane={lane} />,
                About: about?.map(visible).join(", "),
                Retired: retired && `By ${retired.by}${retired.reason ? `: ${retired.reason}` : ""}`,
              }}
            />
          </Panel>
        )}
      </Loaded>
    </Page>
  );
}

export function RungPage(): ReactNode {
  const [[path = REPO_RUNG], [kind]] = [useParameter("path"), useParameter("kind")];
  return kind === "insight" ? (
    <InsightView id={path} />
  ) : (
    <LadderRung path={path} kind={RungKind.safeParse(kind).data} />
  );
}
