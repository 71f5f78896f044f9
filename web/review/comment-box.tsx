import { type KeyboardEvent, type ReactNode, useLayoutEffect, useRef } from "react";
import { isSubmitShortcut } from "../ui/keys.ts";
import type { Drafts, LineComment } from "./drafts.ts";

interface Props {
  comment: LineComment;
  drafts: Drafts;
  /** True if the user has just opened this box. A box that only scrolls back into view must not take the focus. */
  takesFocus: boolean;
  onFocus(): void;
}

function leaveWhenDone(event: KeyboardEvent<HTMLElement>): void {
  if (!event.nativeEvent.isComposing && (event.key === "Escape" || isSubmitShortcut(event))) event.currentTarget.blur();
}

export function CommentBox({ comment, drafts, takesFocus, onFocus }: Props): ReactNode {
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (takesFocus) box.current?.focus();
  }, [takesFocus]);
  return (
    <div className="comment-box">
      <textarea
        ref={box}
        aria-label={`Your comment on line ${comment.line}`}
        placeholder="Sent when you send the change back"
        value={comment.text}
        onChange={({ target }) => drafts.write(comment, target.value)}
        onFocus={onFocus}
        // Close an empty box on blur, but not when the user has only switched to another window.
        onBlur={() => comment.text.trim() || !document.hasFocus() || drafts.write(comment)}
        onKeyDown={leaveWhenDone}
      />
      {/* Tab and a space must not discard it. By keyboard, emptying the box does that. */}
      <button type="button" tabIndex={-1} onClick={() => drafts.write(comment)}>
        Discard
      </button>
    </div>
  );
}
