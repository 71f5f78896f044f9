import type { Token } from "../../protocol/operations/identity.ts";
import { limitsText } from "../../protocol/words/token.ts";
import { bold, dim, type Text } from "../../terminal/text.ts";

export function newTokenLines(what: string, username: string, token: string, limits?: Token): Text[] {
  const limited = limits && limitsText(limits);
  return [
    [`${what} `, bold(username), limited ? `, ${limited}.` : "."],
    "",
    `    ${token}`,
    "",
    dim("Keep this token: it is not shown again."),
  ];
}
