import { randomUUID } from "node:crypto";

export function randomId(prefix: string): string {
  return `${prefix}-${randomUUID().slice(-10)}`;
}
