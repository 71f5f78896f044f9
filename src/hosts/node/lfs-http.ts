import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import { z } from "zod";
import { BATCH_OBJECTS } from "../../checkout/lfs-host.ts";
import type { RepoRow } from "../../engine/schema/repo-row.ts";
import { keyOf, LFS_OID } from "../../git-objects/lfs-pointers.ts";
import { LFS_MEDIA_TYPE, type LfsObject } from "../../protocol/lfs-pointer.ts";
import { checkLimit, overLimit } from "../../protocol/limits.ts";
import { parse } from "../../protocol/parse.ts";
import { malformed, missing, type Refusal, tooLarge } from "../../protocol/refusal.ts";
import { slugIn } from "../http/git-address.ts";
import { readJsonBody } from "../http/json-body.ts";
import { lfsRefusal, refusalOf, responseOf } from "../http/replies.ts";
import type { GitSite, NodeEnv } from "./git-site.ts";

const ROOT = "/:owner/:name/info/lfs";
const OBJECT = `${ROOT}/objects/:oid{[0-9a-f]{64}}/:size{[0-9]{1,15}}`;
const BATCH_HINT = "Send what Git LFS's batch API describes.";

const Batch = z.object({
  operation: z.enum(["download", "upload"]),
  transfers: z.array(z.string()).nullish(),
  objects: z.array(z.object({ oid: z.string().max(200), size: z.number() })),
  hash_algo: z.string().nullish(),
});
type Batch = z.infer<typeof Batch>;

/**
 * The batch API's result for one object, apart from its id and size. An empty result means that no upload is needed.
 */
interface BatchResult {
  actions?: Partial<Record<Batch["operation"], { href: string }>>;
  error?: { code: number; message: string };
}

function objectIn({ req }: Context<NodeEnv>): LfsObject {
  return { oid: req.param("oid") ?? "", size: Number(req.param("size")) };
}

function isWellFormed({ oid, size }: LfsObject): boolean {
  return LFS_OID.test(oid) && Number.isSafeInteger(size) && size >= 0;
}

function noSuchObject({ oid }: LfsObject): Refusal {
  return missing(
    "lfs_object_missing",
    `zz does not have the LFS object ${oid}.`,
    "Whoever has it can send it with: git lfs push --all zz",
  );
}

function checkBatch({ objects, transfers }: Batch): void {
  if (objects.length > BATCH_OBJECTS) {
    throw tooLarge(
      "over_limit",
      `A batch may name ${BATCH_OBJECTS} objects, and this one names ${objects.length}.`,
      "Lower git's setting lfs.transfer.batchSize.",
    );
  }
  if (transfers?.length && !transfers.includes("basic"))
    throw malformed("lfs_transfer_unknown", "zz speaks only the basic transfer of Git LFS.", BATCH_HINT);
}

/**
 * Git LFS's batch API and basic transfer. Downloading needs the right to fetch, and uploading the right to propose a
 * change.
 */
