import * as z from "zod";
import { AgentName } from "../../../protocol/names.ts";
import {
  applyPolicyChange,
  DEFAULT_POLICY,
  type Policy,
  PolicyChange,
  Visibility,
} from "../../../protocol/nouns/policy.ts";
import { GrantPaths, Role } from "../../../protocol/nouns/role.ts";
import { type Tripwire, Tripwires } from "../../../protocol/nouns/tripwire.ts";
import { parseYaml } from "../../../protocol/yaml-text.ts";
import { badFile, type MetaFiles, PATHS } from "./layout.ts";

/** Older programs wrote a name as `account:ID` or `agent:ID`, or as an object. */
const Name = z.preprocess((given) => {
  const name = typeof given === "object" && given !== null && "id" in given ? given.id : given;
  return typeof name === "string" ? name.replace(/^(?:account|agent):/, "") : name;
}, AgentName);

const Meta = z.looseObject({
  description: z.string().default(""),
  policy: z
    .looseObject({ require_changeset_review: z.boolean().optional(), visibility: Visibility.optional() })
    .default({}),
  owner: Name,
  created_at: z.string().optional(),
});

const FiledGrant = z
  .looseObject({
    principal: Name,
    role: Role,
    paths: GrantPaths.optional(),
    granted_by: z.string().optional(),
    at: z.string().optional(),
  })
  .refine(({ role, paths }) => role !== "owner" || !paths, "must have no paths, since an owner governs the whole repo")
  // Other unknown keys are ignored, but ignoring a misspelt `paths` would grant the Role in the whole repo.
  .refine(
    (grant) => !Object.keys(grant).some((key) => key !== "paths" && /^\s*paths?\s*$/i.test(key)),
    'must spell the key as "paths"',
  );

const Roles = z.looseObject({
  grants: z
    .array(FiledGrant)
    .refine(
      (grants) => new Set(grants.map(({ principal }) => principal)).size === grants.length,
      "must each have a different principal",
    ),
});

const TripwireFile = z.strictObject({ tripwires: Tripwires.nullish() });

export interface FiledSettings {
  meta: z.infer<typeof Meta>;
  grants: z.infer<typeof Roles>["grants"];
  policy: Policy;
  tripwires: Tripwire[];
}

/** JSON is valid YAML, so the YAML parser reads every file and reports each error with its line. */
async function read<T extends z.ZodType>(
  files: MetaFiles,
  path: string,
  schema: T,
  required = false,
): Promise<z.output<T>> {
  const text = await files.text(path);
  if (text === undefined && required) throw badFile(path, "it is missing.");
  if (required) await files.json(path);
  return parseYaml(schema, path, text ?? "", "Correct it, and try again. The old settings stay in force.");
}

/** Reads the four settings files, or refuses with the file, the line and the cause. */
export async function readSettings(files: MetaFiles): Promise<FiledSettings> {
  const meta = await read(files, PATHS.meta, Meta, true);
  const { require_changeset_review, visibility } = meta.policy;
  const own = await read(files, PATHS.policy, PolicyChange.omit({ require_changeset_review: true, visibility: true }));
  return {
    meta,
    grants: (await read(files, PATHS.roles, Roles, true)).grants,
    policy: applyPolicyChange(DEFAULT_POLICY, { ...own, require_changeset_review, visibility }),
    tripwires: (await read(files, PATHS.tripwires, TripwireFile)).tripwires ?? [],
  };
}
