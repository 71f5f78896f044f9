import type { ReactNode } from "react";
import type { Changeset } from "../../src/protocol/nouns/changeset.ts";
import type { QueueStatus } from "../../src/protocol/nouns/checks.ts";
import { knownFailures } from "../../src/protocol/rules/known-failures.ts";
import { counted } from "../../src/protocol/text.ts";
import { queueText, retryText } from "../../src/protocol/words/queue.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import { Terminal } from "../tasks/output.tsx";
import { Badge } from "../ui/badge.tsx";
import { CommitLink } from "../ui/links.tsx";
import { titleOf, visible } from "../ui/visible.tsx";
import { type Item, SHORT, Shortlist } from "./shortlist.tsx";

const CHECKS_POLL_MS = 1_500;

function useChanges(state: Changeset["state"]): { items: Item[] | undefined; error: Error | null } {
  const { repo, default_branch } = useRepo();
  const { data, error } = useRead("changeset_list", { repo, state, limit: SHORT });
  const items = data?.items.map((changeset) => {
    const { id, message, author, at, files, target } = changeset;
    const [failure] = knownFailures(changeset);
    const notes = [
      counted(files.length, "file"),
      target !== default_branch && `for ${target}`,
      failure && `${failure.check} failed`,
      changeset.pull_request_id && "has a pull request",
    ];
    const note = notes.filter(Boolean).join(" · ");
    return { href: paths.changeset(repo, id), title: titleOf(message), note, by: author, at };
  });
  return { items, error };
}

export function InReview({ total }: { total: number }): ReactNode {
  const { repo } = useRepo();
  return (
    <Shortlist
      title="Waiting for review"
      {...useChanges("in_review")}
      total={total}
      all={paths.reviews(repo)}
      empty="Nothing waits for review."
    />
  );
}

/** A countdown would go stale, since the page is drawn again only when the queue changes. */
function atLocalTime(time: string): string {
  return `at ${new Date(time).toLocaleTimeString()}`;
}

export function MergeQueue({ queue }: { queue: QueueStatus }): ReactNode {
  const { repo } = useRepo();
  const { waiting, waits_for, checking, red_head } = queue;
  // A check run writes no entry, so nothing else would say that it has begun or ended.
  useRead("repo_status", { repo }, { everyMs: waiting > 0 || checking || red_head ? CHECKS_POLL_MS : undefined });
  const checks = useRead("policy_get", { repo, target: checking?.target }).data?.checks ?? [];
  return (
    <Shortlist
      title="Merge queue"
      {...useChanges("approved")}
      total={waiting}
      empty={!red_head && "Approved changes land from here."}
    >
      {(waiting > 0 || red_head) && (
        <div className="stack queue-state">
          {waiting > 0 && (
            <div className="notice" data-tone={waits_for && !checking ? "warn" : "busy"}>
              <p>{queueText(queue)}.</p>
              {checks.length > 0 && (
                <p className="row muted">
                  Checks:
                  {checks.map(({ name }) => (
                    <Badge key={name} tone={checking ? "busy" : undefined}>
                      {name}
                    </Badge>
                  ))}
                </p>
              )}
            </div>
          )}
          {red_head && (
            <div className="notice" data-tone="bad">
              <p>
                <strong>The head is red.</strong> At <CommitLink commit={red_head.commit} /> on{" "}
                <code>{visible(red_head.target)}</code> the check <code>{red_head.check}</code> {red_head.reason}.{" "}
                {retryText(queue, atLocalTime)}
              </p>
              {red_head.output.trim() && <Terminal label="The check's output" text={red_head.output} />}
            </div>
          )}
        </div>
      )}
    </Shortlist>
  );
}
