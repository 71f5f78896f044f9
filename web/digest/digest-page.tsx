import "./digest.css";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useSearchParams } from "wouter";
import type { Digest } from "../../src/protocol/nouns/digest.ts";
import { percentText, spentText } from "../../src/protocol/words/digest.ts";
import { digestMarkdown } from "../../src/protocol/words/digest-markdown.ts";
import { client } from "../data/client.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import type { Tone } from "../ui/badge.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Tabs } from "../ui/tabs.tsx";
import { toast } from "../ui/toast.tsx";
import { Costs } from "./costs.tsx";
import { Happenings, Waiting } from "./lists.tsx";

const PERIODS = { "12h": "12 hours", "24h": "24 hours", "3d": "3 days", "1w": "A week", "30d": "30 days" };
const USUAL_PERIOD = "24h";
const LONGEST_LISTS = 100;

function localTime(at: string): string {
  return new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

function Totals({ digest: { landed, needs, questions, failures, cost } }: { digest: Digest }): ReactNode {
  const counts: [label: string, total: number, tone: Tone][] = [
    ["Landed", landed.total, "good"],
    ["Need a person", needs.total, "warn"],
    ["Questions", questions.total, "warn"],
    ["Failures", failures.total, "bad"],
  ];
  return (
    <div className="totals">
      {counts.map(([label, total, tone]) => (
        <p key={label} data-tone={total > 0 ? tone : undefined}>
          <strong>{total.toLocaleString()}</strong> {label}
        </p>
      ))}
      <p>
        <strong>{spentText(cost)}</strong> Cost
      </p>
      <p>
        <strong>{percentText(cost.retries_usd + cost.conflicts_usd, cost.usd)}</strong> On retries and conflicts
      </p>
    </div>
  );
}

/** A browser lets a page write to the clipboard only over HTTPS, and may still refuse. The text is then shown instead. */
function CopyMarkdown({ digest }: { digest: Digest }): ReactNode {
  const [isShown, setShown] = useState(false);
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(digestMarkdown(digest));
      toast("Copied");
    } catch {
      setShown(true);
    }
  }
  return (
    <>
      <button type="button" onClick={copy}>
        Copy as Markdown
      </button>
      {isShown && (
        <Dialog title="The digest as Markdown" onClose={() => setShown(false)}>
          <textarea
            aria-label="Markdown"
            readOnly
            rows={14}
            value={digestMarkdown(digest)}
            onFocus={({ target }) => target.select()}
          />
          <button type="button" onClick={() => setShown(false)}>
            Done
          </button>
        </Dialog>
      )}
    </>
  );
}

export function DigestPage(): ReactNode {
  const { repo } = useRepo();
  const [query] = useSearchParams();
  const since = query.get("since") ?? USUAL_PERIOD;
  const isLong = query.has("long");
  // A digest reads its whole period, so unlike other pages it is not read again for each new entry.
  const read = useQuery({
    queryKey: ["digest", repo, since, isLong],
    queryFn: ({ signal }) =>
      client.call("repo_digest", { repo, since, limit: isLong ? LONGEST_LISTS : undefined }, { signal }),
    staleTime: 0,
  });
  const { data } = read;
  const actions = data && (
    <>
      <button type="button" disabled={read.isFetching} onClick={() => read.refetch()}>
        Refresh
      </button>
      <CopyMarkdown digest={data} />
    </>
  );
  const tabs = Object.entries(PERIODS).map(([period, label]) => ({
    href: paths.digest(repo, { since: period }),
    label,
    current: period === since,
  }));
  const longer = isLong ? undefined : paths.digest(repo, { since, long: 1 });
  return (
    <Page title="Digest" lead={data && `${localTime(data.since)} to ${localTime(data.until)}`} actions={actions}>
      <Tabs label="Period" tabs={tabs} />
      <Loaded read={read}>
        {(digest) => (
          <>
            <Totals digest={digest} />
            <div className="columns">
              <Waiting digest={digest} longer={longer} />
              <Happenings digest={digest} longer={longer} />
            </div>
            <Costs cost={digest.cost} longer={longer} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
