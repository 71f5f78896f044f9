import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createWorld } from "../support/world.ts";
import { breaks, parseSurface, surfaceOf, surfaceText } from "./surface.ts";

const SNAPSHOT = new URL("snapshot.txt", import.meta.url);
const PROMISE =
  "A program that follows the user docs must keep working. If users gain from this break, put its upgrade step in " +
  "CHANGELOG.md, delete what it breaks from test/surface/snapshot.txt, and run: npm run surface";

test("the public surface breaks nothing in the snapshot, and all of it is recorded there", async () => {
  const now = await surfaceOf(await createWorld({ files: null }));
  expect(breaks(parseSurface(readFileSync(SNAPSHOT, "utf8")), now), PROMISE).toEqual([]);
  if (process.env.ZZ_RECORD_SURFACE) writeFileSync(SNAPSHOT, surfaceText(now));
  const recorded = new Set(readFileSync(SNAPSHOT, "utf8").split("\n"));
  const added = surfaceText(now)
    .split("\n")
    .filter((line) => !recorded.has(line))
    .map((line) => line.split(":")[0]);
  expect(added, "The public surface has grown. To record it: npm run surface").toEqual([]);
});

test.each([
  ["an operation", "/api/v1/ask_get gives", undefined],
  ["a result's field", "/api/v1/ask_get gives", "state!"],
  ["an input's being optional", "/api/v1/ask_post takes", "priority?"],
  ["a listed value", "/api/v1/ask_answer takes", "action=grant"],
  ["a flag", "zz work takes", "--until-idle"],
  ["an MCP tool", "mcp set work", "ask_claim"],
  ["an export", "library values", "createClient"],
])("the loss of %s is a break", (_, subject, word) => {
  const [before, now] = [1, 2].map(() => parseSurface(readFileSync(SNAPSHOT, "utf8")));
  if (word) now.get(subject).delete(word);
  else now.delete(subject);
  expect(breaks(before, now)).toEqual([expect.stringContaining(subject)]);
});

test("so is a new required input", () => {
  expect(breaks(parseSurface("zz a needs:\n"), parseSurface("zz a needs: --b\n"))).toEqual([
    "zz a needs --b, and did not",
  ]);
});
