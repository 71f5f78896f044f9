import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { importCompiledSource } from "./test/support/compile.ts";

const shared = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  // Loading zz afresh for each file would take as long as many files' tests do. So a test leaves nothing behind.
  isolate: false,
  restoreMocks: true,
  unstubEnvs: true,
  server: { deps: { external: [/\/test\/dist\/src\//] } },
  // Optimising a parser's WebAssembly takes seconds, which is longer than the tests spend parsing.
  execArgv: ["--liftoff-only"],
};

/** These drive whole processes, sandboxes, terminals and browsers, and `npm test` leaves them to `npm run test:long`. */
const LONG = [
  "test/{board,cli,crash,day,folders,mcp,operating,simulation,terminal,upstream,web,worker}/**/*.test.ts",
  "test/docs/{tutorial,week}.test.ts",
];

/** CI has no time for these, so `npm run test:long` leaves them to `npm run test:longest`. */
const LONGEST = [
  "test/cli/{checks,large-files}.test.ts",
  "test/crash/load.test.ts",
  "test/operating/purge-crash.test.ts",
  "test/upstream/{controls,issues-and-ci,pull-requests}.test.ts",
  "test/web/{code,finding,govern,intent,lanes,swarm}.test.ts",
  "test/worker/{agent,demo,folder,large-files,model,overnight,setup,swarm}.test.ts",
];

const sqlite = {
  name: "sqlite",
  include: ["test/**/*.test.ts"],
  exclude: ["test/{bucket,cloudflare,postgres}/**", ...LONG],
};
const long = { name: "long", include: LONG, exclude: LONGEST };
const longest = { name: "longest", include: LONGEST };
const postgres = {
  name: "postgres",
  include: [
    "test/{behaviour,server,postgres}/**/*.test.ts",
    "test/operating/backup.test.ts",
    "test/board/relay.test.ts",
    "test/store/contract.test.ts",
    "test/upstream/github.test.ts",
  ],
  env: { ZZ_TEST_ON: "postgres" },
};
const bucket = {
  name: "bucket",
  include: ["test/{behaviour,bucket,server}/**/*.test.ts", "test/git/contract.test.ts"],
  env: { ZZ_TEST_ON: "bucket" },
};
const cloudflare = {
  name: "cloudflare",
  include: ["test/{behaviour,cloudflare}/**/*.test.ts", "test/server/{api,batch,events,git,lfs,sign-in}.test.ts"],
  setupFiles: "test/cloudflare/skip-exceptions.ts",
  env: { ZZ_TEST_ON: "cloudflare" },
};
const { ZZ_TEST_CLOUDFLARE, ZZ_TEST_DATABASE_URL, ZZ_TEST_STORAGE } = process.env;
const served = [
  ...(ZZ_TEST_DATABASE_URL ? [postgres, ...(ZZ_TEST_STORAGE ? [bucket] : [])] : []),
  ...(ZZ_TEST_CLOUDFLARE ? [cloudflare] : []),
];

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    // Tests also wait on timers and on the disk, so there is room for more files than cores. A percentage can't say
    // this, since vitest caps it at 100.
    maxWorkers: availableParallelism() + 1,
    projects: [sqlite, long, longest, ...served].map((project) => ({
      plugins: [importCompiledSource],
      test: { ...shared, ...project },
    })),
  },
});
