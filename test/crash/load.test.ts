import { expect, test } from "vitest";
import { crash } from "./crash.ts";

const POSTGRES_URL = process.env.ZZ_TEST_DATABASE_URL;

async function survives(database?: string) {
  const { problems, repeats, evidence } = await crash({ seed: 1, kills: 5, database });
  expect(problems).toEqual([]);
  expect(repeats).toBeGreaterThan(0);
  expect(evidence.receipts.length).toBeGreaterThan(10);
}

test("kill -9 under load loses nothing and lands nothing twice, on SQLite", () => survives());

test.runIf(POSTGRES_URL)(
  "kill -9 under load loses nothing and lands nothing twice, on two servers with PostgreSQL",
  () => survives(POSTGRES_URL),
);
