import { expect, test } from "vitest";
import { openCheckout } from "../../src/checkout/checkout.ts";
import { countUnpublished } from "../../src/checkout/unpublished.ts";
import { createSandbox } from "../support/cli.ts";

test("a checkout that is merely behind has no commits that zz lacks, and one that has diverged has only its own", async () => {
  const box = createSandbox();
  const hosted = await box.checkout("hosted");
  await box.git(["clone", "hosted", "own"]);
  const checkout = await openCheckout(box.path("own"));
  const count = async (text) =>
    countUnpublished(checkout, { url: hosted }, "main", await box.commit(hosted, { a: text }));
  expect(await count("1")).toBe(0);
  await box.commit("own", { b: "1" });
  expect(await count("2")).toBe(1);
  expect(await countUnpublished(checkout, { url: hosted }, "main", null)).toBe(2);
});
