import { expect, test } from "vitest";
import { readBacklog } from "../../src/backlog/read.ts";
import { Tree } from "../../src/board-files/tree.ts";
import { readText } from "../../src/text-files/read.ts";
import { createSandbox } from "../support/cli.ts";

const TEXT = "- [ ] “Café” costs € 5 – it’s new";

test.each([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a byte order mark", Buffer.from(`\ufeff${TEXT}`)],
  ["UTF-16", Buffer.from(`\ufeff${TEXT}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16()],
  ["Windows-1252", Buffer.from("- [ ] \x93Caf\xe9\x94 costs \x80 5 \x96 it\x92s new", "latin1")],
])("every reader gets Windows' quotes from a file in %s", async (_, bytes) => {
  const { write, path } = createSandbox();
  write({ "notes.md": bytes }, "app");
  expect(await readText(path("app/notes.md"))).toBe(TEXT);
  expect(new Tree(path("app")).text("notes.md")).toBe(TEXT);
  expect(readBacklog(bytes, "notes.md").tasks[0].description).toBe(TEXT.slice("- [ ] ".length));
});
