import type { R2Bucket, ReadableStream as R2Stream } from "@cloudflare/workers-types";
import { Hono, type MiddlewareHandler } from "hono";
import type { Mark } from "../../adapters/bucket/catalog.ts";
import { answerCall } from "../../adapters/calls.ts";
import { r2Bucket, r2Failed } from "../../adapters/cloudflare/r2.ts";
import { repoIdOf } from "../../adapters/git-service/calls.ts";
import type { GitRequest } from "../../engine/features/pushes/admit.ts";
import { unauthenticated } from "../../protocol/refusal.ts";
import { jsonRefusal, refusalOf, responseOf } from "../http/replies.ts";
import {
  bears,
  CATALOG_CALLS,
  type CatalogCalls,
  INTERNAL,
  keyFor,
  type OperatorCalls,
  type ServiceCalls,
} from "../internal.ts";
import { type Env, logOf, type Settings } from "./env.ts";
import type { Pass, RepoCalls } from "./objects.ts";
import type { Router } from "./router.ts";

/** Each call goes to the object of the repo that its first argument names. */
function catalogCalls(router: Router): CatalogCalls {
  const entries = CATALOG_CALLS.map((name) => [
    name,
    (first: string | Mark, ...rest: unknown[]) =>
      Reflect.apply(router.repo(repoIdOf(typeof first === "string" ? first : first.id))[name], undefined, [
        first,
        ...rest,
      ]),
  ]);
  return Object.fromEntries(entries);
}

function serviceCalls(r2: R2Bucket, router: Router): ServiceCalls {
  /** A push may take minutes, so its token is checked again each time. */
  async function reach({ slug, actor }: GitRequest): Promise<[RepoCalls, Pass | undefined]> {
    const [repoId, holder] = await Promise.all([
      router.lookUp(slug),
      actor && router.authenticate(actor.token?.secret ?? ""),
    ]);
    return [router.repo(repoId), router.passOf(holder)];
  }
  const { list, delete: remove } = r2Bucket(r2);
  return {
    admitGit: (request) => reach(request).then(([repo, pass]) => repo.admitGit(pass, request)),
    decidePush: (request, ...push) => reach(request).then(([repo, pass]) => repo.decidePush(pass, request, ...push)),
    startUpload: async (key) => (await r2.createMultipartUpload(key).catch(r2Failed)).uploadId,
    finishUpload: async (key, upload, parts) =>
      void (await r2.resumeMultipartUpload(key, upload).complete(parts).catch(r2Failed)),
    list,
    delete: remove,
  };
}

async function transfer(r2: R2Bucket, request: Request): Promise<Response> {
  const { searchParams } = new URL(request.url);
  const [key, upload] = [searchParams.get("name") ?? "", searchParams.get("upload")];
  if (request.method === "GET") {
    const object = await r2.get(key);
    // Cloudflare itself may answer 404, so that status would not show that the file is gone.
    return object
      ? new Response(object.body as unknown as BodyInit)
      : new Response(null, { headers: { "zz-missing": "1" } });
  }
  const body = (request.body ?? "") as R2Stream | string;
  const stored = upload
    ? r2.resumeMultipartUpload(key, upload).uploadPart(Number(searchParams.get("part")), body)
    : r2.put(key, body);
  return new Response(null, { headers: { "zz-etag": (await stored)?.etag ?? "" } });
}

/** The routes for the git service and for the operator. Each shows a key that is made from the deployment's secret. */
export function internalRoutes(env: Env, { secret }: Settings, router: Router): Hono {
  function only(who: "git service" | "operator"): MiddlewareHandler {
    const key = keyFor(who, secret);
    const refusal = unauthenticated(
      "wrong_secret",
      `Only the ${who} may call this.`,
      "Check that ZZ_SECRET is the Worker's.",
    );
    return async ({ req }, next) =>
      bears(req.header("authorization"), key) ? next() : responseOf(jsonRefusal(refusal));
  }
  const [catalog, service] = [catalogCalls(router), serviceCalls(env.BUCKET, router)];
  const operator: OperatorCalls = { ensureAdmin: router.directory.ensureAdmin };
  return new Hono()
    .post(INTERNAL.operatorCalls, only("operator"), ({ req }) => answerCall(operator, req.raw))
    .use(only("git service"))
    .post(INTERNAL.catalogCalls, ({ req }) => answerCall(catalog, req.raw))
    .post(INTERNAL.serviceCalls, ({ req }) => answerCall(service, req.raw))
    .on(["GET", "PUT"], INTERNAL.bucket, ({ req }) => transfer(env.BUCKET, req.raw).catch(r2Failed))
    .onError((error) => responseOf(jsonRefusal(refusalOf(error, logOf(env), "internal"))));
}
