import { useEffect, useState } from "react";
import { keepUnsent } from "./unsent.tsx";

interface TypedText {
  /** Notes what a control now holds. Returns false if it is not one for text. */
  note(control: EventTarget): boolean;
  /** Sends the form, and forgets its text once that has worked. */
  whileSending(send: () => Promise<unknown>): Promise<void>;
  forget(): void;
}

const TEXT_CONTROLS = "textarea, input:not([type=checkbox], [type=radio], [type=search])";

function address(): string {
  return location.pathname + location.search;
}

/** Follows what is typed into a form. If the form goes while the user stays on the page, its text is put on the screen. */
export function useTypedText(isNeeded: boolean): TypedText {
  const [form] = useState(() => ({
    texts: new Map<EventTarget, string>(),
    typedAt: "",
    isSending: false,
    isGone: false,
  }));
  useEffect(
    () => () => {
      form.isGone = true;
      // A form may go because it was sent, before it has heard so.
      if (isNeeded && !form.isSending && form.typedAt === address()) keepUnsent(form.texts.values());
    },
    [form, isNeeded],
  );
  return {
    note(control) {
      if (!(control as Element).matches(TEXT_CONTROLS)) return false;
      form.texts.set(control, (control as HTMLInputElement).value);
      form.typedAt = address();
      return true;
    },
    async whileSending(send) {
      form.isSending = true;
      try {
        await send();
        form.texts.clear();
      } finally {
        form.isSending = false;
        if (isNeeded && form.isGone) keepUnsent(form.texts.values());
      }
    },
    forget: () => form.texts.clear(),
  };
}
