import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Shard } from "../../src/client/index.ts";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useList, useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Page } from "../ui/page.tsx";
import { Empty, Rows } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { titleOf } from "../ui/visible.tsx";

const INDENT_PX = 22;

function ShardRow({ shard: { slug, worker, task, base, created_at } }: { shard: Shard }): ReactNode {
  const { repo } = useRepo();
  const { data } = useRead("task_get", { repo, task }, { fixed: true });
  const depth = slug.slice(slug.indexOf("/")).split("[").length - 2;
  return (
    <li>
      <div className="grow" style={{ paddingLeft: depth * INDENT_PX }}>
        {depth > 0 && "↳ "}
        <Link className="title" href={paths.code(slug)}>
          {data ? titleOf(data.description) : task}
        </Link>
        <div className="muted">
          <Agent name={worker} /> · <Time at={created_at} />
          {base && ` · from ${shortCommit(base)}`}
        </div>
      </div>
      <Link href={paths.ask(repo, task)}>Its task</Link>
    </li>
  );
}

/** They come in the order of their slugs, and a shard's slug begins with its parent's. */
export function ShardsPage(): ReactNode {
  const list = useList("shard_list", { repo: useRepo().repo });
  return (
    <Page title="Shards" lead="Where workers push work in progress, each under its parent.">
      <div className="panel">
        <Rows
          list={list}
          empty={<Empty title="There are no shards now.">A worker makes one to push its work on a task to.</Empty>}
        >
          {(shard) => <ShardRow key={shard.slug} shard={shard} />}
        </Rows>
      </div>
    </Page>
  );
}
