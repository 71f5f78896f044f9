import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { startOnCloudflare } from "../support/cloudflare.ts";
import { contractTests } from "./contracts.ts";

// One host serves all of an adapter's tests, since starting it takes longer than they do.
test.each(["a Durable Object", "D1", "the git service"])("%s keeps its port's contract", async (adapter) => {
  const faults = [];
  const { inside } = await startOnCloudflare(createSandbox(), faults);
  const names = [...contractTests().keys()].filter((name) => name.startsWith(`${adapter}: `));
  expect(names.length).toBeGreaterThan(5);
  for (const [at, name] of names.entries()) expect.soft(await inside(`contract/contract-${at}`, name), name).toBeNull();
  expect(faults).toEqual([]);
});
