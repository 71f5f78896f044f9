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
import { conflict, quote } from "../../protocol/refusal.ts";
import { RequestRefused, unless } from "./api.ts";
import { Body, Comment, CommonHost, Issue, Login, Pull, REPO } from "./common-host.ts";
import { tidyJobLog } from "./job-log.ts";

/** Gitea has no flag for a draft. It goes by the start of the title, and these are the starts that it knows by default. */
const DRAFT = "WIP: ";
const DRAFT_STARTS = /^(?:(?:WIP:|\[WIP\])\s*)+/i;

const VERDICTS: Record<string, HostReview["verdict"]> = {
  APPROVED: "approve",
  REQUEST_CHANGES: "request_changes",
  COMMENT: "comment",
};

const STATE_OF: Record<string, HostStatus["state"]> = {
  success: "passed",
  skipped: "passed",
  warning: "passed",
  failure: "failed",
  error: "failed",
};

const Review = z.object({
  id: z.number(),
  user: Login,
  state: z.string(),
  body: Body,
  commit_id: Body,
  dismissed: z.boolean(),
});
const ReviewComment = z.object({
  user: Login,
  path: z.string(),
  position: z.number(),
  original_position: z.number(),
  body: Body,
});
const Status = z.object({ context: z.string(), status: z.string(), description: Body, target_url: Body });
const Branch = z.object({ enable_status_check: z.boolean(), status_check_contexts: z.array(z.string()).nullish() });
const Team = z.object({
  name: z.string(),
  permission: z.string(),
  units_map: z.record(z.string(), z.string()).nullish(),
});
const Job = z.object({ id: z.number(), html_url: z.string() });

const Event = z.object({
  type: z.string(),
  user: Login,
  body: Body,
  created_at: z.string(),
  label: z.object({ name: z.string() }).nullish(),
});

/** Gitea, and Forgejo, which has the same API. */
export class Gitea extends CommonHost implements CodeHost {
  async checkAccess(): Promise<void> {
    await this.checkMayPush(true);
    await this.mayWrite(this.api.address.owner);
  }

