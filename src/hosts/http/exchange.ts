import type { IncomingHttpHeaders, OutgoingHttpHeader, OutgoingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";

// The parts of Node's request and response that the routes use. A Node server passes its own objects, which is faster than
// going through the Fetch API's, and a Worker passes look-alikes.

export interface Incoming extends Readable {
  headers: IncomingHttpHeaders;
  method?: string;
  url?: string;
  socket: { remoteAddress?: string };
}

export interface Outgoing {
  readonly req: { socket: object };
  readonly statusCode: number;
  readonly headersSent: boolean;
  readonly writableEnded: boolean;
  readonly destroyed: boolean;
  /** A list of headers has names and values in turn. */
  writeHead(status: number, headers: OutgoingHttpHeaders | OutgoingHttpHeader[]): this;
  setHeader(name: string, value: string): unknown;
  write(piece: string | Buffer): boolean;
  end(piece?: string): unknown;
  destroy(): unknown;
  on(event: "close", listener: () => void): unknown;
}

export type Exchange = { Bindings: { incoming: Incoming; outgoing: Outgoing } };
