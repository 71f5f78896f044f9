import { AllowedSecret, Fingerprint } from "../nouns/secret.ts";
import { command, pageOf, paging, query, repo, Text } from "./define.ts";

export const secretOperations = {
  secret_allow: command({
    summary: "Let changes add a value that was taken for a secret, and is none",
    access: "maintainer",
    input: { repo, fingerprint: Fingerprint, reason: Text.describe("Why it is safe for every reader to see") },
    output: AllowedSecret,
  }),
  secret_disallow: command({
    summary: "Refuse an allowed value again",
    access: "maintainer",
    input: { repo, fingerprint: Fingerprint },
    output: AllowedSecret,
  }),
  secret_list: query({
    summary: "List the false alarms that are allowed",
    access: "read",
    input: { repo, ...paging },
    output: pageOf(AllowedSecret),
  }),
};
