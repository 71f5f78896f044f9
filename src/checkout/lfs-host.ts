import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { copyObject, hostedFolder, lackedBy, readObject, verified, writeObject } from "../git/lfs/folder.ts";
import { keyOf } from "../git-objects/lfs-pointers.ts";
import type { LfsObject } from "../protocol/lfs-pointer.ts";
import { LFS_MEDIA_TYPE } from "../protocol/lfs-pointer.ts";
import { checkLimit, limitsFrom } from "../protocol/limits.ts";
import { malformed, Refusal, type RefusalBody, unavailable } from "../protocol/refusal.ts";
import { sureFetch } from "../protocol/sure-fetch.ts";
import type { Access } from "./transfer.ts";

/** The most objects that one request of the batch API may name. Git-lfs names 100 by default. */
export const BATCH_OBJECTS = 1_000;

/** The LFS objects of a repo in zz, on a server or in a local home. */
export interface LfsHost {
  /** Returns the objects that zz does not have. */
  lacking(objects: readonly LfsObject[], purpose: "download" | "upload"): Promise<LfsObject[]>;
  /** False if zz lacks the object. */
  download(object: LfsObject, folder: string): Promise<boolean>;
  /** False if the folder lacks the object. */
  upload(object: LfsObject, folder: string): Promise<boolean>;
}

interface BatchReply {
  objects: (LfsObject & { actions?: object; error?: { code: number; message: string } })[];
}

function isServer({ url }: Access): boolean {
  return /^https?:\/\//i.test(url);
}

/** The repo's LFS endpoint, as a value for `lfs.url`. */
export function lfsEndpointOf(access: Access): string {
  return isServer(access) ? `${access.url.replace(/(\.git)?\/*$/, ".git")}/info/lfs` : pathToFileURL(access.url).href;
}

function pathHost(dir: string, signal?: AbortSignal): LfsHost {
  const hosted = hostedFolder(dir);
  return {
    lacking: (objects) => lackedBy(hosted, objects),
    download: (object, folder) => copyObject(hosted, folder, object, signal),
    upload(object, folder) {
      checkLimit(limitsFrom(process.env), "lfs_object_bytes", object.size, `The LFS object ${object.oid}`);
      return copyObject(folder, hosted, object, signal);
    },
  };
}

/** Builds every URL itself and ignores those in replies, so that the token is sent only to the repo's own address. */
function serverHost({ url, token, actAs }: Access, signal?: AbortSignal): LfsHost {
  const objectsUrl = `${lfsEndpointOf({ url })}/objects`;
  const identity = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(actAs && { "zz-as": encodeURIComponent(actAs) }),
  };

  function explainConnectionError(error: unknown): never {
    signal?.throwIfAborted();
    const { cause, message } = error as Error & { cause?: { code?: string; message?: string } };
    if (cause instanceof Refusal) throw cause;
    throw unavailable(
      "unreachable",
      `Can't reach ${new URL(url).origin}: ${cause?.code ?? cause?.message ?? message}.`,
      "Check the address, and that `zz serve` is running there.",
    );
  }

  function unexpectedReply({ status }: Response): Refusal {
    return new Refusal(
      status >= 502 ? "unavailable" : "broken",
      "bad_reply",
      `${new URL(url).origin} answered ${status}, but not as a zz server with Git LFS does.`,
      "Check the address, the server's version, and any proxy in between.",
    );
  }

  async function jsonOf<T>(response: Response): Promise<Partial<T>> {
    const text = await response.text().catch(explainConnectionError);
    try {
      return JSON.parse(text) ?? {};
    } catch {
      throw unexpectedReply(response);
    }
  }

  /** Sends a request, and retries it when rate limited, as a repo with many objects will be. */
  async function ask(path: string, send: (address: string, init: RequestInit) => Promise<Response>): Promise<Response> {
    for (;;) {
      const init = { headers: identity, redirect: "error", signal } as const;
      const response = await send(`${objectsUrl}/${path}`, init).catch(explainConnectionError);
      if (response.ok) return response;
      const { error } = await jsonOf<RefusalBody>(response);
      if (!error?.code) throw unexpectedReply(response);
      if (response.status !== 429) throw Refusal.fromResponse(response.status, { error });
      await sleep(1_000 * (Number(response.headers.get("retry-after")) || 1), undefined, { signal });
    }
  }

  async function* piecesOf(response: Response): AsyncGenerator<Uint8Array> {
    try {
      if (response.body) yield* response.body;
    } catch (error) {
      explainConnectionError(error);
    }
  }

  return {
    async lacking(objects, operation) {
      const lacking: LfsObject[] = [];
      for (let first = 0; first < objects.length; first += BATCH_OBJECTS) {
        const asked = objects.slice(first, first + BATCH_OBJECTS);
        const body = JSON.stringify({ operation, objects: asked });
        const headers = { ...identity, accept: LFS_MEDIA_TYPE, "content-type": LFS_MEDIA_TYPE };
        const response = await ask("batch", (address, init) =>
          sureFetch(address, { ...init, method: "POST", headers, body }),
        );
        const reply = await jsonOf<BatchReply>(response);
        if (!Array.isArray(reply.objects)) throw unexpectedReply(response);
        const refused = reply.objects.find(({ error }) => error && error.code !== 404)?.error;
        if (refused) throw malformed("lfs_object_refused", refused.message, "Leave the file out, or make it smaller.");
        const held = reply.objects.filter(({ actions, error }) => !error && (operation === "download" || !actions));
        const keys = new Set(held.map(keyOf));
        lacking.push(...asked.filter((object) => !keys.has(keyOf(object))));
      }
      return lacking;
    },

    async download(object, folder) {
      await writeObject(folder, object, piecesOf(await ask(keyOf(object), fetch)));
      return true;
    },

    async upload(object, folder) {
      if ((await lackedBy(folder, [object])).length > 0) return false;
      const headers = { ...identity, "content-type": "application/octet-stream", "content-length": `${object.size}` };
      const response = await ask(keyOf(object), async (address, init) => {
        const bytes = await readObject(folder, object);
        try {
          // Node's fetch streams any async iterable, which the types made for browsers don't know.
          const streamed = { body: verified(object, bytes ?? []), duplex: "half" } as unknown as RequestInit;
          return await sureFetch(address, { ...init, ...streamed, method: "PUT", headers });
        } finally {
          bytes?.destroy();
        }
      });
      await response.body?.cancel();
      return true;
    },
  };
}

export function lfsHost(access: Access, signal?: AbortSignal): LfsHost {
  return isServer(access) ? serverHost(access, signal) : pathHost(access.url, signal);
}
