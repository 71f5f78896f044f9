// Holds the stand-in for GitHub, and what zz asks of it, to GitHub's published descriptions.
import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { buildSchema } from "graphql";
import { fetchGitHubDescriptions } from "../../scripts/toolchain.js";

const files = fetchGitHubDescriptions();
const REST = JSON.parse(readFileSync(files.rest, "utf8"));
export const GRAPHQL = buildSchema(readFileSync(files.graphql, "utf8"), { assumeValid: true });

const resolved = (node) =>
  node.$ref
    ? resolved(
        node.$ref
          .split("/")
          .slice(1)
          .reduce((inner, key) => inner[key], REST),
      )
    : node;

/** OpenAPI lets `nullable` stand beside `anyOf` and `enum`, and JSON Schema doesn't. */
function asJsonSchema(node) {
  if (typeof node !== "object" || node === null || Array.isArray(node))
    return Array.isArray(node) ? node.map(asJsonSchema) : node;
  if (typeof node.$ref === "string") return asJsonSchema(resolved(node));
  const { nullable, example: _example, discriminator: _discriminator, ...rest } = node;
  const plain = Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, asJsonSchema(value)]));
  return nullable === true ? { anyOf: [{ type: "null" }, plain] } : plain;
}

const ajv = new Ajv({ strict: false, validateFormats: false, code: { optimize: false } });
const validators = new Map();

function check(what, schema, value) {
  if (!validators.has(what)) validators.set(what, ajv.compile(asJsonSchema(schema)));
  const validate = validators.get(what);
  if (!validate(value)) throw new Error(`${what} is not as GitHub describes: ${ajv.errorsText(validate.errors)}`);
}

function propertiesOf(schema) {
  const { properties = {}, required = [], allOf, anyOf, oneOf } = resolved(schema);
  const parts = (allOf ?? (anyOf ?? oneOf)?.slice(0, 1) ?? []).map(propertiesOf);
  return {
    properties: Object.assign({}, ...parts.map((part) => part.properties), properties),
    required: [...required, ...parts.flatMap((part) => part.required)],
  };
}

/** Fills in what a schema requires and `given` lacks. It throws if `given` has a field that the schema doesn't. */
function complete(node, given) {
  const schema = resolved(node);
  if (given === null || (given !== undefined && typeof given !== "object")) return given;
  if (given === undefined && schema.nullable) return null;
  if (schema.type === "array") return (given ?? []).map((item) => complete(schema.items, item));
  const choices = schema.oneOf ?? schema.anyOf;
  for (const choice of choices?.slice(0, -1) ?? []) {
    try {
      const value = complete(choice, given);
      if (given === undefined || typeof value === "object") return value;
    } catch {}
  }
  if (choices) return complete(choices.at(-1), given);
  const blank = { string: "", integer: 1, number: 1, boolean: false }[schema.type];
  if (blank !== undefined && given) throw new Error(`GitHub has a ${schema.type} here.`);
  if (blank !== undefined) return schema.enum?.[0] ?? blank;
  const { properties, required } = propertiesOf(schema);
  const fields = [...new Set([...required, ...Object.keys(given ?? {})])].map((name) => {
    const { enum: allowed } = resolved(properties[name] ?? {});
    if (!properties[name] || (allowed && given?.[name] && !allowed.includes(given[name])))
      throw new Error(`GitHub has no such ${name}.`);
    return [name, complete(properties[name], given?.[name])];
  });
  return Object.fromEntries(fields);
}

/** One operation, as in "GET /user". It throws if GitHub has none such. */
export function described(route) {
  const [method, path] = route.split(" ");
  const operation = REST.paths[path][method.toLowerCase()];
  const jsonOf = (part) => part && resolved(part).content?.["application/json"]?.schema;
  return {
    checkRequest(query, body) {
      const parameters = (operation.parameters ?? []).map(resolved);
      for (const [name, value] of query) {
        const { schema } = parameters.find((each) => each.in === "query" && each.name === name) ?? {};
        if (!schema) throw new Error(`${route} takes no ${name}.`);
        check(`${name} of ${route}`, schema, resolved(schema).type === "integer" ? Number(value) : value);
      }
      if (body === undefined) return;
      const schema = jsonOf(operation.requestBody);
      check(`The request ${route}`, schema, body);
      for (const name of Object.keys(body))
        if (!propertiesOf(schema).properties[name]) throw new Error(`${route} takes no ${name}.`);
    },
    reply(given) {
      const status = Object.keys(operation.responses).find((code) => code.startsWith("2"));
      const schema = jsonOf(operation.responses[status]);
      const body = complete(schema, given);
      check(`The reply to ${route}`, schema, body);
      return { status: Number(status), body };
    },
  };
}
