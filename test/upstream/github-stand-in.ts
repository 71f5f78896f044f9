import { spawn } from "node:child_process";
import { createHash, createVerify } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { graphql } from "graphql";
import { expect, onTestFinished } from "vitest";
import { described, GRAPHQL } from "./github-description.ts";

const REPO = "/repos/{owner}/{repo}";
export const TOKEN = "made-up-token";
const APP_TOKEN = "made-up-token-of-the-app";
const ACCESS = { owner: "admin", writer: "write", triager: "read" };

class Refused extends Error {
  constructor(status, message, headers = {}) {
    super(message);
    Object.assign(this, { status, headers });
  }
}

const user = (login) => ({ login });
const found = (item) => item ?? Promise.reject(new Refused(404, "Not Found"));

/** Stands in for a GitHub Enterprise server with the repo acme/app, whose git is real. A test reads and changes `state`. */
export async function startGitHub(sandbox, checkout) {
  const dir = sandbox.path("github/acme/app.git");
  await sandbox.git(["clone", "--quiet", "--bare", checkout, dir]);
  const git = (...args) => sandbox.git(["--git-dir", dir, ...args]);
  const state = {
    pulls: [],
    issues: [],
    reviews: [],
    reviewComments: [],
    comments: [],
    runs: {},
    statuses: {},
    mergeState: "BLOCKED",
    hasQueue: false,
    mayReadChecks: true,
    appKey: undefined,
    /** Headers for every reply, and a refusal for every request. */
    headers: {},
    refusal: undefined,
  };
  const [requests, mutations, faults] = [[], [], []];
  onTestFinished(() => expect(faults).toEqual([]));

  const pullOf = ({ number, title, body, branch, base, draft, isOpen, merged }) => ({
    ...{
      number,
      title,
      body,
      draft,
      node_id: `PR_${number}`,
      html_url: `${url}/acme/app/pull/${number}`,
      user: user("bot"),
    },
    state: isOpen ? "open" : "closed",
    head: { ref: branch, label: `acme:${branch}` },
    base: { ref: base },
    merged_at: merged ? "2030-01-01T00:00:00Z" : null,
    // Until it is merged, GitHub gives the commit of a trial merge.
    merge_commit_sha: merged ?? "f".repeat(40),
  });
  const wholePull = (pull) => ({ ...pullOf(pull), mergeable: null, merged_by: pull.merged ? user("writer") : null });
  const issueOf = ({ number, title, body, state = "open", updated_at }) => ({
    ...{
      number,
      title,
      body,
      state,
      updated_at,
      html_url: `${url}/acme/app/issues/${number}`,
      labels: [{ name: "zz" }],
    },
  });
  const page = (items, { query }) => {
    const size = Number(query.get("per_page") ?? 30);
    return items.slice((Number(query.get("page") ?? 1) - 1) * size).slice(0, size);
  };
  const on = (items, number) => items.filter((item) => item.on === Number(number)).map(({ on: _on, ...item }) => item);
  const jobOf = ({ id, name, conclusion }) => ({ id, name, conclusion, status: conclusion ? "completed" : "queued" });

  const routes = {
    "GET /user": () => user("bot"),
    "GET /app": () => ({ slug: "helper", owner: user("acme") }),
    [`GET ${REPO}/installation`]: () => ({ id: 7, account: null }),
    "POST /app/installations/{installation_id}/access_tokens": ({ body }) =>
      expect(body).toEqual({ repositories: ["app"] }) && { token: APP_TOKEN },
    [`GET ${REPO}`]: ({ token }) => ({ permissions: { admin: false, pull: true, push: token === TOKEN } }),
    [`GET ${REPO}/collaborators/{username}/permission`]: async ({ username }) => ({
      permission: await found(ACCESS[username]),
    }),
    [`GET ${REPO}/pulls`]: ({ query }) =>
      state.pulls.filter(({ branch }) => query.get("head") === `acme:${branch}`).map(pullOf),
    [`POST ${REPO}/pulls`]({ body: { head, ...rest } }) {
      if (state.pulls.some(({ branch, isOpen }) => isOpen && branch === head))
        throw new Refused(422, "A pull request already exists");
      state.pulls.push({ ...rest, number: state.pulls.length + 1, branch: head, isOpen: true });
      return wholePull(state.pulls.at(-1));
    },
    [`GET ${REPO}/pulls/{pull_number}`]: async ({ pull_number }) =>
      wholePull(await found(state.pulls[pull_number - 1])),
    [`PATCH ${REPO}/pulls/{pull_number}`]: ({ pull_number, body }) =>
      wholePull(Object.assign(state.pulls[pull_number - 1], body, { isOpen: body.state !== "closed" })),
    [`GET ${REPO}/pulls/{pull_number}/reviews`]: (request) => page(on(state.reviews, request.pull_number), request),
    [`GET ${REPO}/pulls/{pull_number}/comments`]: (request) =>
      page(on(state.reviewComments, request.pull_number), request),
    [`GET ${REPO}/issues`]: (request) =>
      page(
        [
          ...state.issues.filter((each) => each.state !== "closed").map(issueOf),
          { ...issueOf({ number: 999, title: "A pull request" }), pull_request: {} },
        ],
        request,
      ),
    [`GET ${REPO}/issues/{issue_number}`]: async ({ issue_number }) => issueOf(await found(issueWith(issue_number))),
    [`PATCH ${REPO}/issues/{issue_number}`]: ({ issue_number, body }) =>
      issueOf(Object.assign(issueWith(issue_number), body)),
    [`GET ${REPO}/issues/{issue_number}/comments`]: (request) =>
      page(on(state.comments, request.issue_number), request),
    [`POST ${REPO}/issues/{issue_number}/comments`]: ({ issue_number, body }) =>
      state.comments.push({ ...body, on: Number(issue_number) }) && body,
    [`GET ${REPO}/commits/{ref}/status`]: (request) => ({ statuses: page(state.statuses[request.ref] ?? [], request) }),
    [`GET ${REPO}/commits/{ref}/check-runs`](request) {
      if (!state.mayReadChecks) throw new Refused(403, "Resource not accessible by personal access token");
      const runs = (state.runs[request.ref] ?? []).map((run) => ({
        ...jobOf(run),
        app: { slug: run.app ?? "github-actions", owner: user("github") },
        output: run.output,
      }));
      return { check_runs: page(runs, request) };
    },
    [`GET ${REPO}/actions/runs`]: ({ query }) => ({
      workflow_runs: state.runs[query.get("head_sha")] ? [{ id: 1 }] : [],
    }),
    [`GET ${REPO}/actions/runs/{run_id}/jobs`]: (request) => ({
      jobs: page(Object.values(state.runs).flat().map(jobOf), request),
    }),
    [`GET ${REPO}/actions/jobs/{job_id}/logs`]({ job_id }) {
      throw new Refused(302, "", { location: `${url.replace("127.0.0.1", "localhost")}/logs/${job_id}` });
    },
    [`GET ${REPO}/branches/{branch}`]: () => ({
      protection: { required_status_checks: { contexts: ["test"], checks: [] } },
    }),
    [`GET ${REPO}/rules/branches/{branch}`]: () => [
      { type: "deletion" },
      { type: "required_status_checks", parameters: { required_status_checks: [{ context: "lint" }] } },
    ],
  };
  const issueWith = (number) => state.issues.find((issue) => issue.number === Number(number));

  const actor = (login) => ({ __typename: "User", login });
  const mutation =
    (changes) =>
    ({ input }, _context, { fieldName }) => {
      mutations.push({ name: fieldName, ...input });
      Object.assign(state.pulls[(input.pullRequestId ?? input.id).slice(3) - 1], changes);
      return {};
    };
  const rootValue = {
    node: ({ id }) => ({
      __typename: "PullRequest",
      mergeStateStatus: state.mergeState,
      isMergeQueueEnabled: state.hasQueue,
      isInMergeQueue: !!state.pulls[id.slice(3) - 1].isQueued,
      autoMergeRequest: state.pulls[id.slice(3) - 1].hasAutoMerge ? {} : null,
    }),
    repository: () => ({
      issue({ number }) {
        const { title, body, events } = issueWith(number);
        const edits = events
          .filter(({ is }) => is === "edit")
          .map(({ by, at }) => ({ editedAt: at, editor: actor(by) }))
          .reverse();
        const nodes = events
          .filter(({ is }) => is !== "edit")
          .map(({ is, by, at }) => ({
            __typename: is === "label" ? "LabeledEvent" : "RenamedTitleEvent",
            createdAt: at,
            actor: actor(by),
            label: { name: "zz" },
          }));
        const newest = { lastEditedAt: edits[0]?.editedAt, editor: edits[0]?.editor };
        return {
          title,
          body,
          ...newest,
          userContentEdits: { totalCount: edits.length, nodes: edits },
          timelineItems: { nodes },
        };
      },
    }),
    convertPullRequestToDraft: mutation({ draft: true, hasAutoMerge: false }),
    markPullRequestReadyForReview: mutation({ draft: false }),
    enablePullRequestAutoMerge: mutation({ hasAutoMerge: true }),
    disablePullRequestAutoMerge: mutation({ hasAutoMerge: false }),
    enqueuePullRequest: mutation({ isQueued: true }),
    dequeuePullRequest: mutation({ isQueued: false }),
    mergePullRequest: mutation({}),
  };

  function isSignedIn(token, route) {
    if (!/ \/app|installation$/.test(route)) return token === TOKEN || (token === APP_TOKEN && route !== "GET /user");
    const [, signed, signature] = /^(.*)\.(.*)$/.exec(token);
    return createVerify("RSA-SHA256").update(signed).verify(state.appKey, signature, "base64url");
  }

  async function answer(method, { pathname, searchParams: query }, token, body) {
    if (state.refusal) throw new Refused(...state.refusal);
    for (const route of ["POST /graphql", ...Object.keys(routes)]) {
      const pattern = route
        .replace(" ", route === "POST /graphql" ? " /api" : " /api/v3")
        .replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
      const match = new RegExp(`^${pattern}$`).exec(`${method} ${pathname}`);
      if (!match) continue;
      if (!isSignedIn(token, route)) throw new Refused(401, "Bad credentials");
      if (route === "POST /graphql") {
        const result = await graphql({
          schema: GRAPHQL,
          source: body.query,
          variableValues: body.variables,
          rootValue,
        });
        if (result.errors) throw result.errors[0];
        return { status: 200, body: result };
      }
      const operation = described(route);
      operation.checkRequest(query, body);
      return operation.reply(await routes[route]({ ...match.groups, query, token, body }));
    }
    throw new Error(`The stand-in has no ${method} ${pathname}.`);
  }

  function serveGit(request, response, { pathname, search }, input) {
    const password = atob(request.headers.authorization?.slice("Basic ".length) ?? "").split(":")[1];
    if (![TOKEN, APP_TOKEN].includes(password)) return response.writeHead(401).end();
    const cgi = {
      GIT_PROJECT_ROOT: sandbox.path("github"),
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "bot",
      PATH_INFO: pathname,
    };
    const about = {
      REQUEST_METHOD: request.method,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers["content-type"],
    };
    const child = spawn("git", ["http-backend"], { env: { ...sandbox.env, ...cgi, ...about } });
    child.stdin.on("error", () => {}).end(input);
    return buffer(child.stdout).then((output) => {
      const type = /Content-Type: (.*)\r/.exec(output.toString("latin1"))[1];
      response.writeHead(200, { "content-type": type }).end(output.subarray(output.indexOf("\r\n\r\n") + 4));
    });
  }

  const server = createServer(async (request, response) => {
    const [address, input] = [new URL(request.url, url), await buffer(request)];
    const { authorization = "" } = request.headers;
    if (address.pathname.includes(".git/")) return serveGit(request, response, address, input);
    if (address.pathname.startsWith("/logs/")) {
      if (authorization) faults.push("The token went to the host of the logs.");
      return response.end(
        Object.values(state.runs)
          .flat()
          .find(({ id }) => address.pathname === `/logs/${id}`).log,
      );
    }
    const reply = await answer(
      request.method,
      address,
      authorization.replace("Bearer ", ""),
      input.length > 0 ? JSON.parse(input) : undefined,
    ).catch((error) => {
      if (!(error instanceof Refused)) faults.push(error);
      return { status: error.status ?? 500, body: { message: error.message }, headers: error.headers };
    });
    const text = JSON.stringify(reply.body);
    const etag = `"${createHash("sha1").update(text).digest("hex")}"`;
    const status = request.headers["if-none-match"] === etag ? 304 : reply.status;
    requests.push({ line: `${request.method} ${request.url}`, status });
    response
      .writeHead(status, { "content-type": "application/json", etag, ...state.headers, ...reply.headers })
      .end(status === 304 ? undefined : text);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  const tip = (number) => git("rev-parse", state.pulls[number - 1].branch);
  return {
    ...{ state, requests, mutations, git, tip, address: `${url}/acme/app.git` },
    /** Squashes a pull request whose base has not moved, as GitHub's merge queue would. */
    async merge(number) {
      const [pull, head] = [state.pulls[number - 1], await tip(number)];
      const merged = await git("commit-tree", "-p", pull.base, "-m", `${pull.title} (#${number})`, `${head}^{tree}`);
      await git("update-ref", `refs/pull/${number}/head`, head);
      await git("update-ref", `refs/heads/${pull.base}`, merged);
      await git("update-ref", "-d", `refs/heads/${pull.branch}`);
      Object.assign(pull, { merged, isOpen: false });
      return merged;
    },
  };
}
