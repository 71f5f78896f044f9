import type { ReactNode } from "react";
import { useCallback, useRef, useState } from "react";
import type { CommentThread } from "../../src/protocol/nouns/changeset.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import type { DiffOptions } from "../diff/diff-view.tsx";
import type { Place } from "../diff/rows.ts";
import { CommentBox } from "./comment-box.tsx";
import type { Drafts } from "./drafts.ts";
import { isSamePlace } from "./drafts.ts";
import { LineThread, OutsideDiff } from "./threads.tsx";

const NONE: CommentThread[] = [];

type LineComments = Required<Pick<DiffOptions, "below" | "above">> & Pick<DiffOptions, "onComment">;

/** What a diff needs to show a Changeset's threads, and the viewer's unsent comments, at their lines. */
export function useLineComments(changeset: string, drafts: Drafts, mayComment: boolean): LineComments {
  const threads = useRead("changeset_threads", { repo: useRepo().repo, changeset }).data?.threads ?? NONE;
  const [wanted, setWanted] = useState<Place>();
  const latest = useRef(drafts);
  latest.current = drafts;
  const start = useCallback((place: Place) => {
    latest.current.write(place, latest.current.at(place)?.text ?? "");
    setWanted(place);
  }, []);

  function below(place: Place): ReactNode {
    const thread = threads.find(({ path, line }) => line === place.line && path === place.path);
    const draft = drafts.at(place);
    if (!thread && !draft) return null;
    return (
      <>
        {thread && (
          <LineThread
            thread={thread}
            shown={changeset}
            onReply={mayComment && !draft ? () => start(place) : undefined}
          />
        )}
        {draft && (
          <CommentBox
            comment={draft}
            drafts={drafts}
            takesFocus={isSamePlace(place, wanted)}
            onFocus={() => setWanted(undefined)}
          />
        )}
      </>
    );
  }

  function above(isShown: (place: Place) => boolean): ReactNode {
    const all = new Map([...threads, ...drafts.comments].map((each) => [`${each.line} ${each.path}`, each]));
    return [...all].map(([key, each]) => {
      const { path, line } = each;
      if (line !== null && isShown({ path, line })) return null;
      return (
        <OutsideDiff key={key} path={path} line={line}>
          {line === null ? <LineThread thread={each as CommentThread} shown={changeset} /> : below({ path, line })}
        </OutsideDiff>
      );
    });
  }

  return { below, above, onComment: mayComment ? start : undefined };
}
