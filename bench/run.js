// Builds zz and the benchmark, then runs the scenarios named on the command line.
await import("../scripts/build.js");
const { build } = await import("esbuild");

await build({
  entryPoints: ["bench/main.ts", "bench/bare-server.ts", "bench/delay-proxy.ts", "bench/stall-probe-thread.ts"],
  outdir: "bench/dist",
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
});
await import("./dist/main.js");
