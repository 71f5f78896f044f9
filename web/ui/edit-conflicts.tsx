import { type ReactNode, useState } from "react";
import { type Clash, clashesOf } from "../../src/protocol/rules/clashes.ts";
import { Value } from "./value.tsx";

type Fields = Record<string, unknown>;

interface EditConflicts {
  /**
   * Calls `send` with the values that the change was based on, and records any clash. It rethrows errors from `send`.
   */
  save<Result>(read: Fields, change: object, send: (was: Fields) => Promise<Result>): Promise<Result>;
  /** After a save that clashed: what the other person saved, and a way to overrule it. */
  notice: ReactNode;
  forget(): void;
}

function withValue(fields: Fields, { path: [key = "", ...below], now }: Clash): Fields {
  return { ...fields, [key]: below.length > 0 ? withValue(fields[key] as Fields, { path: below, now }) : now };
}

/** Handles concurrent edits for a form. `now` is the latest saved value of what the form edits. */
export function useEditConflicts(now: object): EditConflicts {
  const [tried, setTried] = useState<{ read: Fields; change: object }>();
  // The user overrules only the values that were shown, so a still newer edit clashes again.
  const [overruled, setOverruled] = useState<Clash[]>([]);
  const clashes = tried ? clashesOf(tried.read, now, tried.change) : [];
  function forget(): void {
    setTried(undefined);
    setOverruled([]);
  }
  const notice = clashes.length > 0 && (
    <section className="notice" data-tone="warn" aria-label="Saved meanwhile">
      <strong>Saved while you were editing</strong>
      {clashes.map(({ path, now }) => (
        <div key={path.join()}>
          <code className="muted">{path.join(".")}</code> <Value of={now} />
        </div>
      ))}
      <label>
        <input
          type="checkbox"
          checked={JSON.stringify(overruled) === JSON.stringify(clashes)}
          onChange={({ target }) => setOverruled(target.checked ? clashes : [])}
        />{" "}
        Replace that with mine when I save
      </label>
    </section>
  );
  return {
    async save(read, change, send) {
      const result = await send(overruled.reduce(withValue, read)).catch((error: unknown) => {
        setTried({ read, change });
        throw error;
      });
      forget();
      return result;
    },
    notice,
    forget,
  };
}
