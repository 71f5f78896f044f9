import { accountOf } from "../../../protocol/names.ts";

export const ZZ_SIGNATURE = { name: "zz", email: "zz@localhost" };

/** The git identity of an Agent. The email address is its account's, so that other hosts credit the person. */
export function signatureOf(agent: string): { name: string; email: string } {
  return { name: agent, email: accountOf(agent) };
}
