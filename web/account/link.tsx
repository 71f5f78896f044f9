import type { ReactNode } from "react";
import { useFragment } from "../data/address.ts";
import { useRead } from "../data/operations.ts";
import { useMe } from "../data/session.ts";
import { Form } from "../ui/form.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { callAuth, rememberedReturn, restartAt } from "./auth.ts";

/**
 * The one-time link is consumed only when the button is pressed, since a link preview may load the page and run its
 * scripts.
 */
export function SignInLink(): ReactNode {
  const secret = useFragment();
  const link = useRead("sign_in_link_get", { secret }, { fixed: true });
  const { data: me } = useMe();
  return (
    <Page title="Sign in" width="narrow">
      <Loaded read={link}>
        {({ username }) => (
          <Form
            action="Sign in"
            onSubmit={() => callAuth("link", { secret }).then(() => restartAt(rememberedReturn()))}
          >
            <p>
              This link signs this browser in as <strong>{username}</strong>. It works once.
            </p>
            {me && me.username !== username && (
              <p className="notice" data-tone="warn">
                You will no longer be signed in here as {me.username}.
              </p>
            )}
          </Form>
        )}
      </Loaded>
    </Page>
  );
}
