import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { ROOT_LANE } from "../../src/protocol/names.ts";
import type { Cascade } from "../../src/protocol/nouns/cascade.ts";
import type { Lane } from "../../src/protocol/nouns/lane.ts";
import { some } from "../../src/protocol/text.ts";
import { usdText } from "../../src/protocol/words/plain.ts";
import { client } from "../data/client.ts";
import { useRead, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useSettled } from "../data/settled.ts";
import { paths } from "../paths.ts";
import { useRights } from "../tasks/rights.ts";
import { Badge, State } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import type { Values } from "../ui/form.tsx";
import { Field } from "../ui/form.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Agent } from "../ui/text.tsx";

const REACH = "reach ";

export function isOwnCascade({ trigger, origin, repo }: Lane): boolean {
  return trigger.kind === "cascade" && origin?.repo === repo;
}

/** The server gives an id in place of the name of a repo that the viewer can't read. */
export function repoName(slugOrId: string): string {
  return slugOrId.includes("/") ? slugOrId : "a private repo";
}

export function CascadeRepos({ id }: { id: string }): ReactNode {
  return (
    <Loaded read={useRead("cascade_get", { repo: useRepo().repo, cascade: id })}>
      {({ targets, paused, spent_usd }) => (
        <Panel
          title="Its repos"
          flush
          actions={
            <span className="muted">
              {targets.filter(({ state }) => state === "merged").length} of {targets.length} merged ·{" "}
              {usdText(spent_usd)}
            </span>
          }
        >
          {paused && (
            <p className="notice" data-tone="warn">
              It opens no more for now: {paused}
            </p>
          )}
          <ExpandableList items={targets} empty={<Empty title="It reaches no repo that you can see." />}>
            {({ repo, through, state }) => (
              <li key={repo}>
                <div className="grow">
                  {repo.includes("/") ? (
                    <Link
                      href={state === "queued" || state === "unreachable" ? paths.repo(repo) : paths.lane(repo, id)}
                    >
                      {repo}
                    </Link>
                  ) : (
                    "A private repo"
                  )}
                  {state === "queued" && through.length > 0 && (
                    <p className="muted">after {some(through.map(repoName))}</p>
                  )}
                </div>
                <State state={state} />
              </li>
            )}
          </ExpandableList>
        </Panel>
      )}
    </Loaded>
  );
}

/** For a Lane that another repo's cascade has opened here. */
export function IncomingCascade({ lane }: { lane: Lane }): ReactNode {
  const { repo } = useRepo();
  const accept = useWrite("cascade_accept");
  const { coordinates } = useRights(ROOT_LANE);
  const { id, trigger, origin, awaits_acceptance } = lane;
  if (trigger.kind !== "cascade" || !origin || isOwnCascade(lane)) return null;
  return (
    <div className="notice" data-tone={awaits_acceptance && "warn"}>
      <p>
        <Agent name={trigger.proposed_by} /> started this cascade in{" "}
        {origin.repo.includes("/") ? (
          <Link href={paths.lane(origin.repo, id)}>{origin.repo}</Link>
        ) : (
          repoName(origin.repo)
        )}
        .{awaits_acceptance && " They may not post here, so no agent gets its task until a coordinator accepts it."}
      </p>
      {awaits_acceptance && coordinates && (
        <Action
          label="Accept the cascade"
          action="Accept it"
          primary
          onSubmit={() => accept.mutateAsync({ repo, cascade: id })}
        >
          <Markdown text={lane.objective} />
        </Action>
      )}
    </div>
  );
}

/** The fields of a new cascade, with a dry run that follows them. */
function CascadeFields(): ReactNode {
  const { repo, visibility } = useRepo();
  const [typed, setTyped] = useState({ name: "", patch: "" });
  const { name, patch } = useSettled(typed);
  const input = {
    repo,
    description: "A dry run",
    package: name.trim() || undefined,
    patch: patch.trim() ? `${patch.trim()}\n` : undefined,
    dry_run: true,
  };
  const preview = useQuery({
    queryKey: ["cascade", input],
    gcTime: 0,
    placeholderData: (last) => last,
    queryFn: (): Promise<Cascade> => client.call("cascade_start", input),
  });
  return (
    <>
      <Field label="Description" hint="the task that each dependent repo gets">
        <textarea name="description" required />
      </Field>
      <Field label="Package" hint="empty for every package of this repo">
        <input
          name="package"
          autoCapitalize="off"
          onChange={({ target }) => setTyped({ ...typed, name: target.value })}
        />
      </Field>
      <Field label="Patch" hint="optional: a unified diff to try in each">
        <textarea
          name="patch"
          className="short"
          spellCheck={false}
          onChange={({ target }) => setTyped({ ...typed, patch: target.value })}
        />
      </Field>
      <fieldset className="plain stack">
        <legend>Repos to reach</legend>
        {visibility === "private" && (
          <p className="muted">
            This repo is private. Whoever reads one that you tick will see the description and the patch.
          </p>
        )}
        <Loaded read={preview}>
          {({ targets }) => (
            <>
              {targets.length === 0 && <p className="muted">No repo that you can see depends on this one.</p>}
              <input type="hidden" name="offered" value={targets.length} />
              {targets.map(({ repo: dependent, needs_acceptance, patch_applies }) => (
                <label key={dependent} className="row">
                  <input type="checkbox" name={REACH + dependent} defaultChecked={visibility === "public"} />{" "}
                  {dependent}
                  {needs_acceptance && <Badge>must accept it</Badge>}
                  {patch_applies === false && <Badge tone="warn">the patch doesn't apply</Badge>}
                </label>
              ))}
            </>
          )}
        </Loaded>
      </fieldset>
    </>
  );
}

export function StartCascade(): ReactNode {
  const { repo, visibility, is } = useRepo();
  const [, navigate] = useLocation();
  const start = useWrite("cascade_start");

  async function submit({ description = "", package: name, patch, offered, ...rest }: Values): Promise<void> {
    const ticked = Object.keys(rest).map((key) => key.slice(REACH.length));
    // With no list, a public repo's cascade is also offered to the dependents that its starter can't see.
    const reachesAll = visibility === "public" && ticked.length === Number(offered);
    if (!reachesAll && ticked.length === 0) throw new Error("Tick at least one repo for it to reach.");
    const { id } = await start.mutateAsync({
      repo,
      description,
      package: name,
      patch: patch && `${patch}\n`,
      confirm: reachesAll ? undefined : ticked,
    });
    navigate(paths.lane(repo, id as string));
  }

  if (!is("contributor")) return null;
  return (
    <Action label="Start a cascade" action="Start it" onSubmit={submit}>
      <CascadeFields />
    </Action>
  );
}
