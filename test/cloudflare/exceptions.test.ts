import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ROOT } from "../support/cloudflare.ts";
import { EXCEPTIONS } from "./exceptions.ts";

test("every exception names a test that exists", () => {
  for (const [file, names] of Object.values(EXCEPTIONS).flatMap(Object.entries)) {
    const source = readFileSync(`${ROOT}test/${file}.test.ts`, "utf8");
    expect.soft(names === true ? [] : names.filter((words) => !source.includes(words)), file).toEqual([]);
  }
});
