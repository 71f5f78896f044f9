import type { ReactNode } from "react";
import { toast } from "./toast.tsx";

/** A browser has a clipboard for a page only over HTTPS, or from this machine. */
export function CopyButton({ text, primary }: { text: string; primary?: boolean }): ReactNode {
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(text).then(
      () => toast("Copied"),
      () => toast("This browser would not copy it. Select it instead."),
    );
  return (
    isSecureContext && (
      <button type="button" className={primary ? "primary" : undefined} onClick={copy}>
        Copy
      </button>
    )
  );
}
