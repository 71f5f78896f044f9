import "./account.css";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { isManaged } from "../../src/protocol/names.ts";
import { limitsText } from "../../src/protocol/words/token.ts";
import { paths } from "../paths.ts";
import { Badge } from "../ui/badge.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Problem } from "../ui/states.tsx";
import { callAuth, restartAt } from "./auth.ts";
import { Accounts, Invitations } from "./people.tsx";
import { type Secret, SecretDialog } from "./secret.tsx";
import { type Me, SignedIn } from "./signed-in.tsx";
import { Agents, Tokens } from "./tokens.tsx";

function Own({ me }: { me: Me }): ReactNode {
  const [secret, show] = useState<Secret>();
  const signOut = useMutation({
    mutationFn: () => callAuth("sign-out", {}),
    onSuccess: () => restartAt(paths.signIn()),
  });
  const lead = (
    <>
      {me.username} {me.admin && <Badge tone="busy">admin</Badge>}
    </>
  );
  const actions = (
    <button type="button" onClick={() => signOut.mutate()}>
      Sign out
    </button>
  );
  return (
    <Page title="Account" lead={lead} actions={actions}>
      <Problem error={signOut.error} />
      {isManaged(me.username) ? (
        <Empty title={`A managed agent's tokens are kept by its account, ${me.account}.`} />
      ) : limitsText(me) ? (
        <Empty title={`This token is limited (${limitsText(me)}), and can't manage the account.`} />
      ) : (
        <div className="columns">
          <Tokens me={me} show={show} />
          <div className="stack">
            <Agents show={show} />
            {me.admin && <Invitations show={show} />}
            {me.admin && <Accounts me={me} />}
          </div>
        </div>
      )}
      {secret && <SecretDialog secret={secret} onClose={() => show(undefined)} />}
    </Page>
  );
}

export function Account(): ReactNode {
  return <SignedIn>{(me) => <Own me={me} />}</SignedIn>;
}
