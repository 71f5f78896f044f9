// Bundles and runs test/NAME/main.ts, since Node 20 can't run TypeScript.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const [name] = process.argv.splice(2, 1);
const pathOf = (path) => fileURLToPath(new URL(`../test/${path}`, import.meta.url));
await build({
  entryPoints: [pathOf(`${name}/main.ts`)],
  outfile: pathOf(`dist/${name}.js`),
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  // Miniflare is installed in cloudflare/, where the bundle wouldn't look for it.
  plugins: [
    {
      name: "miniflare",
      setup: (plugin) =>
        plugin.onResolve({ filter: /^miniflare$/ }, ({ path, importer }) => ({
          path: createRequire(importer).resolve(path),
          external: true,
        })),
    },
  ],
});
await import(`../test/dist/${name}.js`);
