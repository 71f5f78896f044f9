import { expect, test } from "vitest";
import { DEFAULT_TOOLS, TOOL_SETS } from "../../src/mcp/tool-sets.ts";
import { META_TOOLS, overHttp } from "../mcp/support.ts";
import { QUESTION, ROLE, sit } from "../support/seats.ts";
import { createWorld } from "../support/world.ts";

test("the board's tools send the board once, as text, and say how to get what a reply left out", async () => {
  const world = await createWorld();
  const { client, call, refusal } = await overHttp(world, world.ada, { tools: "board", as: "bot" });
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
    ...DEFAULT_TOOLS,
    ...TOOL_SETS.board,
    ...META_TOOLS,
  ]);
  const taken = await call("seat_take", { concern: "parser" });
  expect(taken).toMatchObject({ letter: "A", text: expect.stringContaining("## Work Method") });
  const b = await sit(world.ada, "tests");
  const item = { seat: "A", to: ["B"], kind: "judgement", text: "Is CRLF in scope?" };
  expect(await refusal("board_post", item)).toBe("role_document_incomplete");
  expect(await call("seat_update", { seat: "A", role_document: ROLE })).toMatchObject({ role_lacks: [], text: "" });
  const posted = await call("board_post", item);
  expect(posted).toMatchObject({ id: "A-1", for: ["B"] });
  expect(posted.size).toBeLessThan(100);

  const { text, version } = await world.ada.call("board_read");
  const reading = { text, version, owed: expect.any(String), isError: false, size: expect.any(Number) };
  expect(await call("board_read", { seat: "A" })).toEqual(reading);
  expect(await call("board_wait", { seat: "A" })).toMatchObject({ changed: false, text: "quiet" });
  await b.call("question_post", { to: "A", questions: [QUESTION] });
  const news = await call("board_wait", { seat: "a" });
  expect(news.text).toContain("1. Dash (recommended: It reads best)");
  expect(news.text).not.toContain("CRLF");

  for (const last of ["one", "two", "three"]) await b.post(["A"], `${"word ".repeat(1_500)}${last}`);
  expect((await call("board_wait", { seat: "A" })).left_out).toContain("board_read");
  const first = await call("board_read", { seat: "A" });
  const rest = await call("board_read", { seat: "A", start: first.next_start });
  expect(first.text + rest.text).toBe((await world.ada.call("board_read")).text);
});

test("where there is a board, a brief names findings_post, and not the file of zz work", async () => {
  const world = await createWorld();
  await sit(world.ada, "tests");
  const ask = await world.ada.post("Work");
  expect((await world.ada.call("ask_brief", { ask })).text).toContain("the seats should know in $ZZ_RESULT");
  for (const tools of ["board", "plan"]) {
    const { text } = await (await overHttp(world, world.ada, { tools })).call("ask_brief", { ask });
    expect(text).toContain("A owns tests");
    expect(text).not.toContain("ZZ_RESULT");
    expect(text.includes("findings_post")).toBe(tools === "board");
  }
});
