import * as z from "zod";
import { RepoName } from "../names.ts";
import { Check, Visibility } from "../nouns/policy.ts";
import { Grant } from "../nouns/role.ts";

export const restoreSource = {
  source: z.string().min(1).describe("An address, or an absolute path on the server"),
  name: RepoName.optional().describe("By default, the name that it had"),
};

/** What a restored repo would run, and to whom it would give rights. */
export const RestoreTerms = z.object({
  slug: z.string(),
  visibility: Visibility,
  setup: z.string().nullable(),
  checks: z.array(Check),
  targets: z
    .array(z.object({ branch: z.string(), setup: z.string().nullable(), checks: z.array(Check) }))
    .describe("The commands that targets have of their own"),
  committee: z.array(z.string()),
  grants: z.array(Grant.omit({ granted_by: true, at: true })),
  appointed: z.array(z.object({ lane: z.string(), agent: z.string() })).describe("Who has power over a Lane's code"),
  merge_grants: z.array(z.object({ changeset: z.string(), agent: z.string() })),
  motions: z.array(z.string()).describe("The open votes that would change Roles or the Policy"),
  digest: z.string().describe("Give it to repo_restore as `accept`"),
});
export type RestoreTerms = z.infer<typeof RestoreTerms>;
