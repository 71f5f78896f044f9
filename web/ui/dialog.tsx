import type { KeyboardEvent, ReactNode } from "react";
import { useId, useLayoutEffect, useRef, useState } from "react";
import type { FormProps } from "./form.tsx";
import { Form } from "./form.tsx";

interface DialogProps {
  title: string;
  /** While false, it is out of sight, and its fields keep what they hold. */
  isOpen?: boolean;
  onClose(): void;
  onKeyDown?: (event: KeyboardEvent) => void;
  children: ReactNode;
}

/** A modal dialog. */
export function Dialog({ title, isOpen = true, onClose, onKeyDown, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    if (!isOpen) return dialog.current?.close();
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    // With no field to type in, the focus stays on the form: on its button, the next space would send it.
    const form = dialog.current?.querySelector("form");
    (form?.querySelector<HTMLElement>("input:not([type=checkbox]), select, textarea") ?? form)?.focus();
    // The page behind takes no focus until the dialog has gone.
    return () => queueMicrotask(() => opener?.focus());
  }, [isOpen]);
  return (
    // `cancel` comes with the Esc key. `close` comes a moment later, by when the dialog may be open again.
    <dialog
      ref={dialog}
      aria-labelledby={id}
      onCancel={({ target, currentTarget }) => target === currentTarget && onClose()}
      onClose={({ currentTarget }) => currentTarget.open || onClose()}
      onKeyDown={onKeyDown}
    >
      <div className="stack">
        <h2 id={id}>{title}</h2>
        {children}
      </div>
    </dialog>
  );
}

interface ActionProps extends Omit<FormProps, "onCancel" | "onTyped" | "onDiscard"> {
  /** The words on the button that opens it. */
  label: string;
  title?: string;
  primary?: boolean;
  /** Called when the form opens afresh, and not when it opens again with what was typed. */
  onOpen?: () => void;
}

/** A button that opens a form in a dialog, which closes once the form has succeeded. Until then it keeps what was typed. */
export function Action({ label, title = label, primary, onOpen, onSubmit, ...form }: ActionProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const [hasText, setHasText] = useState(false);

  function open(): void {
    if (!hasText) onOpen?.();
    setOpen(true);
  }

  function end(): void {
    setOpen(false);
    setHasText(false);
  }

  const close = (): void => setOpen(false);
  return (
    <>
      <button
        type="button"
        className={primary ? "primary" : undefined}
        title={hasText ? "It has text that you have not sent" : undefined}
        data-unsent={hasText || undefined}
        onClick={open}
      >
        {label}
      </button>
      {(isOpen || hasText) && (
        <Dialog title={title} isOpen={isOpen} onClose={close}>
          <Form
            {...form}
            onCancel={close}
            onTyped={() => setHasText(true)}
            onDiscard={hasText ? end : undefined}
            onSubmit={(values) => onSubmit(values).then(end)}
          />
        </Dialog>
      )}
    </>
  );
}
