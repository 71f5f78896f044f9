import { useFragment } from "../data/address.ts";
import { linesIn } from "../paths.ts";
import { CommitLink } from "../ui/links.tsx";
import { FirstPush } from "./first-push.tsx";
import { LineStory } from "./line-story.tsx";
import { RefPicker, useNamedRef } from "./refs.tsx";
import "./code.css";
import { Fragment, type ReactNode } from "react";
import { Link } from "wouter";
import { shellWord } from "../../src/protocol/words/plain.ts";
import { useParameter } from "../data/address.ts";
import { type ItemOf, useList, useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { Page, Panel } from "../ui/page.tsx";
import { Empty, Loaded, Rows } from "../ui/states.tsx";
import { Prose, Visible, visible } from "../ui/visible.tsx";
import { FilePanel } from "./file.tsx";
import { nameOf, rungPathOf, sizeText } from "./names.ts";
import { RungSummary } from "./rung.tsx";

const PAGE_ITEMS = 200;

function ClonePanel(): ReactNode {
  const { clone_url, visibility } = useRepo();
  return (
    <Panel title="Clone">
      <pre className="verbatim command">git clone {shellWord(clone_url)}</pre>
      {visibility === "private" && <p className="muted">When git asks for a password, give it a token.</p>}
    </Panel>
  );
}

function Crumbs({ path, at: ref }: { path: string; at?: string }): ReactNode {
  const { repo, name } = useRepo();
  const parts = path.split("/");
  return (
    <nav aria-label="Folders above" className="row">
      <Link href={paths.code(repo, { ref })}>{name}</Link>/
      {parts.slice(0, -1).map((part, index) => (
        <Fragment key={index}>
          <Link href={paths.code(repo, { ref, path: parts.slice(0, index + 1).join("/") })}>{visible(part)}</Link>/
        </Fragment>
      ))}
    </nav>
  );
}

function TreeRow({
  item: { path, kind, summary, stale, size },
  at: ref,
}: {
  item: ItemOf<"tree_list">;
  at?: string;
}): ReactNode {
  return (
    <li className="tree-row">
      <Link className={kind === "folder" ? undefined : "title"} href={paths.code(useRepo().repo, { path, ref })}>
        <Visible text={nameOf(path) + (kind === "folder" ? "/" : "")} />
      </Link>
      <span className="muted tree-summary">
        {stale && <Badge tone="warn">stale</Badge>} {summary?.split("\n", 1)[0]}
      </span>
      <small className="muted">{kind === "link" || kind === "submodule" ? kind : sizeText(size)}</small>
    </li>
  );
}

function RungPanel({ path }: { path: string }): ReactNode {
  const { repo } = useRepo();
  const read = useRead("ladder_read", { repo, path: rungPathOf(path) });
  return (
    <Panel title="Rung" actions={<Link href={paths.rung(repo, rungPathOf(path))}>Sources and parts</Link>}>
      <Loaded read={read}>{(rung) => <RungSummary rung={rung} />}</Loaded>
    </Panel>
  );
}

export function CodePage(): ReactNode {
  const { repo, name, head, shard_of } = useRepo();
  const [given] = useParameter("path");
  const { ref, read: named } = useNamedRef();
  const [line] = linesIn(useFragment()) ?? [];
  const path = given?.replace(/\/$/, "") ?? "";
  const pinned = named.data?.commit;
  const commit = ref ? pinned : head;
  const list = useList(
    "tree_list",
    { repo, path: path || undefined, commit: pinned, limit: PAGE_ITEMS },
    { enabled: !!commit },
  );
  const picker = <RefPicker chosen={ref} hrefOf={(ref) => paths.code(repo, { path, ref })} />;
  if (!commit)
    return (
      <Page title={ref ? name : "This repo has no commits yet"} lead={picker}>
        {ref ? (
          <Loaded read={named}>{() => null}</Loaded>
        ) : (
          <>
            <FirstPush />
            <ClonePanel />
          </>
        )}
      </Page>
    );
  const items = list.data ?? [];
  const isFile = items[0]?.path === path;
  const file = isFile
    ? items[0]
    : items.find(({ path, kind }) => kind === "file" && /^readme(?:\.md|\.markdown|\.txt)?$/i.test(nameOf(path)));
  const lead = (
    <>
      {picker}
      {path && <Crumbs path={path} at={ref} />}
      <span>
        at <CommitLink commit={commit} />
      </span>
      {ref && <Link href={paths.code(repo, { path })}>Go to the head</Link>}
    </>
  );
  const actions = (
    <>
      <Link className="button" href={paths.commits(repo, { path, ref })}>
        History
      </Link>
      <Link className="button" href={paths.compare(repo, { head: ref })}>
        Compare
      </Link>
      <Link className="button" href={paths.shards(repo)}>
        Shards
      </Link>
    </>
  );
  return (
    <Page title={visible(nameOf(path)) || name} lead={lead} actions={actions}>
      <div className="with-side">
        <div className="stack">
          {!isFile && (
            <div className="panel">
              <Rows list={list} empty={<Empty title="There are no files at this commit." />}>
                {(item) => <TreeRow key={item.path} item={item} at={ref} />}
              </Rows>
            </div>
          )}
          {file && <FilePanel item={file} commit={pinned} />}
        </div>
        <aside className={isFile ? "stack beside-code" : "stack"} aria-label="About this code">
          {isFile &&
            !shard_of &&
            (line ? (
              <LineStory path={path} commit={commit} line={line} />
            ) : (
              <p className="muted">Click a line's number to see its task, run, review and commit.</p>
            ))}
          {list.data && !pinned && !shard_of && <RungPanel path={path} />}
          {pinned && isFile && file?.summary && (
            <Panel title="Rung">
              <p className="verbatim">
                <Prose text={file.summary} />
              </p>
            </Panel>
          )}
          {!path && <ClonePanel />}
        </aside>
      </div>
    </Page>
  );
}
