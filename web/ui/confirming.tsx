import type { ReactNode } from "react";
import { useState } from "react";
import { FieldError } from "./field-errors.ts";
import type { Values } from "./form.tsx";

interface Confirming {
  /** Throws `doubt` at the field, unless the user has already seen it and ticked the box. */
  confirm(values: Values, field: string, doubt: string): void;
  /** The box, once there is a doubt. It goes in the form. */
  box: ReactNode;
}

/** For a form that must ask before it does what is probably a mistake. */
export function useConfirming(label: string): Confirming {
  const [asked, setAsked] = useState<string>();
  return {
    confirm({ confirmed }, field, doubt) {
      if (confirmed && asked === doubt) return setAsked(undefined);
      setAsked(doubt);
      throw new FieldError(field, doubt);
    },
    box: asked && (
      <label key={asked} className="row">
        <input type="checkbox" name="confirmed" /> {label}
      </label>
    ),
  };
}
