import * as z from "zod";
import { addToGroup } from "../protocol/groups.ts";
import { commentText, keyOf, paragraphs, type Row, section } from "./item.ts";
import { type JsonRecord, OptionalText, parseRecord } from "./json-records.ts";
import { readPriority } from "./priority.ts";
import { readStatus } from "./status.ts";
import { readTime } from "./time.ts";

/** Beads and the tools built on it store their internal records as issues of these types. */
const INTERNAL_TYPES = [
  "agent",
  "role",
  "rig",
  "convoy",
  "molecule",
  "gate",
  "wisp",
  "slot",
  "event",
  "message",
  "merge-request",
  "session",
];
/** Newer releases give such an issue the type `task`, and a label. */
const INTERNAL_TYPE_LABEL = new RegExp(`^gt:(${INTERNAL_TYPES.join("|")})$`);
/** Beads' own statuses for open work, beside the usual ones. */
const OPEN = ["hooked", "deferred", "pinned"];

const Bead = z.object({
  id: z.string().trim().min(1),
  title: z.string().trim().min(1),
  description: OptionalText,
  design: OptionalText,
  acceptance_criteria: OptionalText,
  notes: OptionalText,
  priority: z.union([z.number(), z.string()]).nullish(),
  defer_until: OptionalText,
  ephemeral: z.boolean().nullish(),
  pinned: z.boolean().nullish(),
  is_template: z.boolean().nullish(),
  comments: z.array(z.object({ author: OptionalText, text: OptionalText })).nullish(),
  dependencies: z.array(z.object({ issue_id: OptionalText, depends_on_id: z.string(), type: OptionalText })).nullish(),
});

export function isBead({ fields }: JsonRecord): boolean {
  const { dependencies } = fields;
  return (
    ["_type", "issue_type"].some((name) => name in fields) ||
    (Array.isArray(dependencies) && dependencies.some((edge) => edge?.depends_on_id))
  );
}

function internalTypeOf({ _type = "issue", issue_type, labels }: JsonRecord["fields"]): string | undefined {
  if (_type !== "issue") return String(_type);
  const type = String(issue_type).toLowerCase();
  if (INTERNAL_TYPES.includes(type)) return type;
  return (Array.isArray(labels) ? labels : []).map((label) => INTERNAL_TYPE_LABEL.exec(label)?.[1]).find(Boolean);
}

function whyNotWork(bead: z.infer<typeof Bead>, status: string): string | undefined {
  if (bead.is_template) return "it is a template";
  if (bead.ephemeral) return "it is ephemeral";
  if (status === "pinned" || bead.pinned) return "it is pinned";
  return status === "deferred" && !bead.defer_until ? "it is deferred, with no date" : undefined;
}

/** Merging two exports can leave an issue in the file twice. Returns the newest record for each id. */
function newestOf(records: JsonRecord[]): Map<unknown, JsonRecord> {
  const newest = new Map<unknown, JsonRecord>();
  const updatedMs = (record?: JsonRecord): number => Date.parse(String(record?.fields.updated_at)) || 0;
  for (const record of records)
    if (updatedMs(record) >= updatedMs(newest.get(record.fields.id))) newest.set(record.fields.id, record);
  return newest;
}

export function readBeads(records: JsonRecord[], name: string, done: readonly string[]): Row[] {
  const [waits, parents, newest] = [new Map<string, string[]>(), new Map<string, string>(), newestOf(records)];
  const rows = records.map((record): Row => {
    const { fields, line } = record;
    const key = keyOf(String(fields.id ?? fields.key ?? ""));
    const base = { key, description: String(fields.title ?? ""), after: [], line };
    const status = String(fields.status ?? "").toLowerCase();
    const statusFields = OPEN.includes(status) ? {} : readStatus(status, done);
    const latest = fields.id ? newest.get(fields.id) : record;
    if (latest !== record) return { ...base, skip: `line ${latest?.line} has a newer version`, done: true };
    if (statusFields.skip) return { ...base, ...statusFields };
    const internalType = internalTypeOf(fields);
    if (internalType) return { ...base, skip: `its type is ${internalType}` };

    const bead = parseRecord(Bead, record, name);
    for (const { issue_id, depends_on_id, type } of bead.dependencies ?? []) {
      const waiter = keyOf(issue_id || bead.id);
      if (type === "blocks") addToGroup(waits, waiter, keyOf(depends_on_id));
      if (type === "parent-child") parents.set(waiter, keyOf(depends_on_id));
    }
    const { priority, warnings = [] } = readPriority(String(bead.priority ?? 2).replace(/^\d$/, "P$&"));
    return {
      ...base,
      key: keyOf(bead.id),
      description: paragraphs(
        bead.title,
        bead.description,
        section("Design", bead.design),
        section("Acceptance criteria", bead.acceptance_criteria),
        section("Notes", bead.notes),
        ...(bead.comments ?? []).map(({ author, text }) => commentText(author, text)),
      ),
      priority,
      not_before: bead.defer_until ? readTime(bead.defer_until, { name, line }) : undefined,
      skip: whyNotWork(bead, status),
      warnings: [...(statusFields.warnings ?? []), ...warnings],
    };
  });
  return rows.map((row) => ({ ...row, after: waits.get(row.key) ?? [], parent: parents.get(row.key) }));
}
