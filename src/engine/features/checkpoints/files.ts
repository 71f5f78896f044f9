import { dequal } from "dequal";
import { splitSlug } from "../../../protocol/names.ts";
import { DEFAULT_POLICY, type Policy, type PolicyChange, policyDifference } from "../../../protocol/nouns/policy.ts";
import type { Grant } from "../../../protocol/nouns/role.ts";
import type { RepoRow } from "../../schema/repo-row.ts";
import type { ShardRecord } from "../../schema/working-tables.ts";
import { FORMAT_VERSION, jsonText, type MetaFiles, PATHS } from "./layout.ts";

/** Builds the text of `meta.json`. `kept` is the previous file, whose unknown fields are preserved. */
export function metaJson(
  repo: RepoRow,
  shard?: Pick<ShardRecord, "slug" | "shard_of" | "created_at">,
  kept?: { policy: object },
): string {
  const { description, policy } = repo.settings;
  const { slug, created_at } = shard ?? repo;
  const { require_changeset_review, visibility } = policy;
  return jsonText({
    ...kept,
    description,
    policy: { ...kept?.policy, require_changeset_review, visibility },
    owner: splitSlug(slug).owner,
    shard_of: shard?.shard_of,
    created_at,
  });
}

function ownKeysOf(policy: Policy): PolicyChange {
  const {
    require_changeset_review: _review,
    visibility: _visibility,
    ...changed
  } = policyDifference(DEFAULT_POLICY, policy);
  return changed;
}

/**
 * Returns the settings files to write. A YAML file whose values are still right is left alone, to keep its comments.
 */
export async function settingsFiles(
  repo: RepoRow,
  grants: Grant[],
  before: MetaFiles,
): Promise<[path: string, text: string][]> {
  const [{ stringify }, { readSettings }] = await Promise.all([import("yaml"), import("./settings-files.ts")]);
  const old = before.commit ? await readSettings(before).catch(() => undefined) : undefined;
  // Preserve keys that zz doesn't know. Drop the old `paths`, which must come only from the current grant.
  const extras = new Map(old?.grants.map(({ paths: _paths, ...grant }) => [grant.principal, grant]));
  const { policy, tripwires } = repo.settings;
  const files: [string, string][] = [
    [PATHS.meta, metaJson(repo, undefined, old?.meta)],
    [
      PATHS.roles,
      jsonText({
        ...(old && (await before.json<object>(PATHS.roles))),
        grants: grants.map((grant) => ({ ...extras.get(grant.principal), ...grant })),
      }),
    ],
    [PATHS.format, `${FORMAT_VERSION}\n`],
  ];
  if (!old || !dequal(ownKeysOf(old.policy), ownKeysOf(policy))) {
    files.push([
      PATHS.policy,
      `# What differs from the defaults. See every key with: zz repo policy\n${stringify(ownKeysOf(policy))}`,
    ]);
  }
  if (!old || !dequal(old.tripwires, tripwires)) files.push([PATHS.tripwires, stringify({ tripwires })]);
  return files;
}
