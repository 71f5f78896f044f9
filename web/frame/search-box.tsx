import type { ReactNode } from "react";
import { useEffect, useRef, useState } from "react";
import { useLocation } from "wouter";
import { splitSlug } from "../../src/protocol/names.ts";
import { useParameter } from "../data/address.ts";
import { paths } from "../paths.ts";
import { leaveOnEscape } from "../ui/keys.ts";

const IN_REPO = /^\/([^/]+@[^/]+\/[^/]+)/;

function isShortcut({ key, ctrlKey, metaKey, altKey, target }: KeyboardEvent): boolean {
  if (altKey || document.querySelector("dialog[open]")) return false;
  return ctrlKey || metaKey ? key === "k" : key === "/" && !(target as Element).closest("input, textarea, select");
}

/** Searches the repo that the page is in, or else all of them. */
export function SearchBox(): ReactNode {
  const [path, navigate] = useLocation();
  const repo = IN_REPO.exec(path)?.[1];
  const pathTo = (query?: string): string => (repo ? paths.search(repo, query) : paths.explore(query));
  const [given = ""] = useParameter("q");
  const searched = path === pathTo() ? given : undefined;
  const [typed, setTyped] = useState(searched ?? "");
  const box = useRef<HTMLInputElement>(null);

  useEffect(() => {
    if (searched !== undefined) setTyped(searched);
  }, [searched]);

  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (!isShortcut(event)) return;
      event.preventDefault();
      // A page's own shortcuts would take the key for stray typing.
      event.stopPropagation();
      box.current?.focus();
      box.current?.select();
    }
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, []);

  return (
    <search>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          navigate(pathTo(typed.trim()));
        }}
      >
        <input
          ref={box}
          type="search"
          aria-label="Search"
          aria-keyshortcuts="/ Control+K Meta+K"
          placeholder={`Type / to search ${repo ? splitSlug(repo).name : "every repo"}`}
          maxLength={500}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onKeyDown={(event) => {
            leaveOnEscape(event);
            if (event.key === "ArrowDown") document.querySelector<HTMLElement>(".results a.title")?.focus();
          }}
        />
      </form>
    </search>
  );
}
