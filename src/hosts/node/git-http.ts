import type { IncomingMessage } from "node:http";
import { type Readable, Transform } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import { type GitService, serveGit } from "../../adapters/git/smart.ts";
import type { Decide } from "../../engine/ports/git.ts";
import { checkLimit, type Limits, overLimit } from "../../protocol/limits.ts";
import { malformed, quote, Refusal } from "../../protocol/refusal.ts";
import { slugIn } from "../http/git-address.ts";
import { gitRefusal, lateGitRefusal, refusalOf, responseOf } from "../http/replies.ts";
import type { GitSite, NodeEnv } from "./git-site.ts";

function serviceNamed(name: string | undefined): GitService {
  if (name === "git-upload-pack") return "upload-pack";
  if (name === "git-receive-pack") return "receive-pack";
  throw malformed("not_smart_http", "zz speaks only git's smart HTTP protocol.", "Use `git clone` on this address.");
}

/**
 * Returns a function that takes a push in chunks and returns the size so far of its list of refs, which ends at the
 * first flush packet.
 */
function createCommandSizeCounter(): (piece: Buffer) => number {
  let bytes = 0;
  let toSkip = 0;
  let header = "";
  return (piece) => {
    for (let at = 0; header !== "0000" && at < piece.length; ) {
      const step = toSkip > 0 ? Math.min(toSkip, piece.length - at) : 1;
      if (toSkip > 0) toSkip -= step;
      else header += piece.toString("latin1", at, at + 1);
      if (header.length === 4 && header !== "0000") [toSkip, header] = [Number.parseInt(header, 16) - 4, ""];
      at += step;
      bytes += step;
    }
    return bytes;
  };
}

/**
 * Limits the parts of a request that git keeps in memory: a push's list of refs, or a whole fetch request. Git limits a
 * push's pack itself.
 */
function limitRequestSize(service: GitService, limits: Limits, signal: AbortSignal): Transform {
  const commandsAfter = service === "receive-pack" ? createCommandSizeCounter() : undefined;
  const what = commandsAfter ? "The push's list of refs" : "The fetch's request";
  let held = 0;
  const stream = new Transform({
    signal,
    transform(piece: Buffer, _encoding, done) {
      held = commandsAfter?.(piece) ?? held + piece.length;
      done(held > limits.body_bytes ? overLimit(limits, "body_bytes", what) : null, piece);
    },
  });
  // The reader will see the error, but may not have attached its own listener yet.
  return stream.on("error", () => {});
}

/** Decodes into a separate stream, so that abandoning the body leaves the connection open to send the error. */
function bodyOf(request: IncomingMessage, body: Transform): Readable {
  const encoding = request.headers["content-encoding"] ?? "identity";
  if (!["identity", "gzip", "x-gzip"].includes(encoding)) {
    throw malformed("bad_encoding", `zz can't read the encoding ${quote(encoding)}.`, "Send gzip, or no encoding.");
  }
  if (encoding === "identity") return request.pipe(body);
  const gunzip = createGunzip().on("error", () =>
    body.destroy(malformed("bad_encoding", "The request's body is not valid gzip.", "Run the git command again.")),
  );
  body.once("close", () => gunzip.destroy());
  return request.pipe(gunzip).pipe(body);
}

/** Git's smart HTTP. Both directions are streamed. */
export function gitRoutes({ forge, peers, identify, inFlight, log, observer }: GitSite): Hono<NodeEnv> {
  function serve(context: Context<NodeEnv>, service: GitService, advertise: boolean): Promise<Response> {
    const { incoming, outgoing } = context.env;
    const push = service === "receive-pack";
    const operation = push ? "git_push" : "git_fetch";
    Object.assign(observer.noteOf(incoming), { operation, repo: slugIn(context), writes: push && !advertise });
    return inFlight.run(outgoing, "finish", async (signal) => {
      const actor = await identify(incoming);
      if (push && (await peers?.passOnFor(slugIn(context), incoming, outgoing, signal))) return RESPONSE_ALREADY_SENT;
      const { folder, decide } = await forge.openGit({ slug: slugIn(context), actor, push });
      if (push) checkLimit(forge.limits, "push_bytes", Number(incoming.headers["content-length"] ?? 0), "The push");
      const { repositories } = forge;
      const run = (decide?: Decide): Promise<Response> => runGit(repositories.pathOf(folder), decide, signal);
      return push ? repositories.receivePush(folder, decide, run) : repositories.onDisk(folder, () => run());
    });

    /** Git is told of this inside a reply whose status is 200, which would hide an outage from the log. */
    function noteRefusal(error: unknown): never {
      if (error instanceof Refusal)
        Object.assign(observer.noteOf(incoming), { code: error.code, lateStatus: error.status });
      throw error;
    }

    async function runGit(dir: string, decide: Decide | undefined, signal: AbortSignal): Promise<Response> {
      const body = advertise ? undefined : bodyOf(incoming, limitRequestSize(service, forge.limits, signal));
      const output = serveGit({
        dir,
        service,
        advertise,
        protocol: context.req.header("git-protocol"),
        body,
        maxPushBytes: forge.limits.push_bytes,
        decide: decide && ((...push) => decide(...push).catch(noteRefusal)),
        signal,
      });
      // Wait for git's first byte. Until then, a failure can still be reported with an HTTP status.
      await new Promise((resolve, reject) =>
        output.once("readable", resolve).once("close", () => reject(body?.errored)),
      );
      outgoing.writeHead(200, {
        "content-type": `application/x-git-${service}-${advertise ? "advertisement" : "result"}`,
        "cache-control": "no-store",
      });
      await pipeline(output, outgoing, { end: false });
      // Git reads no reply until it has sent everything, even when its push was refused early.
      if (push) await finished(incoming.unpipe().resume());
      outgoing.end();
      return RESPONSE_ALREADY_SENT;
    }
  }

  return new Hono<NodeEnv>()
    .get("/:owner/:name/info/refs", (context) => serve(context, serviceNamed(context.req.query("service")), true))
    .post("/:owner/:name/git-upload-pack", (context) => serve(context, "upload-pack", false))
    .post("/:owner/:name/git-receive-pack", (context) => serve(context, "receive-pack", false))
    .onError((error, context) => {
      const { incoming, outgoing } = context.env;
      if (!outgoing.headersSent) {
        const note = observer.noteOf(incoming);
        const refusal = refusalOf(error, log, note.operation);
        note.code = refusal.code;
        const isGitPushing = note.writes && context.req.header("user-agent")?.startsWith("git/");
        return isGitPushing && refusal.status === 403 ? lateGitRefusal(refusal) : responseOf(gitRefusal(refusal));
      }
      // The request failed after the reply began. Closing the connection is the only way to tell git that the reply is
      // incomplete.
      outgoing.destroy();
      return RESPONSE_ALREADY_SENT;
    });
}
