import { type Context, Hono } from "hono";
import type { Exchange } from "../http/exchange.ts";
import { slugIn } from "../http/git-address.ts";
import { gitRefusal, lfsRefusal, refusalOf, responseOf } from "../http/replies.ts";
import type { Site } from "../http/site.ts";
import { CALLER_HEADER, type GitCaller } from "../internal.ts";
import { type GitServiceFetch, gitServiceUnavailable } from "./objects.ts";
import type { Router } from "./router.ts";

const PASSED_ON = ["accept", "content-encoding", "content-length", "content-type", "git-protocol", "user-agent"];

/** Streams the requests of git and of Git LFS to the git service, once it is known who sends them. */
export function gitRoutes(
  { identify, baseUrlOf, observer, log }: Site,
  router: Router,
  send: GitServiceFetch,
): Hono<Exchange> {
  async function passOn(context: Context<Exchange>): Promise<Response> {
    const { req, env } = context;
    const slug = slugIn(context);
    Object.assign(observer.noteOf(env.incoming), { operation: "git", repo: slug });
    const actor = await identify(env.incoming);
    const repoId = await router.lookUp(slug);
    // The service admits the caller too. This keeps a stranger from starting a container.
    if (!actor || !repoId) await router.repo(repoId).admitGit(router.passOf(actor), { slug, actor, push: false });
    const caller: GitCaller = { actor, baseUrl: baseUrlOf(env.incoming) };
    const headers = Object.fromEntries([...req.raw.headers].filter(([name]) => PASSED_ON.includes(name)));
    headers[CALLER_HEADER] = Buffer.from(JSON.stringify(caller)).toString("base64");
    const { pathname, search } = new URL(req.url);
    return send(repoId as string, pathname + search, { method: req.raw.method, headers, body: req.raw.body }).catch(
      (error) => Promise.reject(gitServiceUnavailable(error)),
    );
  }

  return new Hono<Exchange>()
    .get("/:owner/:name/info/refs", passOn)
    .post("/:owner/:name/git-upload-pack", passOn)
    .post("/:owner/:name/git-receive-pack", passOn)
    .all("/:owner/:name/info/lfs/*", passOn)
    .onError((error, { req, env }) => {
      const refusal = refusalOf(error, log, "git");
      observer.noteOf(env.incoming).code = refusal.code;
      return responseOf(req.path.includes("/info/lfs/") ? lfsRefusal(refusal) : gitRefusal(refusal));
    });
}
