import { expect, test } from "vitest";
import { crash } from "../crash/crash.ts";
import { POSTGRES_URL } from "../support/database.ts";

test("kills that wipe a disk, freezes and cut links lose nothing and land nothing twice", {
  timeout: 300_000,
}, async () => {
  const { problems, repeats, evidence } = await crash({
    seed: 1,
    kills: 5,
    database: POSTGRES_URL,
    bucket: process.env.ZZ_TEST_STORAGE,
  });
  expect(problems).toEqual([]);
  expect(repeats).toBeGreaterThan(0);
  expect(evidence.receipts.length).toBeGreaterThan(10);
});
