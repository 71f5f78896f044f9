import type { Refusal } from "../../protocol/refusal.ts";

/** A load balancer needs an answer long before a hung connection would time out. */
export const ANSWER_SECONDS = 5;

/** Waits for one step of a health check, and throws `refusal` if it takes too long. */
export function inTime(step: Promise<unknown>, refusal: () => Refusal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(refusal()), ANSWER_SECONDS * 1000);
    step.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
