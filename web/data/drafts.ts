import { useMemo, useState } from "react";
import { useMe } from "./session.ts";
import { draftPrefix } from "./sign-in-scope.ts";

function load<Draft>(key: string, nothing: Draft): Draft {
  try {
    return JSON.parse(sessionStorage.getItem(key) ?? "null") ?? nothing;
  } catch {
    return nothing;
  }
}

/**
 * State for text that has been written but not sent. It survives a reload, and is dropped when the tab closes or the
 * user signs out.
 */
export function useDraft<Draft>(name: string, nothing: Draft): [Draft, (draft: Draft) => void] {
  // The prefix changes with who is signed in.
  useMe();
  const key = draftPrefix() + name;
  const stored = useMemo(() => load(key, nothing), [key, nothing]);
  const [written, setWritten] = useState<{ key: string; draft: Draft }>();
  function keep(draft: Draft): void {
    setWritten({ key, draft });
    try {
      sessionStorage.setItem(key, JSON.stringify(draft));
    } catch {
      // With storage full or forbidden, the draft still lasts as long as the page.
    }
  }
  return [written?.key === key ? written.draft : stored, keep];
}
