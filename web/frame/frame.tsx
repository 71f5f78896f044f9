import { useAddress } from "../data/address.ts";
import { UnsentTexts } from "../ui/unsent.tsx";
import { SearchBox } from "./search-box.tsx";
import "./frame.css";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useIsDisconnected } from "../data/live.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { Tabs } from "../ui/tabs.tsx";
import { Toasts } from "../ui/toast.tsx";
import { Boundary } from "./boundary.tsx";

/** What surrounds every page. */
export function Frame({ children }: { children: ReactNode }): ReactNode {
  const [location] = useLocation();
  const address = useAddress();
  const { data: me } = useMe();
  const isDisconnected = useIsDisconnected();
  return (
    <>
      <header className="top">
        <button type="button" className="skip" onClick={() => document.querySelector("h1")?.focus()}>
          Skip to the content
        </button>
        <Link href={paths.home} className="brand" aria-label="zz">
          <img src="assets/icon.svg" alt="" width="26" height="26" />
        </Link>
        <Tabs
          label="Site"
          tabs={[
            { href: paths.home, label: "Home", exact: true },
            { href: paths.explore(), label: "Explore" },
          ]}
        />
        <SearchBox />
        <span className="dropped" role="status">
          {isDisconnected && "Connection lost. Trying again…"}
        </span>
        {me && (
          <Link href={paths.account} className="me">
            {me.username}
          </Link>
        )}
        {me === null && (
          <Link href={location.startsWith(paths.signIn()) ? address : paths.signIn(address)} className="button">
            Sign in
          </Link>
        )}
      </header>
      <Boundary resetKey={location}>{children}</Boundary>
      <UnsentTexts />
      <Toasts />
    </>
  );
}
