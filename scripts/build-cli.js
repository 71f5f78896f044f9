// Builds dist/zz.js from src/cli/start.ts, and the scripts that it loads: one for the CLI, and one for each group of
// libraries that few commands need. They are plain scripts, not modules, so that Node 20 can cache their compiled code.
// docs/performance.md has the measurement.
import { hash } from "node:crypto";
import { chmodSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { resolve } from "node:path";
import { build } from "esbuild";
import { quickSpreads } from "./quick-spreads.js";

/** Pino and ws load native code or worker files from their own folders. The rest are optional, and never loaded. */
const UNBUNDLED = ["pino", "ws", "pg-native", "pg-cloudflare", "react-devtools-core"];

/** Each group gets its own script, because even code that never runs takes time to load. */
const LIBRARIES = {
  agents: /^(ai$|@ai-sdk\/|@openrouter\/|@modelcontextprotocol\/|@agentclientprotocol\/)/,
  network: /^(@octokit\/|standardwebhooks$)/,
  postgres: /^pg$/,
  proxy: /^proxy-chain$/,
  s3: /^@aws-sdk\//,
  secrets: /^@secretlint\//,
  server: /^(hono|@hono\/node-server|prom-client|openid-client)($|\/)/,
  terminal: /^(ink|react)($|\/)/,
};

/** On loading, pg constructs a Response to detect Cloudflare, which makes Node 20 load its whole HTTP client. */
const DEFINED_IN = { postgres: { Response: "undefined" } };

/** A script can't use `import`, so modules that are not bundled are loaded with `require`. */
const requireExternal = {
  name: "require-external",
  setup(plugin) {
    plugin.onResolve({ filter: /^[^./]/ }, ({ path }) =>
      isBuiltin(path) || UNBUNDLED.includes(path) ? { path, namespace: "external" } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: "external" }, ({ path }) => ({
      contents: `module.exports = requireExternal(${JSON.stringify(path)});`,
    }));
  },
};

/**
 * Loads a Node built-in only when zz's code first uses it. For example, most commands never start a thread. The proxy
 * is the exports' prototype because esbuild keeps a module's prototype, but copies its own properties eagerly.
 */
const lazyBuiltins = {
  name: "lazy-builtins",
  setup(plugin) {
    plugin.onResolve({ filter: /^node:/ }, ({ path, importer }) =>
      importer.startsWith(resolve("src")) ? { path, namespace: "lazy-builtin" } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: "lazy-builtin" }, ({ path }) => ({
      contents: `let loaded;
        const get = (_, name) => (name === "__esModule" ? undefined : (loaded ??= requireExternal("${path}"))[name]);
        module.exports = Object.create(new Proxy({}, { get }));`,
    }));
  },
};

/** Leaves out zod's messages in other languages, which it would otherwise bundle. */
const englishOnly = {
  name: "english-only",
  setup(plugin) {
    plugin.onLoad({ filter: /\/zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
  },
};

/**
 * Replaces an import of a library with code that loads the library's script. Records in `wanted` which modules each
 * script must contain.
 */
function fromLibraries(wanted) {
  const libraryOf = (path) => Object.keys(LIBRARIES).find((name) => LIBRARIES[name].test(path));
  const stubs = {
    library: (path) => `import "fetch:${path}"; export * from "fetched:${path}";`,
    fetch: (path) => `loadedModules["${path}"] = await (await runScript("${libraryOf(path)}"))["${path}"]();`,
    fetched: (path) => `module.exports = loadedModules["${path}"];`,
  };
  return {
    name: "from-libraries",
    setup(plugin) {
      plugin.onResolve({ filter: /^fetch(ed)?:/ }, ({ path }) => {
        const [namespace, rest] = path.split(":");
        return { path: rest, namespace };
      });
      plugin.onResolve({ filter: /^[^./]/ }, ({ path }) => {
        const name = libraryOf(path);
        if (!name) return undefined;
        wanted[name].add(path);
        return { path, namespace: "library" };
      });
      for (const [namespace, stub] of Object.entries(stubs))
        plugin.onLoad({ filter: /./, namespace }, ({ path }) => ({ contents: stub(path) }));
    },
  };
}

/** V8 loads a script several times faster when every character is one byte. */
function escapeNonAscii(code) {
  return code.replace(/[\x80-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * Writes a script that evaluates to a function. Its file name includes a hash of its text, so an old code cache is
 * never used for it.
 */
async function buildScript(name, { plugins = [], ...options }) {
  const { outputFiles, metafile } = await build({
    ...options,
    write: false,
    plugins: [...plugins, requireExternal, englishOnly],
    // React is several times slower in its development build.
    define: { "process.env.NODE_ENV": '"production"', "import.meta.url": "scriptUrl", ...DEFINED_IN[name] },
  });
  const script = `(async function (requireExternal, scriptUrl, runScript) { "use strict"; const loadedModules = {}, exportedModules = {};
${escapeNonAscii(outputFiles[0].text)}
return exportedModules;
})
`;
  const file = `${name}-${hash("sha1", script).slice(0, 10)}`;
  writeFileSync(`dist/${file}.js`, script);
  return { name, file, metafile };
}

export async function buildCli(common) {
  const wanted = Object.fromEntries(Object.keys(LIBRARIES).map((name) => [name, new Set()]));
  const cli = await buildScript("cli", {
    ...common,
    entryPoints: ["src/cli/main.ts"],
    plugins: [fromLibraries(wanted), lazyBuiltins, quickSpreads],
  });
  const libraries = Object.entries(wanted).map(([name, paths]) => {
    const lines = [...paths].sort().map((path) => `exportedModules["${path}"] = () => import("${path}");`);
    return buildScript(name, { ...common, stdin: { contents: lines.join("\n"), resolveDir: "." } });
  });
  const scripts = [cli, ...(await Promise.all(libraries))];
  await build({
    ...common,
    entryPoints: { zz: "src/cli/start.ts" },
    // Node starts faster on CommonJS. The old target lets an old Node run far enough to report that it is too old.
    format: "cjs",
    target: "node14.18",
    define: { SCRIPTS: JSON.stringify(Object.fromEntries(scripts.map(({ name, file }) => [name, file]))) },
  });
  writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
  chmodSync("dist/zz.js", 0o755);
  return scripts;
}
