import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Repo } from "../../src/client/index.ts";
import { client } from "../data/client.ts";
import { liveKey, useList, useWrite } from "../data/operations.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { Field } from "../ui/form.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Problem, Rows } from "../ui/states.tsx";

/** No stream tells of a new repo, so the lists of them are read again this often while their tab is in sight. */
export const REPOS_POLL_MS = 3_000;

export function RepoLink({ repo: { slug, owner, name } }: { repo: Repo }): ReactNode {
  return (
    <Link href={paths.repo(slug)} className="title">
      <span className="muted">{owner} /</span> {name}
    </Link>
  );
}

export function NewRepo({ primary }: { primary?: boolean }): ReactNode {
  const create = useWrite("repo_create");
  const [, navigate] = useLocation();
  return (
    <Action
      label="New repo"
      action="Make the repo"
      primary={primary}
      onSubmit={async ({ name = "", visibility, ...rest }) => {
        const { slug } = await create.mutateAsync({ name, visibility: visibility ? "public" : "private", ...rest });
        navigate(paths.repo(slug));
      }}
    >
      <Field label="Name">
        <input name="name" required autoCapitalize="off" />
      </Field>
      <Field label="Description" hint="optional">
        <input name="description" />
      </Field>
      <Field label="Default branch" hint="zz init changes it, if your checkout has no such branch">
        <input name="default_branch" defaultValue="main" autoCapitalize="off" />
      </Field>
      <label className="row">
        <input type="checkbox" name="visibility" /> Public: anyone who reaches this server can read it
      </label>
    </Action>
  );
}

async function watchedSlugs({ signal }: { signal: AbortSignal }): Promise<Set<string>> {
  const slugs = new Set<string>();
  for await (const { slug } of client.list("watch_list", {}, { signal })) slugs.add(slug);
  return slugs;
}

/** The repos that the viewer can read. */
export function Repos({ title }: { title: string }): ReactNode {
  const { data: me } = useMe();
  const repos = useList("repo_list", {}, { everyMs: REPOS_POLL_MS });
  const watched = useQuery({ queryKey: [...liveKey(null), "watched"], queryFn: watchedSlugs, enabled: !!me });
  const watch = useWrite("repo_watch");
  const empty = (
    <Empty title="There is no repo that you can see.">
      {me ? "Make one, or ask an owner for a Role." : "Private ones show once you have signed in."}
    </Empty>
  );
  return (
    <Panel title={title} flush>
      <Problem error={watch.error ?? watched.error} />
      <Rows list={repos} empty={empty}>
        {(repo) => {
          const isWatched = watched.data?.has(repo.slug);
          const verb = isWatched ? "Unwatch" : "Watch";
          return (
            <li key={repo.slug}>
              <div className="grow with-detail">
                <RepoLink repo={repo} />
                <span className="muted">{repo.description}</span>
              </div>
              <Badge>{repo.visibility}</Badge>
              {me && watched.data && (
                <button
                  type="button"
                  aria-label={`${verb} ${repo.slug}`}
                  onClick={() => watch.mutate({ repo: repo.slug, watch: !isWatched })}
                >
                  {verb}
                </button>
              )}
            </li>
          );
        }}
      </Rows>
    </Panel>
  );
}
