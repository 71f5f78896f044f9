import { useDraft } from "../data/drafts.ts";
import type { Place } from "../diff/rows.ts";

export interface LineComment extends Place {
  text: string;
}

/** What a reviewer has written and not yet sent. */
interface Draft {
  reason: string;
  comments: LineComment[];
}

export interface Drafts extends Draft {
  at(place: Place): LineComment | undefined;
  /** Without a text, it removes the comment. */
  write(place: Place, text?: string): void;
  setReason(reason: string): void;
  clear(): void;
}

const NOTHING: Draft = { reason: "", comments: [] };

export function isSamePlace(one: Place, other: Place | undefined): boolean {
  return one.path === other?.path && one.line === other.line;
}

/** A reviewer's unsent reason and comments, saved on every keystroke. */
export function useDrafts(changeset: string): Drafts {
  const [draft, save] = useDraft(`review ${changeset}`, NOTHING);
  return {
    ...draft,
    at: (place) => draft.comments.find((comment) => isSamePlace(comment, place)),
    write(place, text) {
      const others = draft.comments.filter((comment) => !isSamePlace(comment, place));
      save({ ...draft, comments: text === undefined ? others : [...others, { ...place, text }] });
    },
    setReason: (reason) => save({ ...draft, reason }),
    clear: () => save(NOTHING),
  };
}
