import {
  createContext,
  type KeyboardEvent,
  type ReactNode,
  type SubmitEvent,
  useContext,
  useEffect,
  useId,
  useState,
} from "react";
import type { PlacedError } from "./field-errors.ts";
import { placeError } from "./field-errors.ts";
import { isSubmitShortcut } from "./keys.ts";
import { Problem } from "./states.tsx";
import { useTypedText } from "./typed-text.ts";

/** A form's text fields by name. One that is empty is undefined. */
export type Values = Record<string, string | undefined>;

export interface FormProps {
  /** The words on its button. */
  action: string;
  danger?: boolean;
  /** It gives a verdict, so only a click or Ctrl+Enter sends it, and no key that is part of ordinary typing. */
  verdict?: boolean;
  /** Its fields keep their values after it has succeeded. */
  keep?: boolean;
  /** If it throws, the refusal is shown and what was typed stays. Otherwise the fields are reset. */
  onSubmit(values: Values): Promise<unknown>;
  onCancel?: () => void;
  /** What is typed in it is saved elsewhere, and so needs no keeping if the form goes. */
  saved?: boolean;
  onTyped?: () => void;
  /** Offers to throw away what was typed. */
  onDiscard?: () => void;
  children?: ReactNode;
}

/** Whether the browser would take this key as a press of the form's button. */
function submits({ key, target }: KeyboardEvent): boolean {
  const control = target as Element;
  return control.matches("[type=submit]")
    ? key === "Enter" || key === " "
    : key === "Enter" && control.matches("input, select");
}

const ErrorAtField = createContext<PlacedError | undefined>(undefined);

export function Form({
  action,
  danger,
  verdict,
  keep,
  saved,
  onSubmit,
  onCancel,
  onTyped,
  onDiscard,
  children,
}: FormProps): ReactNode {
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<{ error: Error; placed?: PlacedError }>();
  const typed = useTypedText(!saved);

  async function submit(event: SubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    const form = event.currentTarget;
    const values = [...new FormData(form)].map(([name, value]) => [name, String(value).trim() || undefined]);
    setBusy(true);
    setFailure(undefined);
    try {
      await typed.whileSending(() => onSubmit(Object.fromEntries(values)));
      if (!keep) form.reset();
    } catch (thrown) {
      setFailure({ error: thrown as Error, placed: placeError(form, thrown as Error) });
    }
    setBusy(false);
  }

  function onKeyDown(event: KeyboardEvent<HTMLFormElement>): void {
    // Ignore auto-repeat: a key that is being held was pressed before this form opened.
    if (isSubmitShortcut(event) || (submits(event) && (verdict || event.repeat))) event.preventDefault();
    if (isSubmitShortcut(event) && !event.repeat) event.currentTarget.requestSubmit();
  }
  return (
    <form
      className="stack"
      tabIndex={-1}
      onSubmit={submit}
      onInput={({ target }) => typed.note(target) && onTyped?.()}
      onKeyDown={onKeyDown}
      onKeyUp={(event) => verdict && submits(event) && event.preventDefault()}
    >
      <ErrorAtField value={failure?.placed}>{children}</ErrorAtField>
      {failure && !failure.placed && <Problem error={failure.error} />}
      <div className="row">
        <button type="submit" className={danger ? "danger" : "primary"} aria-busy={isBusy} aria-disabled={isBusy}>
          {action}
        </button>
        {verdict && (
          <span className="muted by-key">
            or <kbd>Ctrl</kbd> <kbd>Enter</kbd>
          </span>
        )}
        {onCancel && (
          <button type="button" onClick={onCancel}>
            Close
          </button>
        )}
        {onDiscard && (
          <button
            type="button"
            onClick={() => {
              typed.forget();
              onDiscard();
            }}
          >
            Discard
          </button>
        )}
      </div>
    </form>
  );
}

interface FieldProps {
  label: string;
  hint?: string;
  /** The name that a refusal has for it, if that is not its input's. */
  of?: string;
  children: ReactNode;
}

/** A label around its one input, with any error that is about it. */
export function Field({ label, hint, of, children }: FieldProps): ReactNode {
  const id = useId();
  const placed = useContext(ErrorAtField);
  const own = placed?.label.id === id ? placed : undefined;
  useEffect(() => {
    const control = own?.label.querySelector<HTMLElement>("input:not([type=hidden]), select, textarea");
    if (!control) return;
    control.ariaInvalid = "true";
    control.focus();
    return () => control.removeAttribute("aria-invalid");
  }, [own]);
  return (
    <div className="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
      <label className="field" id={id} data-label={label} data-key={of}>
        <span>
          {label} {hint && <small className="muted">{hint}</small>}
        </span>
        {children}
      </label>
      {own && (
        <p className="field-error" role="alert">
          {own.text}
        </p>
      )}
    </div>
  );
}
