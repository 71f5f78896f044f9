import type { KeyboardEvent, ReactNode } from "react";
import { Dialog } from "../ui/dialog.tsx";
import { Form } from "../ui/form.tsx";
import { subjectOf } from "../ui/visible.tsx";
import { CommentList } from "./context.tsx";
import type { LineComment } from "./drafts.ts";

interface Props {
  message: string;
  unsent: LineComment[];
  onApprove(): Promise<unknown>;
  onClose(): void;
}

/** Asks before an approval that began with a key, or that would discard comments. */
export function Approving({ message, unsent, onApprove, onClose }: Props): ReactNode {
  // Close if the user types on: the `a` that opened this dialog was then the start of a word, not a shortcut.
  function closeOnTyping({ key, ctrlKey, metaKey }: KeyboardEvent): void {
    if (key.length === 1 && !ctrlKey && !metaKey) onClose();
  }
  const hasUnsent = unsent.length > 0;
  return (
    <Dialog
      title={hasUnsent ? "An approval carries no line comments" : "Approve this change?"}
      onClose={onClose}
      onKeyDown={closeOnTyping}
    >
      <Form
        verdict
        action={hasUnsent ? "Discard them and approve" : "Approve it"}
        danger={hasUnsent}
        onSubmit={onApprove}
        onCancel={onClose}
      >
        {hasUnsent ? <CommentList comments={unsent} /> : <p>{subjectOf(message)}</p>}
      </Form>
    </Dialog>
  );
}
