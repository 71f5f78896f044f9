// Bundles the CLI, the thread that parses code, the client that the package exports, and the web app.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { buildCli } from "./build-cli.js";
import { describeSources, markBuilt } from "./build-stamp.cjs";
import { licencesOf } from "./licences.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const sources = describeSources();
mkdirSync("dist", { recursive: true });
// Remove the stamp first and write it last, so that an interrupted build never looks complete.
rmSync("dist/stamp", { force: true });
for (const name of readdirSync("dist")) if (name !== "types") rmSync(`dist/${name}`, { recursive: true });

const common = {
  // esbuild records the working directory when it is imported, which may have been the user's own folder.
  absWorkingDir: process.cwd(),
  bundle: true,
  format: "esm",
  target: "node20",
  outdir: "dist",
  logLevel: "warning",
  metafile: true,
};
const forNode = {
  ...common,
  platform: "node",
  // Prefer each package's ES module build, so that unused code can be dropped.
  mainFields: ["module", "main"],
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
};

// dist/package.json declares CommonJS for zz.js, so ES modules need the .mjs extension.
const asModule = { outExtension: { ".js": ".mjs" } };

const builds = await Promise.all([
  buildCli(forNode),
  // The parser loads WebAssembly from its own folder.
  build({
    ...forNode,
    ...asModule,
    entryPoints: { "code-worker": "src/code/worker.ts" },
    external: ["web-tree-sitter"],
  }),
  build({
    ...common,
    ...asModule,
    entryPoints: { client: "src/client/index.ts" },
    platform: "neutral",
    packages: "external",
  }),
  build({
    ...common,
    entryPoints: ["web/main.tsx", "web/index.html", "web/icon.svg"],
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: "dist/web",
    target: ["chrome123", "firefox120", "safari17.5"],
    splitting: true,
    minify: true,
    // Stops zod from trying eval, which the content security policy forbids. Every chunk sets it, as any may run first.
    banner: { js: "globalThis.__zod_globalConfig ??= { jitless: true };" },
  }),
]);

// The server sends these copies to browsers that accept gzip.
for (const name of readdirSync("dist/web")) {
  writeFileSync(`dist/web/${name}.gz`, gzipSync(readFileSync(`dist/web/${name}`)));
}

// Copy only the driver's binaries. As a dependency, it would also bring an install script and SQLite's C source.
const SQLITE = "node_modules/@photostructure/sqlite";
cpSync(`${SQLITE}/prebuilds`, "dist/sqlite", { recursive: true, filter: (path) => !/\/win32-\w+$/.test(path) });

writeFileSync("dist/LICENCES.txt", licencesOf(builds.flat(), [SQLITE]));
mkdirSync("dist/types", { recursive: true });
writeFileSync("dist/types/package.json", '{ "type": "module" }\n');
markBuilt(sources);
