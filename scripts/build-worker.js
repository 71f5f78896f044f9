// Bundles a Worker, with the web app inside it. The same script runs under workerd and is deployed.
import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));

/** These only work on values. Anything else of Node's would load in a Worker, and then fail when it is used. */
const PORTABLE = /^node:(?:buffer|crypto|events|module|path|stream|stream\/consumers|timers\/promises|util|zlib)$/;
/** Signing in to GitHub by way of `gh` fails in a Worker with a refusal that says so. `isIP` needs no socket. */
const EXCEPTIONS = { "node:child_process": "src/adapters/network/connect.ts", "node:net": "src/hosts/http/mcp.ts" };

const onlyPortable = {
  name: "only-portable",
  setup(plugin) {
    plugin.onResolve({ filter: /^[^./]/ }, ({ path, importer }) => {
      if (!isBuiltin(path)) return undefined;
      const isAllowed =
        PORTABLE.test(path) || importer.includes("/node_modules/") || importer === root + EXCEPTIONS[path];
      return isAllowed ? { path, external: true } : { errors: [{ text: `A Worker can't use ${path}.` }] };
    });
  },
};

export function buildWorker(entry, outfile) {
  const names = readdirSync(`${root}dist/web`).filter((name) => !name.endsWith(".gz"));
  const files = Object.fromEntries(names.map((name) => [name, readFileSync(`${root}dist/web/${name}`, "utf8")]));
  return build({
    absWorkingDir: root,
    entryPoints: [entry],
    outfile,
    bundle: true,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker"],
    platform: "neutral",
    mainFields: ["module", "main"],
    alias: { yaml: "./node_modules/yaml/browser/index.js" },
    external: ["cloudflare:*"],
    // A library that is not an ES module loads Node's with this.
    banner: { js: "const require = process.getBuiltinModule;" },
    define: { WEB_FILES: JSON.stringify(files) },
    plugins: [onlyPortable],
    logLevel: "warning",
  });
}
