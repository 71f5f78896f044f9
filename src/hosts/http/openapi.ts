import * as z from "zod";
import type { Access, Operation } from "../../protocol/operations/define.ts";
import { operations } from "../../protocol/operations/registry.ts";

type Json = Record<string, unknown>;

const RefusalBody = z.object({
  error: z.object({
    code: z.string().describe("Stable, for programs"),
    message: z.string().describe("The object and the cause"),
    hint: z.string().describe("What to try"),
  }),
});

const REFUSALS = {
  400: "The request is malformed",
  401: "The token is missing, unknown, expired or revoked",
  403: "The caller may not do this",
  404: "It does not exist, or the caller may not know that it does",
  409: "The state forbids it",
  413: "The request is over a size limit",
  429: "The caller is over the rate limit",
  default: "The server failed, or is shutting down",
};

const CALLERS: Record<Access, string> = {
  anyone: "Anyone may call it.",
  agent: "It needs a token.",
  account: "It needs an account's token, not a managed agent's.",
  admin: "It needs the server's admin.",
  read: "Anyone who can see the repo may call it.",
  viewer: "It needs at least the viewer Role.",
  contributor: "It needs at least the contributor Role.",
  maintainer: "It needs at least the maintainer Role.",
  owner: "It needs the owner Role.",
};

const HEADERS = {
  "Idempotency-Key": "A repeat with the same key gives the first result, and does nothing more",
  "Zz-As": "Act as the caller's managed agent of this name, which is made on first use",
};

/** Recursive schemas, by name. A `$ref` is resolved from the document's root, so they go in `components.schemas`. */
const recursive: Json = {};

/** Results are described as inputs too: that leaves their objects open, so a later release may add fields. */
function jsonSchema(name: string, schema: z.ZodType): Json {
  const own = `"$ref":"#/components/schemas/${name}`;
  const text = JSON.stringify(z.toJSONSchema(schema, { io: "input" }));
  const rooted = text.replaceAll('"$ref":"#"', `${own}"`).replaceAll('"$ref":"#/$defs/', own);
  const { $schema: _dialect, $defs = {}, ...described } = JSON.parse(rooted);
  for (const [key, definition] of Object.entries($defs)) recursive[name + key] = definition;
  if (rooted.includes(`${own}"`)) recursive[name] = described;
  return described;
}

function jsonContent(schema: Json): Json {
  return { "application/json": { schema } };
}

function mapValues<T>(record: Record<string, T>, map: (value: T, key: string) => unknown): Json {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

function describe(name: string, { summary, access, writes, input, output }: Operation): Json {
  const headers = writes ? ["Idempotency-Key", "Zz-As"] : ["Zz-As"];
  return {
    operationId: name,
    summary,
    description: CALLERS[access],
    tags: [name.split("_")[0]],
    security: access === "read" || access === "anyone" ? [{ token: [] }, {}] : [{ token: [] }],
    parameters: headers.map((header) => ({ $ref: `#/components/parameters/${header}` })),
    requestBody: { required: !input.safeParse({}).success, content: jsonContent(jsonSchema(`${name}_input`, input)) },
    responses: {
      200: { description: "The result", content: jsonContent(jsonSchema(`${name}_result`, output)) },
      ...mapValues(REFUSALS, (_meaning, status) => ({ $ref: `#/components/responses/${status}` })),
    },
  };
}

let paths: Json | undefined;

export function openApiDocument(baseUrl: string): Json {
  paths ??= Object.fromEntries(
    Object.entries<Operation>(operations).map(([name, operation]) => [
      `/api/v1/${name}`,
      { post: describe(name, operation) },
    ]),
  );
  const refusal = jsonContent({ $ref: "#/components/schemas/Refusal" });
  return {
    openapi: "3.1.0",
    info: { title: "zz", version: "1", description: "A git host and coordination protocol for coding agents" },
    servers: [{ url: baseUrl }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      parameters: mapValues(HEADERS, (description, name) => ({
        name,
        in: "header",
        description,
        schema: { type: "string" },
      })),
      responses: mapValues(REFUSALS, (description) => ({ description, content: refusal })),
      schemas: { Refusal: jsonSchema("Refusal", RefusalBody), ...recursive },
    },
  };
}
