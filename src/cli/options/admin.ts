import { InvalidArgumentError } from "commander";
import { Username } from "../../protocol/names.ts";

export const FALLBACK_ADMIN = "admin@localhost";

export function parseAdmin(text: string): string {
  const username = Username.safeParse(text);
  if (username.success) return username.data;
  throw new InvalidArgumentError("It must be an email address.");
}
