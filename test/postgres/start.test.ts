import { expect, test } from "vitest";
import { createSandbox, ZZ } from "../support/cli.ts";
import { createDatabase } from "../support/database.ts";

const LIST_LOADED = `process.on("exit", () => console.error([...process.moduleLoadList, ...Object.keys(require.cache)].join("\\n")));`;

test("a local command loads neither the driver's own files nor Node's HTTP client", async () => {
  const box = createSandbox();
  await (await box.serve(["--database", await createDatabase()])).stop();
  box.write({ "loaded.cjs": LIST_LOADED });
  const { code, stderr } = await box.run(process.execPath, ["-r", box.path("loaded.cjs"), ZZ, "repo", "list"]);
  const loaded = stderr.split("\n");
  expect(code).toBe(0);
  expect(loaded).toContain("NativeModule dns");
  expect(loaded.filter((name) => /undici|node_modules\/pg/.test(name))).toEqual([]);
});
