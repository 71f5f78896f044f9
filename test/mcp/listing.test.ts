import { expect, test } from "vitest";
import { TOOL_SETS } from "../../src/mcp/tool-sets.ts";
import { createWorld } from "../support/world.ts";
import { overHttp } from "./support.ts";

test("a model reaches the tools and inputs that are not listed through tool_help and tool_call", async () => {
  const world = await createWorld({ files: null });
  const agent = await overHttp(world, world.ada);
  expect(await agent.call("tool_help")).toMatchObject(TOOL_SETS);
  const listed = (await agent.client.listTools()).tools.find(({ name }) => name === "ask_post");
  expect(listed.inputSchema.properties).not.toHaveProperty("priority");
  expect((await agent.call("tool_help", { name: "ask_post" })).inputSchema.properties).toHaveProperty("priority");

  const { id } = await agent.call("ask_post", { kind: "work", payload: { description: "One" }, priority: 3 });
  expect((await agent.call("tool_call", { name: "task_get", input: { task: id } })).priority).toBe(3);
  await agent.call("tool_call", { name: "ask_claim", input: { ask: id } });
  await agent.end();
  expect((await world.ada.ask(id)).state).toBe("ready");
});

test("a tool that is not listed has the caller's rights, and an operation that is no tool stays out of reach", async () => {
  const world = await createWorld({ files: null });
  const agent = await overHttp(world, await world.account("bob", "contributor"));
  const stop = { name: "stop", input: { agent: world.ada.username, reason: "No" } };
  expect(await agent.refusal("tool_call", stop)).toBe("role_required");
  for (const name of ["token_create", "tool_call", "constructor"])
    for (const tool of ["tool_call", "tool_help"]) expect(await agent.refusal(tool, { name })).toBe("no_such_tool");
  await expect(agent.call("token_create")).rejects.toThrow("There is no tool");
  expect(await agent.refusal("tool_call", { name: "ask_get", ask: "ask-1" })).toBe("invalid_input");
});
