import { APICallError } from "ai";
import { quote } from "../../protocol/refusal.ts";
import { BAD_KEY, FLAGGED } from "../agent/provider-failure.ts";
import { resetTimeIn } from "../agent/reset-time.ts";
import type { Model } from "./model.ts";

/**
 * `outage`: waiting may cure it. `unusable`: no request could succeed. `overflow`: the conversation is too long.
 * `rejected`: something else about this request.
 */
export type FailureKind = "outage" | "unusable" | "overflow" | "rejected";

/** A request to a model failed. `message` holds none of the provider's words, which are in `detail`. */
export class ModelError extends Error {
  readonly kind: FailureKind;
  readonly hint: string;
  readonly detail: string;
  /** How long the provider asked zz to wait before retrying. */
  readonly retryAfterMs: number | undefined;

  constructor(
    kind: FailureKind,
    message: string,
    more: { hint?: string; detail?: string; retryAfterMs?: number } = {},
  ) {
    super(message);
    this.kind = kind;
    this.hint = more.hint ?? "Try again later.";
    this.detail = more.detail ?? "";
    this.retryAfterMs = more.retryAfterMs;
  }
}

const TOO_LONG =
  /prompt is too long|context_length_exceeded|exceed_context_size|maximum context length|exceeds? (?:the )?(?:available )?context|exceeds the maximum number of tokens|input is too long|request too large/i;
const NO_CREDIT =
  /insufficient_quota|credit.balance.(?:is too low|exhausted)|(?:spend|usage)_limit_(?:reached|exceeded)|reached your specified .*usage limits/i;
const NO_MODEL = /model_not_found|is not a valid model|invalid model/i;
const NO_TOOLS =
  /does not support tools|requires --jinja|support tool use|enable-auto-tool-choice|tools.* not supported/i;

function retryAfterMs(headers: Record<string, string> = {}): number | undefined {
  const after = headers["retry-after"] ?? "";
  const waits = [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    Number(after || Number.NaN) * 1_000,
    Date.parse(after) - Date.now(),
  ];
  return waits.find((ms) => ms >= 0);
}

/** Says what kind of failure `error` is. An error inside a stream is the provider's own object, not an `Error`. */
export function explain(error: unknown, { id, origin, provider, redact }: Model): ModelError {
  if (error instanceof ModelError) return error;
  const call = APICallError.isInstance(error) ? error : undefined;
  const { message, code } = Object(error) as { message?: unknown; code?: unknown };
  const detail = redact(String(message ?? error));
  const words = `${detail} ${call?.responseBody ?? code}`;
  const status = call?.statusCode ?? (typeof code === "number" && code >= 400 ? code : 0);
  const unusable = (problem: string, hint: string): ModelError =>
    new ModelError("unusable", `${problem} ${origin} says: ${quote(detail)}`, { hint, detail });

  if (status === 413 || TOO_LONG.test(words)) {
    const hint = "Give it less at once, or use a model with a longer context.";
    return new ModelError("overflow", `The conversation is too long for ${id}.`, { hint, detail });
  }
  const resetsAt = resetTimeIn(detail);
  const untilResetMs = resetsAt && resetsAt.getTime() - Date.now();
  if (resetsAt && NO_CREDIT.test(words))
    return new ModelError("outage", `The account has reached its limit for ${id}.`, {
      detail,
      retryAfterMs: untilResetMs,
    });
  if (status === 402 || NO_CREDIT.test(words))
    return unusable(`The account has no credit left for ${id}.`, "Add credit, or raise the account's limit.");
  if (status === 401 || (status === 403 && !FLAGGED.test(words)) || BAD_KEY.test(words))
    return unusable(`The key for ${id} was refused.`, `Check ${provider.keyVariable}.`);
  if (NO_TOOLS.test(words))
    return unusable(`${id} can't call tools.`, "Choose a model that can, or turn tool calls on in its server.");
  if (status === 404 || NO_MODEL.test(words))
    return unusable(`The model ${id} was not found.`, `Check its name, and ${provider.urlVariable} if you set it.`);
  if (status >= 400 && status < 500 && ![408, 409, 429].includes(status))
    return new ModelError("rejected", `${id} refused a request, with HTTP ${status}.`, { hint: detail, detail });

  let problem = "broke off its reply";
  if (status >= 400) problem = status === 429 ? "is limiting requests (HTTP 429)" : `is failing (HTTP ${status})`;
  else if (call && call.statusCode === undefined) problem = `can't be reached at ${origin}`;
  return new ModelError("outage", `${id} ${problem}.`, {
    detail,
    retryAfterMs: retryAfterMs(call?.responseHeaders) ?? untilResetMs,
  });
}
