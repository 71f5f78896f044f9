import type { ReactNode } from "react";
import { Redirect } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { useAddress } from "../data/address.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { Loaded } from "../ui/states.tsx";

export type Me = Output<"whoami">;

/** Redirects to the sign-in page if nobody is signed in, and back here afterwards. */
export function SignedIn({ children }: { children(me: Me): ReactNode }): ReactNode {
  const address = useAddress();
  return (
    <Loaded read={useMe()}>{(me) => (me ? children(me) : <Redirect replace to={paths.signIn(address)} />)}</Loaded>
  );
}
