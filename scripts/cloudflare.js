// `npm run cloudflare`. Cloudflare's packages have a package.json of their own, so that no other command installs them.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildWorker } from "./build-worker.js";

const root = fileURLToPath(new URL("..", import.meta.url));

await buildWorker("cloudflare/worker.ts", "cloudflare/dist/worker.js");
if (process.argv[2] !== "build") {
  await build({
    absWorkingDir: root,
    entryPoints: ["cloudflare/main.ts"],
    outfile: "cloudflare/dist/main.mjs",
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    logLevel: "warning",
  });
  await import("../cloudflare/dist/main.mjs");
}
