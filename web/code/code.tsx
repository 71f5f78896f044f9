import "./code.css";
import { Fragment, type ReactNode } from "react";
import { Link } from "wouter";
import { shellWord, shortCommit } from "../../src/protocol/words/plain.ts";
import { type ItemOf, useList, useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useParameter } from "../diff/query.ts";
import { Visible, visible } from "../diff/visible.tsx";
import { paths, withQuery } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { Page, Panel } from "../ui/page.tsx";
import { Empty, Loaded, Rows } from "../ui/states.tsx";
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

function EmptyRepo(): ReactNode {
  const { clone_url, default_branch, is } = useRepo();
  return (
    <Page title="This repo has no commits yet">
      {is("maintainer") && (
        <Panel title="Push what you have">
          <pre className="verbatim command">
            git push {shellWord(clone_url)} {shellWord(`HEAD:refs/heads/${default_branch}`)}
          </pre>
          <p className="muted">Or post a task: the first Changeset that lands becomes the first commit.</p>
        </Panel>
      )}
      <ClonePanel />
    </Page>
  );
}

function Crumbs({ path, commit }: { path: string; commit?: string }): ReactNode {
  const { repo, name } = useRepo();
  const parts = path.split("/");
  return (
    <nav aria-label="Folders above" className="row">
      <Link href={paths.code(repo, { commit })}>{name}</Link>/
      {parts.slice(0, -1).map((part, index) => (
        <Fragment key={index}>
          <Link href={paths.code(repo, { commit, path: parts.slice(0, index + 1).join("/") })}>{visible(part)}</Link>/
        </Fragment>
      ))}
    </nav>
  );
}

function TreeRow({
  item: { path, kind, summary, stale, size },
  commit,
}: {
  item: ItemOf<"tree_list">;
  commit?: string;
}): ReactNode {
  return (
    <li className="tree-row">
      <Link className={kind === "folder" ? undefined : "title"} href={paths.code(useRepo().repo, { path, commit })}>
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
  const { repo, name, head, default_branch, shard_of } = useRepo();
  const [[given], [pinned]] = [useParameter("path"), useParameter("commit")];
  const path = given?.replace(/\/$/, "") ?? "";
  const commit = pinned ?? head;
  const list = useList("tree_list", { repo, path: path || undefined, commit: pinned, limit: PAGE_ITEMS });
  if (!commit) return <EmptyRepo />;
  const items = list.data ?? [];
  const isFile = items[0]?.path === path;
  const file = isFile
    ? items[0]
    : items.find(({ path, kind }) => kind === "file" && /^readme(?:\.md|\.markdown|\.txt)?$/i.test(nameOf(path)));
  const lead = (
    <>
      {path && <Crumbs path={path} commit={pinned} />}
      <Link href={paths.commit(repo, commit)}>
        <Badge tone={pinned ? "warn" : undefined}>
          {pinned ? "" : default_branch} at {shortCommit(commit)}
        </Badge>
      </Link>
      {pinned && <Link href={paths.code(repo, { path })}>Go to the head</Link>}
    </>
  );
  const actions = (
    <>
      <Link className="button" href={withQuery(`/${repo}/commits`, { path, commit: pinned })}>
        History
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
                {(item) => <TreeRow key={item.path} item={item} commit={pinned} />}
              </Rows>
            </div>
          )}
          {file && <FilePanel item={file} commit={pinned} />}
        </div>
        <aside className="stack" aria-label="About this code">
          {list.data && !pinned && !shard_of && <RungPanel path={path} />}
          {pinned && isFile && file?.summary && (
            <Panel title="Rung">
              <p className="verbatim">{file.summary}</p>
            </Panel>
          )}
          {!path && <ClonePanel />}
        </aside>
      </div>
    </Page>
  );
}
