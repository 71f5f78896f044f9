import type { ReactNode } from "react";
import { useEffect, useState } from "react";
import { CopyButton } from "./copy-button.tsx";

interface Unsent {
  id: number;
  text: string;
}

let keep: (text: string) => void = () => {};
let made = 0;

/** Puts text on the screen that was typed into a form which has gone, as when someone else has answered first. */
export function keepUnsent(texts: Iterable<string>): void {
  const text = [...texts].filter((each) => each.trim()).join("\n\n");
  if (text) keep(text);
}

export function UnsentTexts(): ReactNode {
  const [all, setAll] = useState<Unsent[]>([]);
  useEffect(() => {
    keep = (text) => setAll((before) => [...before, { id: ++made, text }]);
  }, []);
  return (
    <div className="unsent-texts stack" aria-live="polite">
      {all.map(({ id, text }) => (
        <section key={id} className="panel panel-body stack" aria-label="Not sent">
          <p>The form that you typed this into has gone, and it was not sent.</p>
          <pre className="verbatim">{text}</pre>
          <div className="row">
            <CopyButton text={text} />
            <button type="button" onClick={() => setAll(all.filter((other) => other.id !== id))}>
              Dismiss
            </button>
          </div>
        </section>
      ))}
    </div>
  );
}
