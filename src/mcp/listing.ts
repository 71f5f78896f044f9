import type { Tool } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Operation } from "../protocol/operations/define.ts";
import { type OperationName, operations } from "../protocol/operations/registry.ts";
import { PAGE_ITEMS, Window } from "./replies.ts";
import type { Scope } from "./scope.ts";
import { CheckoutPaths, Replacements } from "./submit.ts";
import { settingsOf } from "./tool-sets.ts";

/**
 * JSON Schema keywords that are left out to save tokens. The operation still enforces them, and its refusal explains
 * them.
 */
const UNLISTED_KEYWORDS = /^(\$schema|pattern|format|propertyNames|additionalProperties|(min|max|exclusive)[A-Za-z]+)$/;

/** `own_checks` without its `conditions`, which only zz's own worker knows. */
const REPORTED_CHECKS = z
  .object({
    checks: z.array(z.string()),
    failure: z.object({ check: z.string(), reason: z.string(), output: z.string() }).nullable(),
  })
  .describe("The checks that you ran, and one that still fails, for the reviewer");

function fieldsOf(name: OperationName, { repo, readCheckout }: Scope): z.ZodRawShape {
  const { input, writes }: Operation = operations[name];
  const fields: Record<string, z.ZodType> = { ...input.shape };
  if (fields.repo) fields.repo = repo || fields.repo.safeParse(undefined).success ? z.string().optional() : z.string();
  if (fields.cursor) fields.limit = z.int().default(PAGE_ITEMS);
  if (!writes && name !== "changeset_diff") Object.assign(fields, Window.shape);
  if (name === "changeset_submit") fields.own_checks = REPORTED_CHECKS.optional();
  if (name === "changeset_submit") fields.edits = Replacements.optional();
  if (name === "changeset_submit" && readCheckout) fields.checkout = CheckoutPaths.optional();
  for (const field of ["claim", ...(settingsOf(name).unlisted ?? [])]) delete fields[field];
  return fields;
}

function trim(schema: Record<string, unknown>): void {
  for (const keyword of Object.keys(schema)) if (UNLISTED_KEYWORDS.test(keyword)) delete schema[keyword];
}

/** Clients use these to decide when to ask their user for permission. A tool with none counts as destructive. */
function annotationsOf(name: OperationName): Tool["annotations"] {
  if (!operations[name].writes) return { readOnlyHint: true };
  return settingsOf(name).additive ? { destructiveHint: false, openWorldHint: false } : undefined;
}

export function schemaOf(input: z.ZodObject): Tool["inputSchema"] {
  const { $schema, ...schema } = z.toJSONSchema(input, { io: "input", override: ({ jsonSchema }) => trim(jsonSchema) });
  return schema as Tool["inputSchema"];
}

function toolWith(name: OperationName, fields: z.ZodRawShape): Tool {
  return {
    name,
    description: settingsOf(name).description ?? operations[name].summary,
    inputSchema: schemaOf(z.object(fields)),
    annotations: annotationsOf(name),
  };
}

/** A tool with all its inputs. */
export function describeTool(name: OperationName, scope: Scope): Tool {
  return toolWith(name, fieldsOf(name, scope));
}

/** A tool as `tools/list` has it. One of the default list has only its common inputs, and takes the others unlisted. */
export function listedTool(name: OperationName, scope: Scope): Tool {
  const { short } = settingsOf(name);
  if (!short || scope.listsInFull) return describeTool(name, scope);
  const fields: Record<string, z.core.$ZodType> = { ...fieldsOf(name, scope) };
  for (const [field, shorter] of Object.entries(short)) {
    if (shorter === null) delete fields[field];
    else if (field in fields) fields[field] = shorter;
  }
  if (scope.repo) delete fields.repo;
  return toolWith(name, fields);
}
