import { Refusal, type RefusalBody } from "../protocol/refusal.ts";

/** A message between threads keeps an error's text and stack, but neither its class nor its other fields. */
export type Failure = { status: number; body: RefusalBody } | { error: unknown; code?: unknown };

export function failureOf(error: unknown): Failure {
  if (error instanceof Refusal) return { status: error.status, body: error.toJSON() };
  return error instanceof Error ? { error, code: (error as { code?: unknown }).code } : { error: String(error) };
}

export function errorOf(failure: Failure): unknown {
  if ("body" in failure) return Refusal.fromResponse(failure.status, failure.body);
  return failure.error instanceof Error ? Object.assign(failure.error, { code: failure.code }) : failure.error;
}
