import type { ReactNode } from "react";
import { CopyButton } from "../ui/copy-button.tsx";
import { Dialog } from "../ui/dialog.tsx";

export interface Secret {
  title: string;
  /** What to do with it. */
  use: string;
  text: string;
}

export type ShowSecret = (secret: Secret) => void;

/** A token or a link, which the server can't give again. */
export function SecretDialog({ secret, onClose }: { secret: Secret; onClose(): void }): ReactNode {
  return (
    <Dialog title={secret.title} onClose={onClose}>
      <p>{secret.use} It is shown only this once.</p>
      <pre className="secret">{secret.text}</pre>
      <div className="row">
        <CopyButton text={secret.text} primary />
        <button type="button" onClick={onClose}>
          Done
        </button>
      </div>
    </Dialog>
  );
}
