import { defineConfig } from "vitest/config";

// biome-ignore lint/style/noDefaultExport: vitest reads the default export
export default defineConfig({
  test: { include: ["test/install/*.trial.ts"], testTimeout: 900_000, hookTimeout: 900_000, reporters: ["verbose"] },
});
