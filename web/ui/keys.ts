import { useEffect, useEffectEvent } from "react";
import { toast } from "./toast.tsx";

/** Handlers by key. A shortcut that is currently disabled has `false` or `undefined`. */
type Actions = Record<string, (() => unknown) | false | undefined>;

/** A key that is pressed within this time after ordinary typing counts as more typing, not as a shortcut. */
const PAUSE_MS = 2_000;

const mounted = new Set<() => Actions>();
let typingUntil = 0;

export function isSubmitShortcut({
  key,
  ctrlKey,
  metaKey,
}: Pick<KeyboardEvent, "key" | "ctrlKey" | "metaKey">): boolean {
  return key === "Enter" && (ctrlKey || metaKey);
}

function stopTyping(): void {
  typingUntil = 0;
}

/** Runs shortcuts. Once the user appears to be typing text, further keys are not shortcuts, wherever the focus is. */
function onKey(event: KeyboardEvent): void {
  const { key, timeStamp, target } = event;
  if (key === "Escape" || isSubmitShortcut(event)) stopTyping();
  if (key.length > 1 || event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = timeStamp < typingUntil;
  if (key === " " && !isTyping) return;
  // The focus stays in a dialog for a moment after it has closed.
  const focused = target as Element;
  const isInForm = !focused.closest("dialog:not([open])") && !!focused.closest("input, textarea, select, dialog");
  const actions: Actions = Object.assign({}, ...[...mounted].map((read) => read()));
  if (!isInForm && !isTyping && key in actions && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    if (actions[key]) actions[key]();
    return;
  }
  typingUntil = timeStamp + PAUSE_MS;
  if (isInForm) return;
  // A space would press whichever button has the focus.
  event.preventDefault();
  toast("You are typing outside any box. Shortcuts are off until you pause, or press Esc.");
}

/**
 * Registers single-key shortcuts, which are off while the user types or a dialog is open. A shortcut must never do
 * anything irreversible.
 */
export function useKeys(actions: Actions): void {
  const latest = useEffectEvent(() => actions);
  useEffect(() => {
    const read = (): Actions => latest();
    mounted.add(read);
    // Adding the same listener again does nothing, so all the parts of a page share one.
    addEventListener("keydown", onKey);
    addEventListener("pointerdown", stopTyping);
    return () => {
      mounted.delete(read);
      if (mounted.size > 0) return;
      removeEventListener("keydown", onKey);
      removeEventListener("pointerdown", stopTyping);
    };
  }, []);
}

/** For a search field, which a browser would empty on Esc. */
export function leaveOnEscape(event: { key: string; currentTarget: HTMLElement; preventDefault(): void }): void {
  if (event.key !== "Escape") return;
  event.preventDefault();
  event.currentTarget.blur();
}
