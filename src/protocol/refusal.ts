const STATUS_OF_KIND = {
  malformed: 400,
  unauthenticated: 401,
  forbidden: 403,
  missing: 404,
  conflict: 409,
  too_large: 413,
  too_fast: 429,
  broken: 500,
  unavailable: 503,
} as const;

export type RefusalKind = keyof typeof STATUS_OF_KIND;

export interface RefusalBody {
  error: { code: string; message: string; hint: string };
}

const V8Error = Error as { stackTraceLimit?: number };
let tracesEveryRefusal = true;

/**
 * Stops recording where a caller's mistake was refused. A server never shows that, and taking a stack trace costs more
 * than the rest of the refusal. Failures of zz's own keep their traces, for the log.
 */
export function traceOnlyFailures(): void {
  tracesEveryRefusal = false;
}

/** Why zz did not do something: a stable code, a sentence that names the cause, and what to try instead. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly kind: RefusalKind;
  readonly code: string;
  readonly hint: string;

  constructor(kind: RefusalKind, code: string, message: string, hint: string) {
    const isUntraced = !tracesEveryRefusal && STATUS_OF_KIND[kind] < 500;
    const depth = V8Error.stackTraceLimit;
    if (isUntraced) V8Error.stackTraceLimit = 0;
    super(message);
    if (isUntraced) V8Error.stackTraceLimit = depth;
    this.kind = kind;
    this.code = code;
    this.hint = hint;
  }

  static fromResponse(status: number, { error }: RefusalBody): Refusal {
    const kinds = Object.keys(STATUS_OF_KIND) as RefusalKind[];
    const kind = kinds.find((candidate) => STATUS_OF_KIND[candidate] === status) ?? "broken";
    return new Refusal(kind, error.code, error.message, error.hint);
  }

  /** The HTTP status. */
  get status(): (typeof STATUS_OF_KIND)[RefusalKind] {
    return STATUS_OF_KIND[this.kind];
  }

  toJSON(): RefusalBody {
    return { error: { code: this.code, message: this.message, hint: this.hint } };
  }
}

/** The refusal of a caller that is over the rate limit. */
export class TooFast extends Refusal {
  readonly retryAfterSeconds: number;

  constructor(message: string, hint: string, retryAfterSeconds: number) {
    super("too_fast", "rate_limited", message, hint);
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

type Refuse = (code: string, message: string, hint: string) => Refusal;

function refuser(kind: RefusalKind): Refuse {
  return (code, message, hint) => new Refusal(kind, code, message, hint);
}

export const malformed: Refuse = refuser("malformed");
export const unauthenticated: Refuse = refuser("unauthenticated");
export const forbidden: Refuse = refuser("forbidden");
export const missing: Refuse = refuser("missing");
export const conflict: Refuse = refuser("conflict");
export const tooLarge: Refuse = refuser("too_large");
export const unavailable: Refuse = refuser("unavailable");

/** Whether the error is temporary, so that retrying the same request may succeed. */
export function isTemporary({ kind }: Refusal): boolean {
  return kind === "unavailable" || kind === "too_fast";
}

/** Quotes, escapes and truncates a user's text, for use in a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
}
