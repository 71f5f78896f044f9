import type { ReactNode } from "react";
import { Link } from "wouter";
import { splitSlug } from "../../src/protocol/names.ts";
import type { Need } from "../../src/protocol/nouns/need.ts";
import { paths } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { ExpandableList } from "../ui/expandable-list.tsx";
import { Panel } from "../ui/page.tsx";
import { withoutCommand } from "../ui/screen-words.ts";
import { Time } from "../ui/text.tsx";

/** What holds up the most work comes first. */
const GROUPS = ["Needs attention", "Questions", "Reviews", "Votes and requests", "Reports"] as const;

const GROUP_OF: Record<Need["kind"], (typeof GROUPS)[number]> = {
  attention: "Needs attention",
  red_head: "Needs attention",
  queue: "Needs attention",
  paused: "Needs attention",
  budget: "Needs attention",
  tripwire: "Needs attention",
  incident: "Needs attention",
  mirror: "Needs attention",
  question: "Questions",
  review: "Reviews",
  pull_request: "Reviews",
  ballot: "Votes and requests",
  request: "Votes and requests",
  report: "Reports",
};

export function pathOfNeed({ repo, kind, key, ask, board }: Need): string {
  if (board) return paths.board(repo, board);
  if (ask) return kind === "review" || kind === "pull_request" ? paths.changeset(repo, ask) : paths.ask(repo, ask);
  if (kind === "ballot") return paths.vote(repo, key);
  if (kind === "report") return paths.governance(repo, "reports");
  if (kind === "tripwire") return paths.governance(repo, "tripwires");
  if (kind === "mirror") return paths.settings(repo);
  if (kind === "incident") return paths.governance(repo, "incidents");
  return kind === "budget" ? paths.governance(repo) : paths.repo(repo);
}

function inLocalTime(text: string): string {
  return text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g, (time) =>
    Date.parse(time) ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : time,
  );
}

/** A need's detail for the screen, where its title and its link already say which task or change it is. */
export function detailOf({ detail }: Need): string {
  return inLocalTime(withoutCommand(detail))
    .replace(/^Its part ask-\w+/, "One of its parts")
    .replace(/ submitted cs-\w+/, " submitted it")
    .replace(/^([^\s@]+)@[^\s[]+\[([^\s\]]+)\]/, "$1/$2");
}

/** Needs by their kind, those that have waited longest first. */
export function Needs({ needs }: { needs: Need[] }): ReactNode {
  const sorted = needs.toSorted((one, other) => (one.at ?? "").localeCompare(other.at ?? ""));
  return GROUPS.map((group) => {
    const own = sorted.filter(({ kind }) => GROUP_OF[kind] === group);
    if (own.length === 0) return null;
    return (
      <Panel key={group} title={group} actions={<Badge>{own.length.toLocaleString()}</Badge>} flush>
        <ExpandableList items={own}>
          {(need) => (
            <li key={`${need.repo} ${need.key}`}>
              <div className="grow with-detail">
                <Link href={pathOfNeed(need)} className="title">
                  {need.title || need.key}
                </Link>
                <span className="muted">{detailOf(need)}</span>
              </div>
              <span className="muted" title={need.repo}>
                {splitSlug(need.repo).name}
                {need.at && " · "}
                {need.at && <Time at={need.at} />}
              </span>
            </li>
          )}
        </ExpandableList>
      </Panel>
    );
  });
}
