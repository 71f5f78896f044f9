import { defineConfig } from "vitest/config";

// biome-ignore lint/style/noDefaultExport: vitest reads the default export
export default defineConfig({
  test: { include: ["test/agents/*.trial.ts"], testTimeout: 300_000, fileParallelism: false },
});
