// JSON-RPC as lines of text. The SDK's own transport drops a batch, which MCP 2025-03-26 requires a server to take, and
// it drops the replies that are still to come when its input ends.
import type { Readable, Writable } from "node:stream";
import {
  INVALID_REQUEST,
  isJSONRPCRequest,
  isJSONRPCResponse,
  type JSONRPCMessage,
  parseJSONRPCMessage,
  type RequestId,
  type Transport,
} from "@modelcontextprotocol/server";
import { checkBatch } from "./batches.ts";
import { requestCancelledBy } from "./cancelling.ts";
import { revisionAgreedBy } from "./revisions.ts";

const NEWLINE = 0x0a;

/** A batch whose replies are sent together, once the last is ready. */
interface OpenBatch {
  awaited: Set<RequestId>;
  replies: object[];
}

function invalidRequest(message: string): object {
  return { jsonrpc: "2.0", id: null, error: { code: INVALID_REQUEST, message } };
}

export class LineTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #mostBytes: number;
  readonly #batches = new Set<OpenBatch>();
  /** Resolves when no more messages will come. Replies can still be sent. */
  readonly inputEnded: Promise<void>;
  #endInput = (): void => {};
  #line: Buffer[] = [];
  #lineBytes = 0;
  #revision: string | undefined;

  constructor(input: Readable, output: Writable, mostBytes: number) {
    this.#input = input;
    this.#output = output;
    this.#mostBytes = mostBytes;
    this.inputEnded = new Promise((resolve) => {
      this.#endInput = (): void => {
        input.off("data", this.#read);
        resolve();
      };
    });
  }

  async start(): Promise<void> {
    this.#input
      .on("data", this.#read)
      .on("error", this.#fail)
      .once("end", this.#endInput)
      .once("close", this.#endInput);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const id = isJSONRPCResponse(message) ? message.id : undefined;
    if (id === undefined || !this.#settle(id, message)) this.#write(message);
  }

  async close(): Promise<void> {
    this.#endInput();
    this.onclose?.();
  }

  readonly #fail = (error: Error): void => {
    this.onerror?.(error);
    this.#endInput();
  };

  readonly #read = (chunk: Buffer): void => {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
      this.#line.push(chunk.subarray(start, end));
      this.#lineBytes += end - start;
      if (this.#lineBytes > this.#mostBytes) {
        this.#fail(new Error(`A message is longer than ${this.#mostBytes} bytes.`));
        return;
      }
      if (chunk[end - 1] === NEWLINE) this.#takeLine();
      start = end;
    }
  };

  #takeLine(): void {
    const line = Buffer.concat(this.#line.splice(0)).toString();
    this.#lineBytes = 0;
    if (line.trim() === "") return;
    try {
      const value: unknown = JSON.parse(line);
      if (Array.isArray(value)) this.#takeBatch(value);
      else this.#deliver(parseJSONRPCMessage(value));
    } catch (error) {
      this.onerror?.(error as Error);
    }
  }

  #takeBatch(values: unknown[]): void {
    try {
      checkBatch(values, this.#revision);
    } catch (error) {
      this.#write(invalidRequest((error as Error).message));
      return;
    }
    const messages: JSONRPCMessage[] = [];
    const replies: object[] = [];
    for (const value of values) {
      try {
        messages.push(parseJSONRPCMessage(value));
      } catch {
        replies.push(invalidRequest("This item of the batch is not a JSON-RPC message."));
      }
    }
    const awaited = new Set(messages.filter(isJSONRPCRequest).map(({ id }) => id));
    if (awaited.size > 0) this.#batches.add({ awaited, replies });
    else if (replies.length > 0) this.#write(replies);
    for (const message of messages) this.#deliver(message);
  }

  #deliver(message: JSONRPCMessage): void {
    this.#revision = revisionAgreedBy(message) ?? this.#revision;
    // A cancelled request gets no reply, so its batch must not wait for one.
    const cancelled = requestCancelledBy(message);
    if (cancelled !== undefined) this.#settle(cancelled);
    this.onmessage?.(message);
  }

  /** Ends a batch's wait for a request. Returns false if no batch was waiting for it. */
  #settle(id: RequestId, reply?: object): boolean {
    const batch = [...this.#batches].find(({ awaited }) => awaited.has(id));
    if (!batch) return false;
    batch.awaited.delete(id);
    if (reply) batch.replies.push(reply);
    if (batch.awaited.size > 0) return true;
    this.#batches.delete(batch);
    if (batch.replies.length > 0) this.#write(batch.replies);
    return true;
  }

  #write(value: object): void {
    this.#output.write(`${JSON.stringify(value)}\n`);
  }
}
