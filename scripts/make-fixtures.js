// Rewrites test/fixtures/format-1/. It runs under Vitest, whose hooks stop the servers that it starts.
import { fileURLToPath } from "node:url";
import { startVitest } from "vitest/node";

await startVitest("test", [], {
  root: fileURLToPath(new URL("..", import.meta.url)),
  config: false,
  watch: false,
  include: ["test/formats/make-fixtures.ts"],
  globalSetup: "test/support/global-setup.ts",
  testTimeout: 300_000,
});
