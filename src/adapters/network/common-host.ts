import { z } from "zod";
import type { HostIssue, HostPull } from "../../engine/ports/code-host.ts";
import { hasLabel } from "../../engine/ports/code-host.ts";
import { conflict } from "../../protocol/refusal.ts";
import type { Api } from "./api.ts";

export const REPO = "/repos/{owner}/{repo}";

/** An account that has been deleted is null, and has no access. */
export const Login = z
  .object({ login: z.string() })
  .nullish()
  .transform((user) => user?.login ?? "");

export const Body = z
  .string()
  .nullish()
  .transform((text) => text ?? "");

export const Pull = z
  .object({
    number: z.number(),
    node_id: z.string().default(""),
    html_url: z.url({ protocol: /^https?$/ }),
    title: z.string(),
    body: Body,
    user: Login,
    state: z.string(),
    draft: z.boolean().default(false),
    mergeable: z.boolean().nullish(),
    merged_at: z.string().nullish(),
    merged_by: Login,
    merge_commit_sha: z.string().nullish(),
    // Once the branch is deleted, Gitea has its name only as the label.
    head: z.object({ ref: z.string(), label: z.string().nullish() }),
    base: z.object({ ref: z.string() }),
  })
  .transform(
    (pull): HostPull => ({
      number: pull.number,
      nodeId: pull.node_id,
      url: pull.html_url,
      title: pull.title,
      body: pull.body,
      author: pull.user,
      branch: pull.head.ref.startsWith("refs/pull/") ? (pull.head.label ?? "") : pull.head.ref,
      base: pull.base.ref,
      isOpen: pull.state === "open",
      isDraft: pull.draft,
      isUnmergeable: pull.mergeable === false && !pull.draft,
      // Before the merge, GitHub gives a trial merge's commit there.
      ...(pull.merged_at && { merged: { commit: pull.merge_commit_sha ?? "", by: pull.merged_by || undefined } }),
    }),
  );

export const Issue = z.object({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  body: Body,
  user: Login,
  state: z.string(),
  labels: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])),
  updated_at: z.string(),
  pull_request: z.unknown().optional(),
});

export const Comment = z.object({ user: Login, body: Body }).transform(({ user, body }) => ({ author: user, body }));

function issueOf({ number, html_url, title, body, state, labels, updated_at }: z.infer<typeof Issue>): HostIssue {
  return { number, url: html_url, title, body, isOpen: state === "open", labels, updatedAt: updated_at };
}

/** The requests that GitHub and Gitea take in the same form. */
export abstract class CommonHost {
  protected readonly api: Api;
  readonly #whoAmI: () => Promise<string>;

  constructor(api: Api, whoAmI = () => api.call("GET /user", {}, Login)) {
    this.api = api;
    this.#whoAmI = whoAmI;
  }

  account(): Promise<string> {
    return this.#whoAmI();
  }

  async credentials(): Promise<{ username: string; password: string }> {
    return { username: "x-access-token", password: await this.api.credentials.token() };
  }

  /** Refuses unless zz's account may push. An App's token gets no true answer about that, so `isKnown` is false for one. */
  protected async checkMayPush(isKnown: boolean): Promise<void> {
    const Repo = z.object({ permissions: z.object({ push: z.boolean() }).optional() });
    const repo = await this.api.find(`GET ${REPO}`, {}, Repo);
    if (repo && (!isKnown || repo.permissions?.push)) return;
    throw conflict(
      "upstream_no_access",
      `${await this.account()} ${repo ? "may not write to" : "can see no repo at"} ${this.api.address.page}.`,
      "Check the address, and give that account write access there.",
    );
  }

  protected async hasWritePermission(username: string): Promise<boolean> {
    const route = `GET ${REPO}/collaborators/{username}/permission`;
    const found = username && (await this.api.find(route, { username }, z.object({ permission: z.string() })));
    return !!found && ["write", "admin", "owner"].includes(found.permission);
  }

  pull(pull_number: number): Promise<HostPull | undefined> {
    return this.api.find(`GET ${REPO}/pulls/{pull_number}`, { pull_number }, Pull);
  }

  editPull({ number }: HostPull, changes: Record<string, string | undefined>): Promise<void> {
    return this.api.write(`PATCH ${REPO}/pulls/{pull_number}`, { pull_number: number, ...changes });
  }

  comment(issue_number: number, body: string): Promise<void> {
    return this.api.write(`POST ${REPO}/issues/{issue_number}/comments`, { issue_number, body });
  }

  async labelledIssues(label: string): Promise<HostIssue[]> {
    const only = this.api.address.kind === "gitea" ? { type: "issues" } : {};
    const found = await this.api.list(`GET ${REPO}/issues`, { labels: label, state: "open", ...only }, Issue);
    // Gitea ignores a label that the repo doesn't have, and lists every issue.
    return found.filter((issue) => !issue.pull_request && hasLabel(issue.labels, label)).map(issueOf);
  }

  async issue(issue_number: number): Promise<HostIssue | undefined> {
    const found = await this.api.find(`GET ${REPO}/issues/{issue_number}`, { issue_number }, Issue);
    return found?.number === issue_number ? issueOf(found) : undefined;
  }

  closeIssue(issue_number: number): Promise<void> {
    return this.api.write(`PATCH ${REPO}/issues/{issue_number}`, { issue_number, state: "closed" });
  }
}
