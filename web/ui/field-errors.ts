import { Refusal } from "../../src/protocol/refusal.ts";

/** An error about what was typed in the field with this name. */
export class FieldError extends Error {
  readonly field: string;

  constructor(field: string, message: string) {
    super(message);
    this.field = field;
  }
}

export interface PlacedError {
  /** The field's label. */
  label: HTMLElement;
  text: string;
}

function labelOf(form: HTMLFormElement, name: string): HTMLElement | undefined {
  const named = form.querySelector(`[name="${CSS.escape(name)}"], [data-key="${CSS.escape(name)}"]`);
  return named?.closest<HTMLElement>("[data-label]") ?? undefined;
}

/** Finds the field that an error is about. A refusal of bad input starts with its path, such as `checks[0].paths`. */
export function placeError(form: HTMLFormElement, error: Error): PlacedError | undefined {
  if (error instanceof FieldError) {
    const label = labelOf(form, error.field);
    return label && { label, text: error.message };
  }
  if (!(error instanceof Refusal && error.code === "invalid_input")) return undefined;
  const [, path = "", rest] = /^([\w.[\]]+) (.*)$/s.exec(error.message) ?? [];
  const label = (path.match(/\w+/g) ?? []).map((name) => labelOf(form, name)).findLast(Boolean);
  return label && { label, text: `This ${rest}` };
}