export function lfsRoutes({ forge, identify, inFlight, log, observer, baseUrlOf }: GitSite): Hono<NodeEnv> {
  type Authorize = (push: boolean) => Promise<RepoRow>;

  /** `work` gets a function that checks the caller's access and returns the repo, or a shard's root. */
  function serve(
    context: Context<NodeEnv>,
    operation: string,
    work: (authorize: Authorize) => Promise<Response>,
  ): Promise<Response> {
    const { incoming, outgoing } = context.env;
    const slug = slugIn(context);
    Object.assign(observer.noteOf(incoming), { operation, repo: slug, writes: operation === "lfs_upload" });
    return inFlight.run(outgoing, "finish", async () => {
      const actor = await identify(incoming);
      return work(async (push) => (await forge.openGit({ slug, actor, push, lfsOnly: true })).repo);
    });
  }

  function batchResultFor(object: LfsObject, batch: Batch, isHere: boolean, objectsUrl: string): BatchResult {
    const failure = (code: number, message: string): BatchResult => ({ error: { code, message } });
    if ((batch.hash_algo ?? "sha256") !== "sha256") return failure(409, "zz names LFS objects by SHA-256 alone.");
    if (!isWellFormed(object))
      return failure(422, "An object needs a SHA-256 hash in lower case, and a size in bytes.");
    const actions = { [batch.operation]: { href: `${objectsUrl}/${keyOf(object)}` } };
    if (batch.operation === "download") return isHere ? { actions } : failure(404, noSuchObject(object).message);
    if (isHere) return {};
    if (object.size <= forge.limits.lfs_object_bytes) return { actions };
    const { message, hint } = overLimit(forge.limits, "lfs_object_bytes", `The LFS object ${object.oid}`);
    return failure(422, `${message} ${hint}`);
  }

  async function answerBatch(context: Context<NodeEnv>, authorize: Authorize): Promise<Response> {
    const { incoming } = context.env;
    const git = forge.repositories.of(await authorize(false));
    const batch = parse(Batch, await readJsonBody(incoming, forge.limits), "The batch", BATCH_HINT);
    checkBatch(batch);
    if (batch.operation === "upload") await authorize(true);
    const objectsUrl = `${baseUrlOf(incoming)}/${encodeURI(slugIn(context))}.git/info/lfs/objects`;
    const lacking = new Set(await git.largeFiles.lacking(batch.objects.filter(isWellFormed)));
    const objects = batch.objects.map((object) => ({
      ...object,
      ...batchResultFor(object, batch, !lacking.has(object), objectsUrl),
    }));
    return new Response(JSON.stringify({ transfer: "basic", objects, hash_algo: "sha256" }), {
      headers: { "content-type": LFS_MEDIA_TYPE, "cache-control": "no-store" },
    });
  }

  async function download(context: Context<NodeEnv>, authorize: Authorize): Promise<Response> {
    const object = objectIn(context);
    const repo = await authorize(false);
    const bytes = object.size === 0 ? Readable.from([]) : await forge.repositories.readLargeObject(repo, object);
    if (!bytes) throw noSuchObject(object);
    const headers = {
      "content-type": "application/octet-stream",
      "content-length": `${object.size}`,
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    };
    if (context.req.method === "HEAD") {
      bytes.destroy();
      return new Response(null, { headers });
    }
    await pipeline(bytes, context.env.outgoing.writeHead(200, headers));
    return RESPONSE_ALREADY_SENT;
  }

  async function upload(context: Context<NodeEnv>, authorize: Authorize): Promise<Response> {
    const object = objectIn(context);
    const git = forge.repositories.of(await authorize(true));
    checkLimit(forge.limits, "lfs_object_bytes", object.size, `The LFS object ${object.oid}`);
    // If the body is refused, keep the connection open so that the error can be sent.
    await git.storeLargeObject(object, context.env.incoming.iterator({ destroyOnReturn: false }));
    return new Response(null);
  }

  return new Hono<NodeEnv>()
    .post(`${ROOT}/objects/batch`, (context) =>
      serve(context, "lfs_batch", (authorize) => answerBatch(context, authorize)),
    )
    .get(OBJECT, (context) => serve(context, "lfs_download", (authorize) => download(context, authorize)))
    .put(OBJECT, (context) => serve(context, "lfs_upload", (authorize) => upload(context, authorize)))
    .all(`${ROOT}/locks/*`, () => {
      // Git-lfs takes this status to mean that it should push without looking for locks.
      throw missing("lfs_locks_unsupported", "zz has no Git LFS file locks.", "Claim a task for the file instead.");
    })
    .onError((error, context) => {
      const { incoming, outgoing } = context.env;
      if (outgoing.headersSent) {
        outgoing.destroy();
        return RESPONSE_ALREADY_SENT;
      }
      const note = observer.noteOf(incoming);
      const refusal = refusalOf(error, log, note.operation);
      note.code = refusal.code;
      return responseOf(lfsRefusal(refusal));
    });
}
