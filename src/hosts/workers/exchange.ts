import { EventEmitter } from "node:events";
import type { OutgoingHttpHeader, OutgoingHttpHeaders } from "node:http";
import { finished, Readable } from "node:stream";
import type { Exchange, Incoming, Outgoing } from "../http/exchange.ts";

/** If more of a body than this is unread after the reply, workerd resets the connection, and the reply may be lost. */
const SKIPPED_BYTES = 64 * 1024;

async function* piecesOf({ body }: Request): AsyncGenerator<Uint8Array> {
  if (body) yield* body as unknown as AsyncIterable<Uint8Array>;
}

/** The request's body is left untouched unless this is read, so that it can be passed on instead. */
export function incomingOf(request: Request): Incoming {
  const { method, url, headers } = request;
  return Object.assign(Readable.from(piecesOf(request), { objectMode: false }), {
    method,
    url,
    headers: Object.fromEntries(headers),
    socket: { remoteAddress: headers.get("cf-connecting-ip") ?? "an unknown address" },
  });
}

/** Makes a `Response` of what a route writes. */
class ResponseWriter extends EventEmitter implements Outgoing {
  readonly req: Incoming;
  statusCode = 200;
  headersSent = false;
  writableEnded = false;
  destroyed = false;
  readonly #headers = new Headers();
  readonly #send: (response: Response) => void;
  #stream: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor(request: Incoming, send: (response: Response) => void) {
    super();
    this.req = request;
    this.#send = send;
  }

  writeHead(status: number, headers: OutgoingHttpHeaders | OutgoingHttpHeader[]): this {
    const list = Array.isArray(headers) ? headers : Object.entries(headers).flat();
    for (let at = 0; at < list.length; at += 2) this.setHeader(String(list[at]), String(list[at + 1]));
    this.statusCode = status;
    return this;
  }

  setHeader(name: string, value: string): void {
    this.#headers.set(name, value);
  }

  write(piece: string | Buffer): boolean {
    if (this.destroyed) return false;
    if (!this.headersSent) {
      const start = (stream: ReadableStreamDefaultController<Uint8Array>): void => {
        this.#stream = stream;
      };
      this.#begin(new ReadableStream({ start, cancel: () => this.destroy() }));
    }
    this.#stream?.enqueue(Buffer.from(piece));
    return true;
  }

  end(piece?: string): void {
    if (this.destroyed) return;
    if (!this.headersSent) this.#begin(piece);
    else if (piece) this.write(piece);
    this.#stream?.close();
    this.finish();
  }

  /** The reply is whole. */
  finish(): void {
    this.writableEnded = true;
    this.emit("close");
  }

  destroy(): void {
    if (this.destroyed || this.writableEnded) return;
    this.destroyed = true;
    this.#stream?.error(new Error("The reply was cut off."));
    this.emit("close");
  }

  #begin(body: BodyInit | undefined): void {
    this.headersSent = true;
    this.#send(new Response(body, { status: this.statusCode, headers: this.#headers }));
  }
}

/**
 * Has routes answer a request, whether they write their reply or return it. `keepAlive` lets them go on after the client has
 * left, so that they can end its wait.
 */
export function respond(
  request: Request,
  keepAlive: (work: Promise<unknown>) => void,
  route: (exchange: Exchange["Bindings"]) => Response | Promise<Response>,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    const incoming = incomingOf(request);
    function send(response: Response): void {
      const mustRead = response.status >= 400 && Number(incoming.headers["content-length"]) > SKIPPED_BYTES;
      if (mustRead) finished(incoming.resume(), () => resolve(response));
      else resolve(response);
    }
    const outgoing = new ResponseWriter(incoming, send);
    request.signal.addEventListener("abort", () => outgoing.destroy());
    async function answer(): Promise<void> {
      const response = await route({ incoming, outgoing });
      if (outgoing.headersSent) return;
      send(response);
      outgoing.statusCode = response.status;
      if (!outgoing.destroyed) outgoing.finish();
    }
    keepAlive(answer().catch(reject));
  });
}
