import { parse, stringify } from "devalue";
import { MergeAborted } from "../engine/ports/git.ts";
import { Refusal, tooLarge } from "../protocol/refusal.ts";
import { explainStorage } from "../protocol/storage.ts";

// Calls an object's methods over HTTP. A message is the length of a text, that text, and then the bytes of each Buffer
// that the text refers to. Bytes travel as they are, since base64 would take several copies of a Worker's small memory.

const LENGTH_BYTES = 4;
/** A quarter of a Worker's memory, since a message is held twice while it is made or read. */
const MOST_MESSAGE_BYTES = 32 * 1024 * 1024;

type Outcome = { result: unknown } | { error: unknown };
type AsyncMethods<T> = { [Name in keyof T]: (...args: never[]) => Promise<unknown> };
type RefusalParts = ConstructorParameters<typeof Refusal>;

function tooMuch(): Refusal {
  return tooLarge(
    "over_limit",
    "This would hold more than 32 MiB at once, and a Worker has only 128 MB of memory.",
    "Ask for less at a time, or use git for large files and diffs.",
  );
}

function encode(value: unknown): Buffer<ArrayBuffer> {
  const buffers: Uint8Array[] = [];
  let bytes = 0;
  const text = stringify(value, {
    Buffer(part) {
      if (!(part instanceof Uint8Array)) return false;
      buffers.push(part);
      bytes += part.length;
      return [bytes - part.length, bytes];
    },
    Refusal: (part) =>
      part instanceof Refusal && ([part.kind, part.code, part.message, part.hint] satisfies RefusalParts),
    MergeAborted: (part) => part instanceof MergeAborted && [part.message],
    Error: (part) => part instanceof Error && { name: part.name, message: part.message, stack: part.stack },
  });
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(Buffer.byteLength(text));
  if (length.readUInt32BE() + bytes > MOST_MESSAGE_BYTES) throw tooMuch();
  return Buffer.concat([length, Buffer.from(text), ...buffers]);
}

function decode(message: ArrayBuffer): unknown {
  const all = Buffer.from(message);
  const textEnd = LENGTH_BYTES + all.readUInt32BE();
  return parse(all.toString("utf8", LENGTH_BYTES, textEnd), {
    Buffer: ([start, end]) => all.subarray(textEnd + start, textEnd + end),
    Refusal: (parts: RefusalParts) => new Refusal(...parts),
    MergeAborted: ([message]) => new MergeAborted(message),
    Error: (fields) => Object.assign(new Error(), fields),
  });
}

/** An object whose every method is `call`. */
export function forwarding<T extends object>(call: (name: string, args: unknown[]) => Promise<unknown>): T {
  return new Proxy({} as T, {
    // With a `then`, it would be taken for a promise.
    get: (_, name) => (name === "then" ? undefined : (...args: unknown[]) => call(String(name), args)),
  });
}

/** Some of an object's methods, as a plain object's own. */
export function methodsOf<T extends AsyncMethods<Pick<T, Name>>, Name extends keyof T>(
  object: T,
  names: readonly Name[],
): Pick<T, Name> {
  return Object.fromEntries(names.map((name) => [name, (...args: never[]) => object[name](...args)])) as Pick<T, Name>;
}

export interface Callee {
  post(body: Buffer<ArrayBuffer>, args: unknown[]): Promise<Response>;
  /** The refusal for a call that got no answer, and so may or may not have run. */
  unanswered(cause: unknown): Refusal;
}

/** The caller's side of `answerCall`. */
export function callsTo<T extends AsyncMethods<T>>({ post, unanswered }: Callee): T {
  return forwarding<T>(async (name, args) => {
    const body = encode([name, args]);
    let outcome: Outcome;
    try {
      const response = await post(body, args);
      if (!response.ok) throw new Error(`${response.status} ${(await response.text()).slice(0, 300)}`);
      outcome = decode(await response.arrayBuffer()) as Outcome;
    } catch (cause) {
      throw unanswered(cause);
    }
    if ("error" in outcome) throw outcome.error;
    return outcome.result;
  });
}

/** Calls a method by its name, which must be one of the object's own. */
export function callOwn(methods: object, name: string, args: unknown[]): Promise<unknown> {
  if (!Object.hasOwn(methods, name)) throw new Error(`There is no call ${name}.`);
  return Reflect.apply(Reflect.get(methods, name), methods, args);
}

/** Runs the call in a request. The reply has the status 200 even if the call throws. */
export async function answerCall<T extends AsyncMethods<T>>(methods: T, request: Request): Promise<Response> {
  try {
    const [name, args] = decode(await request.arrayBuffer()) as [string, unknown[]];
    return new Response(encode({ result: await callOwn(methods, name, args) }));
  } catch (error) {
    return new Response(encode({ error: explainStorage(error) }));
  }
}
