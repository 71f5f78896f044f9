import { z } from "zod";
import type {
  CodeHost,
  HostPull,
  HostReview,
  HostStatus,
  IssueHistory,
  LineComment,
} from "../../engine/ports/code-host.ts";
import { hasLabel } from "../../engine/ports/code-host.ts";
import { unless } from "./api.ts";
import { Body, Comment, CommonHost, Login, Pull, REPO } from "./common-host.ts";
import { tidyJobLog } from "./job-log.ts";

const VERDICTS: Record<string, HostReview["verdict"]> = {
  APPROVED: "approve",
  CHANGES_REQUESTED: "request_changes",
  COMMENTED: "comment",
};

const Review = z.object({ id: z.number(), user: Login, state: z.string(), body: Body, commit_id: Body });

const ReviewComment = z.object({
  pull_request_review_id: z.number().nullable(),
  user: Login,
  path: z.string(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
  in_reply_to_id: z.number().nullish(),
  body: Body,
});

const Status = z.object({ context: z.string(), state: z.string(), description: Body });

/** A check run, or the job of GitHub Actions that has the same id. */
const Run = z.object({
  id: z.number(),
  name: z.string(),
  conclusion: z.string().nullable(),
  app: z.object({ slug: z.string().optional() }).nullish(),
  output: z.object({ title: Body, summary: Body, text: Body }).optional(),
});
type Run = z.infer<typeof Run>;

const STATE_OF: Record<string, HostStatus["state"]> = {
  success: "passed",
  neutral: "passed",
  skipped: "passed",
  failure: "failed",
  error: "failed",
  timed_out: "failed",
};

const Branch = z.object({
  protection: z.object({ required_status_checks: z.object({ contexts: z.array(z.string()) }).nullish() }).optional(),
});

const Rule = z.object({
  parameters: z.object({ required_status_checks: z.array(z.object({ context: z.string() })).optional() }).optional(),
});

const MERGING = `query ($id: ID!) { node(id: $id) { ... on PullRequest {
  mergeStateStatus isMergeQueueEnabled isInMergeQueue autoMergeRequest { enabledAt }
} } }`;

const Merging = z.object({
  node: z.object({
    mergeStateStatus: z.string(),
    isMergeQueueEnabled: z.boolean(),
    isInMergeQueue: z.boolean(),
    autoMergeRequest: z.object({}).nullable(),
  }),
});

/** The states in which GitHub would merge a pull request now, and so refuses to turn on auto-merge. */
const MERGEABLE = ["CLEAN", "HAS_HOOKS", "UNSTABLE"];

const EVENTS_READ = 100;

// REST doesn't say who edited an issue's body. Edits come newest first, and events oldest first.
const HISTORY = `query ($owner: String!, $repo: String!, $number: Int!) { repository(owner: $owner, name: $repo) {
  issue(number: $number) {
    title body lastEditedAt editor { login }
    userContentEdits(first: ${EVENTS_READ}) { totalCount nodes { editedAt editor { login } } }
    timelineItems(last: ${EVENTS_READ}, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) { nodes {
      ... on LabeledEvent { createdAt actor { login } label { name } }
      ... on RenamedTitleEvent { createdAt actor { login } }
    } }
  }
} }`;

const History = z.object({
  repository: z.object({
    issue: z.object({
      title: z.string(),
      body: z.string(),
      lastEditedAt: z.string().nullable(),
      editor: Login,
      userContentEdits: z.object({
        totalCount: z.number(),
        nodes: z.array(z.object({ editedAt: z.string(), editor: Login })),
      }),
      timelineItems: z.object({
        nodes: z.array(
          z.object({ createdAt: z.string(), actor: Login, label: z.object({ name: z.string() }).optional() }),
        ),
      }),
    }),
  }),
});

/** github.com and GitHub Enterprise. */
export class GitHub extends CommonHost implements CodeHost {
  async checkAccess(): Promise<void> {
    await this.checkMayPush(!(await this.account()).endsWith("[bot]"));
  }

  mayWrite(account: string): Promise<boolean> {
    return this.hasWritePermission(account);
  }

  async findPull(branch: string): Promise<HostPull | undefined> {
    const which = { head: `${this.api.address.owner}:${branch}`, state: "all", per_page: 1 };
    const [found] = await this.api.call(`GET ${REPO}/pulls`, which, z.array(Pull));
    // The list leaves out who merged it, and whether it can be merged.
    return found?.branch === branch ? this.pull(found.number) : undefined;
  }

  openPull({ branch, base, title, body, isDraft }: Parameters<CodeHost["openPull"]>[0]): Promise<HostPull> {
    return this.api.call(`POST ${REPO}/pulls`, { head: branch, base, title, body, draft: isDraft }, Pull);
  }

  setDraft({ nodeId }: HostPull, isDraft: boolean): Promise<void> {
    return this.#mutate(isDraft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview", {
      pullRequestId: nodeId,
    });
  }

  async startAutoMerge(...[{ nodeId }, how]: Parameters<CodeHost["startAutoMerge"]>): Promise<boolean> {
    const { node } = await this.api.graphql(MERGING, { id: nodeId }, Merging);
    if (node.isInMergeQueue || node.autoMergeRequest) return true;
    const isMergeable = MERGEABLE.includes(node.mergeStateStatus);
    if (node.mergeStateStatus === "UNKNOWN" || (isMergeable && !how.mayMergeNow)) return false;
    // A merge queue has its own method.
    const method = node.isMergeQueueEnabled ? {} : { mergeMethod: how.method.toUpperCase() };
    const now = node.isMergeQueueEnabled ? "enqueuePullRequest" : "mergePullRequest";
    await this.#mutate(isMergeable ? now : "enablePullRequestAutoMerge", {
      pullRequestId: nodeId,
      expectedHeadOid: how.commit,
      ...method,
    });
    return true;
  }

  async stopAutoMerge({ nodeId }: HostPull): Promise<void> {
    const { node } = await this.api.graphql(MERGING, { id: nodeId }, Merging);
    // A queued pull request is merged even if it has been made a draft.
    if (node.isInMergeQueue) await this.#mutate("dequeuePullRequest", { id: nodeId });
    else if (node.autoMergeRequest) await this.#mutate("disablePullRequestAutoMerge", { pullRequestId: nodeId });
  }

  async reviews({ number }: HostPull): Promise<HostReview[]> {
    const reviews = await this.api.list(`GET ${REPO}/pulls/{pull_number}/reviews`, { pull_number: number }, Review);
    return reviews.flatMap(({ id, user, state, body, commit_id }) =>
      VERDICTS[state] ? { id, author: user, verdict: VERDICTS[state], body, commit: commit_id } : [],
    );
  }

  async lineComments({ number }: HostPull, { id }: HostReview): Promise<LineComment[]> {
    // A review's own list has positions in the diff, and no line numbers.
    const all = await this.api.list(`GET ${REPO}/pulls/{pull_number}/comments`, { pull_number: number }, ReviewComment);
    return all
      .filter(({ pull_request_review_id }) => pull_request_review_id === id)
      .map(({ user, path, line, original_line, body, in_reply_to_id }) => ({
        author: user,
        path,
        line: line ?? original_line ?? undefined,
        text: body,
        isReply: !!in_reply_to_id,
      }));
  }

  comments(issue_number: number): Promise<{ author: string; body: string }[]> {
    return this.api.list(`GET ${REPO}/issues/{issue_number}/comments`, { issue_number }, Comment);
  }

  async statuses(ref: string): Promise<HostStatus[]> {
    const statuses = await this.api.list(`GET ${REPO}/commits/{ref}/status`, { ref }, Status, "statuses");
    const runs = await this.#runsOn(ref);
    const isSuperseded = ({ id, name, conclusion }: Run): boolean =>
      conclusion === "cancelled" && runs.some((other) => other.name === name && other.id > id);
    return [
      ...statuses.map(({ context, state, description }) => ({
        name: context,
        state: STATE_OF[state] ?? "pending",
        log: async () => description,
      })),
      ...runs
        .filter((run) => !isSuperseded(run))
        .map((run) => ({
          name: run.name,
          state: STATE_OF[run.conclusion ?? ""] ?? "pending",
          log: () => this.#logOf(run),
        })),
    ];
  }

  async requiredStatuses(branch: string): Promise<string[]> {
    const classic = await this.api.find(`GET ${REPO}/branches/{branch}`, { branch }, Branch);
    // Some plans have no rulesets.
    const rules = await unless([403, 404], this.api.list(`GET ${REPO}/rules/branches/{branch}`, { branch }, Rule));
    const ruled = (rules ?? []).flatMap(({ parameters }) => parameters?.required_status_checks ?? []);
    return [...(classic?.protection?.required_status_checks?.contexts ?? []), ...ruled.map(({ context }) => context)];
  }

  async issueHistory(number: number, label: string): Promise<IssueHistory> {
    const { owner, repo } = this.api.address;
    const { issue } = (await this.api.graphql(HISTORY, { owner, repo, number }, History)).repository;
    const { title, body, userContentEdits: edits, timelineItems: events } = issue;
    const last = events.nodes.findLast((event) => event.label && hasLabel([event.label.name], label));
    if (!last) return { title, body, editors: [] };
    const changes = [
      ...events.nodes.filter((event) => !event.label).map(({ createdAt, actor }) => ({ at: createdAt, by: actor })),
      ...edits.nodes.map(({ editedAt, editor }) => ({ at: editedAt, by: editor })),
      { at: issue.lastEditedAt ?? "", by: issue.editor },
    ];
    const editors = changes.filter(({ at }) => at >= last.createdAt).map(({ by }) => by);
    const isCutShort =
      edits.totalCount > edits.nodes.length && edits.nodes.every(({ editedAt }) => editedAt >= last.createdAt);
    return {
      title,
      body,
      labelled: { by: last.actor, at: last.createdAt },
      editors: isCutShort ? [...editors, ""] : editors,
    };
  }

  async #mutate(name: string, input: Record<string, string | undefined>): Promise<void> {
    const type = `${name[0]?.toUpperCase()}${name.slice(1)}Input`;
    await this.api.graphql(
      `mutation ($input: ${type}!) { ${name}(input: $input) { clientMutationId } }`,
      { input },
      z.unknown(),
    );
  }

  async #runsOn(ref: string): Promise<Run[]> {
    const runs = await unless([403], this.api.list(`GET ${REPO}/commits/{ref}/check-runs`, { ref }, Run, "check_runs"));
    if (runs) return runs;
    // A fine-grained token may not read check runs, but it may read those that are jobs of GitHub Actions.
    const jobs: Run[] = [];
    const Workflow = z.object({ id: z.number() });
    for (const { id } of await this.api.list(`GET ${REPO}/actions/runs`, { head_sha: ref }, Workflow, "workflow_runs"))
      jobs.push(...(await this.api.list(`GET ${REPO}/actions/runs/{run_id}/jobs`, { run_id: id }, Run, "jobs")));
    return jobs;
  }

  async #logOf({ id, app, output }: Run): Promise<string> {
    const isJob = !output || app?.slug === "github-actions";
    const log =
      isJob &&
      (await unless([403, 404, 410], this.api.endOf(`GET ${REPO}/actions/jobs/{job_id}/logs`, { job_id: id })));
    return log ? tidyJobLog(log) : [output?.title, output?.summary, output?.text].filter(Boolean).join("\n\n");
  }
}
