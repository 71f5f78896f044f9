import { once } from "node:events";
import { createServer, request } from "node:http";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { eventually } from "../support/world.ts";
import { besideHost } from "./beside.ts";
import { CAN_RUN_GITEA, startGitea } from "./gitea-server.ts";

let repos = 0;

/** Starts a Gitea for a file's tests. The object has its people once they begin. */
export function useGitea() {
  const gitea = {};
  beforeAll(async () => void (CAN_RUN_GITEA && Object.assign(gitea, await startGitea())), 300_000);
  afterAll(() => gitea.stop?.());
  return gitea;
}

/**
 * Stands between zz and Gitea. `fault` sees each request, as in "POST /path". It may return "before" or "after" to cut the
 * connection before or after Gitea has acted.
 */
export async function startProxy(target) {
  const proxy = { url: "", fault: (_line) => undefined };
  const server = createServer(async (incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const fault = proxy.fault(`${method} ${url}`);
    if (fault === "before") return void outgoing.destroy();
    const forwarded = request(target + url, { method, headers, agent: false }, async (reply) => {
      if (!fault) return void reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
      await once(reply.resume(), "end");
      if (typeof fault === "function") await fault();
      outgoing.destroy();
    });
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  proxy.url = `http://127.0.0.1:${server.address().port}`;
  return proxy;
}

/** Makes a private repo with a checkout's main. Only a merge whose `ci/*` statuses have passed can then change that. */
export async function createGiteaRepo(gitea, sandbox, checkout, { isProtected = true, branch = "main" } = {}) {
  const { owner, writer } = gitea;
  const name = `repo-${++repos}`;
  const at = `/repos/owner/${name}`;
  const urlFor = ({ username, token }) => `${gitea.url.replace("//", `//${username}:${token}@`)}/owner/${name}.git`;
  await owner("POST /user/repos", { name, private: true, default_branch: branch });
  await sandbox.git(["push", "--quiet", urlFor(owner), branch], { cwd: checkout });
  for (const [who, permission] of Object.entries({ bot: "write", writer: "write", outsider: "read" }))
    await owner(`PUT ${at}/collaborators/${who}`, { permission });
  const protection = { rule_name: branch, enable_status_check: true, status_check_contexts: ["ci/*"] };
  if (isProtected)
    await owner(`POST ${at}/branch_protections`, {
      ...protection,
      enable_push: true,
      enable_push_whitelist: true,
      push_whitelist_usernames: ["owner"],
    });
  await sandbox.git(["clone", "--quiet", urlFor(writer), name]);
  const git = (...args) => sandbox.git(args, { cwd: name });
  const pull = (number) => owner(`GET ${at}/pulls/${number}`);

  /** The tip of a branch, or of a pull request's. */
  async function tip(of) {
    await git("fetch", "--quiet", "--prune");
    return git("rev-parse", `origin/${typeof of === "number" ? (await pull(of)).head.ref : of}`);
  }

  const status = (commit, state, description = "", context = "ci/test") =>
    writer(`POST ${at}/statuses/${commit}`, { state, context, description });

  async function all(path) {
    const items = [];
    for (let page = 1; ; page++) {
      const some = await owner(`GET ${at}${path}&page=${page}`);
      if (some.length === 0) return items;
      items.push(...some);
    }
  }

  return {
    ...{ name, at, git, pull, tip, status, urlFor },
    pulls: async () => (await all("/pulls?state=all")).sort((one, other) => one.number - other.number),
    comments: async (number) => (await owner(`GET ${at}/issues/${number}/comments`)).map(({ body }) => body),
    ci: async (number, ...rest) => status(await tip(number), ...rest),
    review: (who, number, event, body, comments = []) =>
      who(`POST ${at}/pulls/${number}/reviews`, { event, body, comments }),
    file: async (of, path) => `${await git("show", `${await tip(of)}:${path}`)}\n`,

    /** Commits to a pull request's branch as the writer, or to another as the owner. */
    async commit(to, files, message = "A person's commit") {
      await git("checkout", "--quiet", "--detach", await tip(to));
      const commit = await sandbox.commit(name, files, message);
      const ref = typeof to === "number" ? (await pull(to)).head.ref : to;
      await git("push", "--quiet", typeof to === "number" ? "origin" : urlFor(owner), `HEAD:refs/heads/${ref}`);
      return commit;
    },

    /** Passes CI, and merges. Gitea looks at a push in the background, and refuses a merge until it has. */
    async merge(number, how = "squash") {
      const commit = await tip(number);
      await status(commit, "success");
      await eventually(() => git("ls-remote", "origin", `refs/pull/${number}/head`)).toContain(commit);
      const attempt = () => writer(`POST ${at}/pulls/${number}/merge`, { Do: how, head_commit_id: commit });
      await eventually(() => attempt().then(() => "merged", String)).toBe("merged");
      return (await pull(number)).merge_commit_sha;
    },
  };
}

/** zz beside a new repo on Gitea, signed in as `bot`. */
export async function besideGitea(gitea, { isProtected = true, ...options } = {}) {
  const proxy = await startProxy(gitea.url);
  let host: Awaited<ReturnType<typeof createGiteaRepo>>;
  const zz = await besideHost(async (sandbox, seed) => {
    host = await createGiteaRepo(gitea, sandbox, seed, { isProtected });
    return { url: `${proxy.url}/owner/${host.name}.git`, host: "gitea", sign_in: { token: gitea.bot.token } };
  }, options);
  return { ...zz, host, proxy };
}
