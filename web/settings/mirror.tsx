import type { ReactNode } from "react";
import { Refusal } from "../../src/client/index.ts";
import { counted } from "../../src/protocol/text.ts";
import { useRead, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Form } from "../ui/form.tsx";
import { AskLink } from "../ui/links.tsx";
import { Facts, Panel } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Time, WithCode } from "../ui/text.tsx";
import { toast } from "../ui/toast.tsx";

export function Mirror(): ReactNode {
  const { repo } = useRepo();
  const mirror = useRead("mirror_get", { repo });
  const sync = useWrite("mirror_sync");
  async function syncNow(): Promise<void> {
    const { came_in, went_out } = await sync.mutateAsync({ repo });
    toast(`${counted(came_in, "commit")} came in, and ${went_out} went out.`);
  }
  if (mirror.error instanceof Refusal && mirror.error.code === "mirror_not_found")
    return (
      <Panel title="Mirror">
        <p className="muted">
          There is none. To keep this repo in step with another host, the server's admin runs{" "}
          <code>zz repo mirror URL</code>.
        </p>
      </Panel>
    );
  return (
    <Panel title="Mirror">
      <Loaded read={mirror}>
        {({ url, default_branch, branch, every_seconds, synced_at, conflict, failure, pull_requests, issues }) => (
          <Form action="Sync now" onSubmit={syncNow}>
            <Facts
              facts={{
                Remote: <code>{url}</code>,
                Follows: `${default_branch}, every ${counted(every_seconds, "second")}`,
                "Publishes to": pull_requests ? `a pull request for each change, as ${pull_requests.account}` : branch,
                Issues: issues && `those labelled ${issues}`,
                "Last synced": synced_at ? <Time at={synced_at} /> : "never",
                "Waits for": conflict && <AskLink id={conflict} />,
              }}
            />
            {failure && !sync.error && (
              <div className="notice" data-tone="bad">
                <p>
                  The last sync failed (<Time at={failure.at} />
                  ). {failure.message}
                </p>
                <p>
                  <WithCode text={failure.hint} />
                </p>
              </div>
            )}
          </Form>
        )}
      </Loaded>
    </Panel>
  );
}
