// A program can call any tool by its name, but a model can call only what its client was given in `tools/list`. These
// two tools reach the rest, whose schemas then cost nothing until they are needed.
import type { Tool } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { OperationName } from "../protocol/operations/registry.ts";
import { parse } from "../protocol/parse.ts";
import { missing, quote } from "../protocol/refusal.ts";
import { describeTool, schemaOf } from "./listing.ts";
import type { Reply } from "./replies.ts";
import type { Fields, Scope } from "./scope.ts";
import { isTool, TOOL_SETS } from "./tool-sets.ts";

const HelpInput = z.strictObject({ name: z.string().optional() });
const CallInput = z.strictObject({ name: z.string(), input: z.record(z.string(), z.unknown()).optional() });

export const TOOL_HELP: Tool = {
  name: "tool_help",
  description: "Name zz's other tools, or show all the inputs of one",
  inputSchema: schemaOf(HelpInput),
  annotations: { readOnlyHint: true },
};

/** It has no annotations, since it can run any write. So a client asks its user first. */
export const TOOL_CALL: Tool = {
  name: "tool_call",
  description: "Call a tool that is not listed",
  inputSchema: schemaOf(CallInput),
};

function toolNamed(name: string): OperationName {
  if (isTool(name)) return name;
  throw missing("no_such_tool", `There is no tool ${quote(name)}.`, "Call tool_help with no name, to see them all.");
}

export function helpReply(scope: Scope, given: Fields): Reply {
  const { name } = parse(HelpInput, given, "The input", "Give the name of a tool, or nothing.");
  return { json: name === undefined ? TOOL_SETS : describeTool(toolNamed(name), scope) };
}

/** The call that an input of `tool_call` stands for. */
export function innerCall(given: Fields): { name: OperationName; input: Fields } {
  const { name, input = {} } = parse(CallInput, given, "The input", "Give the tool's name, and its inputs in input.");
  return { name: toolNamed(name), input };
}
