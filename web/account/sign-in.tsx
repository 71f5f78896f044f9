import { rememberReturn } from "./auth.ts";
import "./account.css";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect } from "react";
import { useSearchParams } from "wouter";
import { returnPath } from "../../src/protocol/return-path.ts";
import { BASE_URL } from "../data/client.ts";
import { useMe } from "../data/session.ts";
import { withQuery } from "../paths.ts";
import { Page, Panel } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { callAuth, restartAt } from "./auth.ts";

const PROBLEMS = new Map([
  ["address_not_allowed", "Your address may not sign in here. Use another account, or ask the server's admin."],
  ["account_disabled", "Your account is disabled. Ask the server's admin."],
  ["address_reassigned", "The account with your address was someone else's. Ask the server's admin for an invitation."],
  ["address_unverified", "The provider has not verified your address. Verify it there, or ask the admin for a link."],
  ["no_address", "The provider gave no email address that zz can use. Ask the server's admin."],
  ["provider_declined", "The sign-in was cancelled or declined at the provider."],
  ["sign_in_expired", "That sign-in took too long, or began in another browser. Start again."],
]);
const ANY_PROBLEM = "Signing in with the provider failed. Try again; the server's log has the cause.";

export function SignIn(): ReactNode {
  const [query] = useSearchParams();
  const [next, problem] = [returnPath(query.get("next")), query.get("problem")];
  const provider = useQuery({ queryKey: ["provider"], queryFn: () => callAuth<{ name: string | null }>("provider") });
  const { data: me, isFetchedAfterMount, refetch } = useMe();
  // A link is opened in another tab, after which this one carries on.
  useEffect(() => {
    const look = (): void => void refetch();
    look();
    addEventListener("focus", look);
    return () => removeEventListener("focus", look);
  }, [refetch]);
  useEffect(() => rememberReturn(next), [next]);
  const isDone = isFetchedAfterMount && Boolean(me) && !problem;
  useEffect(() => {
    if (isDone) restartAt(next);
  }, [isDone, next]);

  return (
    <Page title="Sign in" width="narrow">
      {problem && (
        <p className="notice" data-tone="bad" role="alert">
          {PROBLEMS.get(problem) ?? ANY_PROBLEM}
        </p>
      )}
      <Loaded read={provider}>
        {({ name }) => (
          <>
            {name && (
              <a className="button primary provider" href={BASE_URL + withQuery("/auth/start", { next })}>
                Continue with {name}
              </a>
            )}
            <Panel title={name ? "Or use a one-time link" : "Use a one-time link"}>
              <p>On the server's machine, or wherever you are logged in, this prints one:</p>
              <pre>zz account link</pre>
              <p className="muted">New here? Ask the server's admin for an invitation.</p>
            </Panel>
          </>
        )}
      </Loaded>
    </Page>
  );
}
