import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build, type Plugin as EsbuildPlugin } from "esbuild";
import type { Plugin as VitePlugin } from "vite";

// Tests import src/ as plain JavaScript, which is compiled once, file by file, and loaded by Node itself.
// Vite would transform every file again in each run, and its modules are slower to call and take more memory.

const SOURCE = fileURLToPath(new URL("../../src", import.meta.url));
const COMPILED = fileURLToPath(new URL("../dist/src", import.meta.url));
const STAMP = join(COMPILED, "stamp");
const TYPESCRIPT = /(?<!\.d)\.tsx?$/;

/** Leaves each import as an import, so that the output has one module for each source file. */
const keepImports: EsbuildPlugin = {
  name: "keep-imports",
  setup(plugin) {
    plugin.onResolve({ filter: /^\..*\.tsx?$/ }, ({ path }) => ({
      path: path.replace(TYPESCRIPT, ".js"),
      external: true,
    }));
  },
};

function isCompiledFrom(sources: string): boolean {
  try {
    return readFileSync(STAMP, "utf8") === sources;
  } catch {
    return false;
  }
}

/** Compiles src/ into test/dist/src/, unless that was done when the files had this same description. */
export async function compileSource(sources: string): Promise<void> {
  if (isCompiledFrom(sources)) return;
  rmSync(COMPILED, { recursive: true, force: true });
  mkdirSync(COMPILED, { recursive: true });
  const files = readdirSync(SOURCE, { recursive: true, encoding: "utf8" }).filter((file) => TYPESCRIPT.test(file));
  await build({
    entryPoints: files.map((file) => join(SOURCE, file)),
    outbase: SOURCE,
    outdir: COMPILED,
    bundle: true,
    packages: "external",
    plugins: [keepImports],
    format: "esm",
    platform: "node",
    target: "node20",
    sourcemap: true,
    // Some modules find files by a path relative to their source.
    define: { "import.meta.url": "__sourceUrl" },
    banner: { js: 'const __sourceUrl = import.meta.url.replace("/test/dist/src/", "/src/");' },
  });
  writeFileSync(STAMP, sources);
}

/** Points every import of a file in src/ at its compiled form. */
export const importCompiledSource: VitePlugin = {
  name: "import-compiled-source",
  enforce: "pre",
  resolveId(specifier, importer) {
    if (!importer || !specifier.startsWith(".") || !TYPESCRIPT.test(specifier)) return undefined;
    const path = relative(SOURCE, resolve(dirname(importer), specifier));
    return path.startsWith("..") ? undefined : join(COMPILED, path.replace(TYPESCRIPT, ".js"));
  },
};
