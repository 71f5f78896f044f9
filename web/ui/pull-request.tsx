import type { ReactNode } from "react";
import type { PullRequestLink } from "../../src/protocol/nouns/pull-request.ts";
import { standingText } from "../../src/protocol/words/pull-request.ts";

/** A link to a pull request on the mirror's host, and what it waits for. */
export function PullRequestState({ pull }: { pull: PullRequestLink }): ReactNode {
  // A restored history could hold any address.
  const href = pull.url && /^https?:\/\//.test(pull.url) ? pull.url : undefined;
  return (
    <span>
      {href ? (
        <a href={href} rel="noreferrer">
          Pull request #{pull.number}
        </a>
      ) : (
        "Its pull request"
      )}{" "}
      {standingText(pull)}
    </span>
  );
}
