import { Readable } from "node:stream";
import type { Bucket } from "../../adapters/bucket/bucket.ts";
import { type Callee, callsTo, methodsOf } from "../../adapters/calls.ts";
import { type Refusal, unavailable } from "../../protocol/refusal.ts";
import { sureFetch } from "../../protocol/sure-fetch.ts";
import {
  bearing,
  CATALOG_CALLS,
  type CatalogCalls,
  INTERNAL,
  type ServiceCalls,
  type UploadedPart,
} from "../internal.ts";

/** Well under what a request to a Worker may carry. R2 wants all parts but the last to be of one size. */
const PART_BYTES = 16 * 1024 * 1024;

export interface WorkerLink {
  catalog: CatalogCalls;
  bucket: Bucket;
  calls: ServiceCalls;
}

function unanswered(error: unknown): Refusal {
  const { message, cause } = error as Error & { cause?: { code?: string } };
  return unavailable(
    "worker_unavailable",
    `zz's Worker did not answer: ${cause?.code ?? message}.`,
    "Try again in a moment.",
  );
}

/** Calls the Worker at one of its internal addresses. */
export function workerAt(url: string, key: string): Callee {
  return { post: (body) => sureFetch(url, { method: "POST", headers: bearing(key), body }), unanswered };
}

async function* partsOf(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let [held, bytes] = [[] as Buffer[], 0];
  for await (const piece of pieces) {
    held.push(piece);
    for (bytes += piece.length; bytes >= PART_BYTES; bytes -= PART_BYTES) {
      const all = Buffer.concat(held);
      held = [all.subarray(PART_BYTES)];
      yield all.subarray(0, PART_BYTES);
    }
  }
  if (bytes > 0) yield Buffer.concat(held);
}

async function* failingAsOutage(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* pieces;
  } catch (error) {
    throw unanswered(error);
  }
}

/** The git service reaches R2 and each repo's catalog through the Worker, and so needs no other credentials. */
export function linkToWorker(workerUrl: string, key: string): WorkerLink {
  const calls = callsTo<ServiceCalls>(workerAt(workerUrl + INTERNAL.serviceCalls, key));
  const catalog = callsTo<CatalogCalls>(workerAt(workerUrl + INTERNAL.catalogCalls, key));

  async function transfer(query: Record<string, string>, body?: Buffer): Promise<Response> {
    const init = { method: body ? "PUT" : "GET", headers: bearing(key), body: body as Buffer<ArrayBuffer> | undefined };
    const response = await sureFetch(`${workerUrl}${INTERNAL.bucket}?${new URLSearchParams(query)}`, init).catch(
      (error) => Promise.reject(unanswered(error)),
    );
    if (response.ok) return response;
    throw unanswered(new Error(`${response.status} ${await response.text().catch(() => "")}`));
  }

  async function putInParts(name: string, pieces: AsyncIterable<Buffer>): Promise<void> {
    const [upload, parts] = [await calls.startUpload(name), [] as UploadedPart[]];
    for await (const bytes of partsOf(pieces)) {
      const partNumber = parts.length + 1;
      const { headers } = await transfer({ name, upload, part: String(partNumber) }, bytes);
      parts.push({ partNumber, etag: headers.get("zz-etag") ?? "" });
    }
    await calls.finishUpload(name, upload, parts);
  }

  const bucket: Bucket = {
    url: "R2",
    async put(name, content) {
      if (Buffer.isBuffer(content)) await transfer({ name }, content);
      else if (content.bytes <= PART_BYTES) await transfer({ name }, Buffer.concat(await content.stream.toArray()));
      else await putInParts(name, content.stream);
    },
    async get(name) {
      const { body, headers } = await transfer({ name });
      if (headers.has("zz-missing")) return undefined;
      return failingAsOutage(Readable.from((body ?? []) as AsyncIterable<Uint8Array>, { objectMode: false }));
    },
    list: calls.list,
    delete: calls.delete,
    close() {},
  };
  return { bucket, calls, catalog: methodsOf(catalog, CATALOG_CALLS) };
}