  async mayWrite(account: string): Promise<boolean> {
    // Only an admin of the repo may ask about someone else.
    return (await unless([403], this.hasWritePermission(account))) ?? (await this.#writers()).includes(account);
  }

  findPull(head: string, base: string): Promise<HostPull | undefined> {
    return this.api.find(`GET ${REPO}/pulls/{base}/{head}`, { base, head }, Pull);
  }

  openPull({ branch, base, title, body, isDraft }: Parameters<CodeHost["openPull"]>[0]): Promise<HostPull> {
    return this.api.call(
      `POST ${REPO}/pulls`,
      { head: branch, base, title: isDraft ? DRAFT + title : title, body },
      Pull,
    );
  }

  setDraft(pull: HostPull, isDraft: boolean): Promise<void> {
    return this.editPull(pull, { title: (isDraft ? DRAFT : "") + pull.title.replace(DRAFT_STARTS, "") });
  }

  async startAutoMerge(...[{ number }, { method, commit }]: Parameters<CodeHost["startAutoMerge"]>): Promise<boolean> {
    const how = { index: number, Do: method, head_commit_id: commit, merge_when_checks_succeed: true };
    // It answers 409 if auto-merge is on already, and 405 while it is still working out whether it can merge.
    const asked = this.api.write(`POST ${REPO}/pulls/{index}/merge`, how).then(() => true);
    return asked.catch((error: unknown) => {
      if (error instanceof RequestRefused && error.httpStatus === 409) return true;
      if (error instanceof RequestRefused && /try again later/i.test(error.message)) return false;
      throw error;
    });
  }

  async stopAutoMerge({ number }: HostPull): Promise<void> {
    await unless([404], this.api.write(`DELETE ${REPO}/pulls/{index}/merge`, { index: number }));
  }

  async reviews({ number }: HostPull): Promise<HostReview[]> {
    const reviews = await this.api.list(`GET ${REPO}/pulls/{index}/reviews`, { index: number }, Review);
    return reviews.flatMap(({ id, user, state, body, commit_id, dismissed }) =>
      VERDICTS[state] && !dismissed ? { id, author: user, verdict: VERDICTS[state], body, commit: commit_id } : [],
    );
  }

  async lineComments({ number }: HostPull, { id }: HostReview): Promise<LineComment[]> {
    const route = `GET ${REPO}/pulls/{index}/reviews/{id}/comments`;
    const all = await this.api.call(route, { index: number, id }, z.array(ReviewComment));
    return all.map(({ path, position, original_position, body, user }) => ({
      path,
      line: position || original_position || undefined,
      text: body,
      isReply: false,
      author: user,
    }));
  }

  /** This list has no pages. */
  comments(index: number): Promise<{ author: string; body: string }[]> {
    return this.api.call(`GET ${REPO}/issues/{index}/comments`, { index }, z.array(Comment));
  }

  async statuses(ref: string): Promise<HostStatus[]> {
    const statuses = await this.api.list(`GET ${REPO}/commits/{ref}/status`, { ref }, Status, "statuses");
    return statuses.map(({ context, status, description, target_url }) => ({
      name: context,
      state: STATE_OF[status] ?? "pending",
      log: async () => (await this.#jobLog(ref, target_url)) ?? description,
    }));
  }

  async requiredStatuses(branch: string): Promise<string[]> {
    const found = await this.api.find(`GET ${REPO}/branches/{branch}`, { branch }, Branch);
    return (found?.enable_status_check && found.status_check_contexts) || [];
  }

  /**
   * Gitea doesn't say who edited an issue, or when. Only its author and those with write access can. So if anything has
   * happened to it since it was labelled, its author counts as an editor.
   */
  async issueHistory(index: number, label: string): Promise<IssueHistory> {
    const events = await this.api.call(`GET ${REPO}/issues/{index}/timeline`, { index }, z.array(Event).nullable());
    const { title, body, user, updated_at } = await this.api.call(`GET ${REPO}/issues/{index}`, { index }, Issue);
    // The body of a label's event is "1" if the label was added.
    const last = events?.findLast(
      (event) => event.type === "label" && event.body && hasLabel([event.label?.name ?? ""], label),
    );
    if (!last) return { title, body, editors: [] };
    const isUntouched = Date.parse(updated_at) <= Date.parse(last.created_at);
    return { title, body, labelled: { by: last.user, at: last.created_at }, editors: isUntouched ? [] : [user] };
  }

  /** Those who can be assigned an issue have write access, or are in one of the repo's teams. */
  async #writers(): Promise<string[]> {
    const teams = await unless([404, 405], this.api.call(`GET ${REPO}/teams`, {}, z.array(Team)));
    const mayPush = ({ permission, units_map }: z.infer<typeof Team>): boolean =>
      ["admin", "owner"].includes(permission) || (units_map?.["repo.code"] ?? permission) === "write";
    const readers = teams?.find((team) => !mayPush(team));
    if (!readers) return this.api.call(`GET ${REPO}/assignees`, {}, z.array(Login));
    throw conflict(
      "upstream_no_access",
      `zz can't tell who may write to ${this.api.address.page}, since its team ${quote(readers.name)} may not.`,
      `Make ${await this.account()} an admin of that repo. Gitea tells only an admin about other people's access.`,
    );
  }

  /** The route by which to read the log of the Actions job whose page is at `path`. */
  async #logRoute(head_sha: string, path: string): Promise<string> {
    const runs = await unless(
      [403, 404],
      this.api.list(`GET ${REPO}/actions/runs`, { head_sha }, Job, "workflow_runs"),
    );
    const run = runs?.find(({ html_url }) => html_url.endsWith(path.replace(/\/jobs\/\d+$/, "")));
    const jobs = run && (await this.api.list(`GET ${REPO}/actions/runs/{run}/jobs`, { run: run.id }, Job, "jobs"));
    const job = jobs?.find(({ html_url }) => html_url.endsWith(path));
    // Gitea 1.25 lists runs only for the repo's owner. The page's own download works for anyone if the repo is public.
    return job ? `GET ${REPO}/actions/jobs/${job.id}/logs` : `GET ${this.api.address.page}${path}/logs`;
  }

  async #jobLog(commit: string, link: string): Promise<string | undefined> {
    const path = /\/actions\/runs\/\d+\/jobs\/\d+$/.exec(link)?.[0];
    const log = path && (await unless([403, 404], this.api.endOf(await this.#logRoute(commit, path), {})));
    return log ? tidyJobLog(log) : undefined;
  }
}
