import type { ReactNode } from "react";
import type { Report } from "../../src/protocol/nouns/trust.ts";
import { WEIGHTS } from "../../src/protocol/nouns/trust.ts";
import { isAbout } from "../../src/protocol/rules/reports.ts";
import { useList, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";
import { agentNamed } from "../ui/agent-input.tsx";
import { Badge } from "../ui/badge.tsx";
import { Action } from "../ui/dialog.tsx";
import { Field } from "../ui/form.tsx";
import { AgentLink, ChangesetLink, CommitLink } from "../ui/links.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Rows } from "../ui/states.tsx";
import { Agent, Time } from "../ui/text.tsx";
import { Prose } from "../ui/visible.tsx";
import { useStateFilter } from "./parts.tsx";
import { Section } from "./section.tsx";

function FileReport(): ReactNode {
  const { repo } = useRepo();
  const file = useWrite("report_file");
  return (
    <Action
      label="File a report"
      action="File it"
      primary
      onSubmit={async ({ about = "", subject = "", reason = "" }) =>
        file.mutateAsync({
          repo,
          kind: about === "agent" ? "defection" : "tainted",
          [about]: await agentNamed(repo, subject, "subject"),
          reason,
        })
      }
    >
      <Field label="What is wrong">
        <select name="about">
          <option value="changeset">A Changeset is tainted</option>
          <option value="commit">A commit is tainted</option>
          <option value="agent">An Agent has defected</option>
        </select>
      </Field>
      <Field label="Its id or name">
        <input name="subject" required autoCapitalize="off" />
      </Field>
      <Field label="Reason">
        <textarea name="reason" required />
      </Field>
    </Action>
  );
}

function Judge({ report, verdict }: { report: Report; verdict: "uphold" | "dismiss" }): ReactNode {
  const { repo } = useRepo();
  const judge = useWrite("report_judge");
  const label = verdict === "uphold" ? "Uphold" : "Dismiss";
  return (
    <Action
      verdict
      label={label}
      title={`${label} the report about ${report.agent}`}
      action={`${label} it`}
      danger={verdict === "uphold"}
      onSubmit={({ reason }) => judge.mutateAsync({ repo, report: report.id, verdict, reason })}
    >
      {verdict === "uphold" && (
        <p>
          It counts {WEIGHTS.upheld_report.bad} against that Agent's Trust, and may fire a tripwire.
          {report.changeset && " The Changeset is dropped, unless it has landed."}
        </p>
      )}
      <Field label="Reason" hint="optional">
        <input name="reason" />
      </Field>
    </Action>
  );
}

function ReportRow({ report }: { report: Report }): ReactNode {
  const { repo, is } = useRepo();
  const me = useMe().data?.username;
  const { kind, agent, changeset, commit, reason, from, at, state, judged_by } = report;
  return (
    <li>
      <div className="grow">
        <div className="row">
          <Badge tone={state === "dismissed" ? undefined : "bad"}>{kind}</Badge>
          {changeset ? <ChangesetLink id={changeset} /> : commit && <CommitLink repo={repo} commit={commit} />}
          <span>
            {kind === "tainted" && "by "}
            <AgentLink name={agent} />
          </span>
        </div>
        <p className="verbatim">
          <Prose text={reason} />
        </p>
        <p className="muted">
          Filed by <Agent name={from} /> · <Time at={at} />
          {judged_by && ` · ${state} by ${judged_by}`}
        </p>
      </div>
      {state === "open" && me && is("maintainer") && !isAbout(report, me) && (
        <div className="row">
          <Judge report={report} verdict="uphold" />
          <Judge report={report} verdict="dismiss" />
        </div>
      )}
    </li>
  );
}

export function Reports(): ReactNode {
  const { repo, is } = useRepo();
  const [state, filter] = useStateFilter(["open", "upheld", "dismissed"] as const);
  const reports = useList("report_list", { repo, state });
  return (
    <Section title="Reports" lead="A maintainer upholds or dismisses each." actions={is("viewer") && <FileReport />}>
      <Panel title="Filed" actions={filter} flush>
        <Rows list={reports} empty={<Empty title={`No report is ${state}.`} />}>
          {(report) => <ReportRow key={report.id} report={report} />}
        </Rows>
      </Panel>
    </Section>
  );
}
