import type { ReactNode } from "react";
import { SearchKind } from "../../src/protocol/operations/search.ts";
import { shownStateOf } from "../../src/protocol/words/ask.ts";
import { client } from "../data/client.ts";
import { paths, withQuery } from "../paths.ts";
import { Badge, ChangeState, State } from "../ui/badge.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Loading, Problem } from "../ui/states.tsx";
import { Prose, titleOf, visible } from "../ui/visible.tsx";
import "./search.css";
import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { KeyboardEvent } from "react";
import { Link } from "wouter";
import type { Input, Output } from "../../src/client/index.ts";

const SHOWN = 20;

/** What the Ladder knows besides the text of files. */
const NOTE_KINDS = SearchKind.exclude(["file", "function", "lines", "filechange"]).options;

interface Props {
  query: string;
  /** The repo to search. Without one, it is every repo that the viewer can read. */
  repo?: string;
}

/** Text in which the query's words are marked. */
function Marked({ text, query }: { text: string; query: string }): ReactNode {
  const words = query.match(/[\p{L}\p{N}_]{2,}/gu)?.sort((one, other) => other.length - one.length);
  // A word as short as "is" would be marked inside many others.
  const patterns = words?.map((word) => (word.length > 3 ? word : `(?<!\\p{L})${word}(?!\\p{L})`));
  return (patterns ? text.split(new RegExp(`(${patterns.join("|")})`, "iu")) : [text]).map((piece, index) =>
    index % 2 === 0 ? <Prose key={index} text={piece} /> : <mark key={index}>{piece}</mark>,
  );
}

function Hit({
  href,
  title,
  where,
  children,
}: {
  href: string;
  title: ReactNode;
  where?: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <li>
      <span className="grow">
        <Link href={href} className="title">
          {title}
        </Link>
      </span>
      {where && <span className="muted">{where}</span>}
      {children}
    </li>
  );
}

function Group({
  title,
  more,
  children,
}: {
  title: string;
  more?: string;
  children: ReactNode[] | undefined;
}): ReactNode {
  if (!children?.length) return null;
  return (
    <Panel
      title={title}
      flush
      actions={
        more &&
        children.length === SHOWN && (
          <Link href={more} aria-label={`See all: ${title}`}>
            See all
          </Link>
        )
      }
    >
      <ul className="rows">{children}</ul>
    </Panel>
  );
}

function CodeHits({ items, query, repo }: Props & Output<"code_search">): ReactNode {
  return (
    <Group title="Code">
      {items.map(({ repo: where, path, lines, snippet, exact }) => (
        <Hit
          key={`${where} ${path}`}
          href={paths.code(where, { path, lines: lines ?? undefined })}
          title={visible(path) + (lines ? `:${lines[0]}` : "")}
          where={repo ? undefined : where}
        >
          {exact && <Badge tone="good">exact</Badge>}
          {snippet && (
            <pre className="snippet">
              <Marked text={snippet} query={query} />
            </pre>
          )}
        </Hit>
      ))}
    </Group>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const links = [...event.currentTarget.querySelectorAll<HTMLElement>("a.title")];
  (
    links[links.indexOf(event.target as HTMLElement) + step] ??
    (step < 0 ? document.querySelector<HTMLElement>("search input") : null)
  )?.focus();
}

/** A search is not made again as the history moves on, so its results stay put while they are read. */
function useFound<N extends "work_search" | "code_search" | "ladder_search">(
  name: N,
  input: Input<N>,
): UseQueryResult<Output<N>> {
  return useQuery({
    queryKey: ["search", name, input],
    gcTime: 0,
    refetchOnWindowFocus: false,
    queryFn: ({ signal }) => client.call(name, input, { signal }),
  });
}

export function Results({ query, repo }: Props): ReactNode {
  const input = { repo, query, limit: SHOWN };
  const work = useFound("work_search", input);
  const code = useFound("code_search", input);
  const notes = useFound("ladder_search", { ...input, kinds: NOTE_KINDS });
  const reads = [work, code, notes];
  const failed = reads.find(({ error }) => error);
  const found = [work.data?.tasks, work.data?.changesets, code.data?.items, notes.data?.items];
  const where = (slug: string): string | undefined => (repo ? undefined : slug);
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only moves the focus among the links inside it
    <div className="stack results" onKeyDown={moveFocus}>
      {failed && <Problem error={failed.error} retry={failed.refetch} />}
      <Group title="Tasks" more={repo && paths.tasks(repo, { q: query })}>
        {work.data?.tasks.map((task) => (
          <Hit
            key={task.repo + task.id}
            href={paths.ask(task.repo, task.id)}
            title={<Marked text={task.title} query={query} />}
            where={where(task.repo)}
          >
            <State state={shownStateOf(task)} />
          </Hit>
        ))}
      </Group>
      <Group title="Changes" more={repo && withQuery(paths.reviews(repo), { q: query })}>
        {work.data?.changesets.map((change) => (
          <Hit
            key={change.repo + change.id}
            href={paths.changeset(change.repo, change.id)}
            title={<Marked text={change.title} query={query} />}
            where={where(change.repo)}
          >
            <ChangeState of={change} />
          </Hit>
        ))}
      </Group>
      {code.data && <CodeHits {...code.data} query={query} repo={repo} />}
      <Group title="Commits, summaries and Insights">
        {notes.data?.items.map(({ repo: slug, path, kind, summary, stale }) => (
          <Hit
            key={`${slug} ${kind} ${path}`}
            href={kind === "changeset" ? paths.commit(slug, path) : paths.rung(slug, path, kind)}
            title={<Marked text={titleOf(summary) || path} query={query} />}
            where={where(slug)}
          >
            {stale && <Badge tone="warn">stale</Badge>}
            <Badge>{kind === "changeset" ? "commit" : kind}</Badge>
          </Hit>
        ))}
      </Group>
      {reads.some(({ isPending }) => isPending) && <Loading />}
      {found.every((items) => items?.length === 0) && (
        <div className="panel">
          <Empty title="Nothing matches.">Try fewer words, an identifier or a path.</Empty>
        </div>
      )}
    </div>
  );
}
