import { execFileSync } from "node:child_process";
import { tmpdir } from "node:os";
import { describeSources, isBuilt } from "../../scripts/build-stamp.cjs";
import { buildWorker } from "../../scripts/build-worker.js";
import { compileSource } from "./compile.ts";
import { makeFolderInMemory } from "./memory.ts";
import { IS_FULL_RUN } from "./size.ts";
import { removeFolder } from "./temporary.ts";

const SKIPPED =
  "Skipped: test/postgres, and test/behaviour and test/server on PostgreSQL. Run them with: node scripts/postgres.js npm test";

/** Builds the bundled `zz` that tests start, compiles the modules that they import, and sets their environment. */
export default async function setup() {
  if (!isBuilt()) execFileSync(process.execPath, ["scripts/build.js"], { stdio: "inherit" });
  await compileSource(describeSources());
  if (process.env.ZZ_TEST_CLOUDFLARE) await buildWorker("test/cloudflare/test-worker.ts", "test/dist/worker.js");
  // The warm process runs what was just compiled, so a trial that has no such set-up goes without.
  if (!IS_FULL_RUN) process.env.ZZ_TEST_WARM_CLI = "1";
  const inMemory = IS_FULL_RUN ? undefined : makeFolderInMemory();
  if (inMemory) {
    Object.assign(process.env, { ZZ_TEST_DISK: tmpdir(), TMPDIR: inMemory });
    // Vitest skips the teardown below when it is interrupted.
    process.once("exit", () => removeFolder(inMemory));
  }
  // For forges that run inside a test. Tests of confinement turn it back on.
  process.env.ZZ_SANDBOX = "off";
  return () => {
    if (!process.env.ZZ_TEST_DATABASE_URL) process.stdout.write(`${SKIPPED}\n`);
  };
}
