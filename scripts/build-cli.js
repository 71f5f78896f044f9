// Builds src/cli/start.ts, and the scripts that it runs: src/cli/main.ts, and the libraries that few commands need.
import { hash } from "node:crypto";
import { chmodSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { resolve } from "node:path";
import { build } from "esbuild";
import { withQuickSpreads } from "./quick-spreads.js";

/** The first two load native code or worker files from their own folders. The rest are optional, and never loaded. */
const UNBUNDLED = ["pino", "ws", "pg-native", "pg-cloudflare", "react-devtools-core"];

/** Each of these is a script of its own, since even code that never runs takes time to load. */
const LIBRARIES = {
  agents: /^(ai$|@ai-sdk\/|@modelcontextprotocol\/|@agentclientprotocol\/)/,
  postgres: /^pg$/,
  server: /^(hono|@hono\/node-server|prom-client|openid-client)($|\/)/,
  terminal: /^(ink|react)($|\/)/,
};

/** pg makes a Response to learn whether it is on Cloudflare, and Node 20 loads its whole HTTP client for that. */
const DEFINED_IN = { postgres: { Response: "undefined" } };

/** A script can't import, so what stays outside it is required, when its importer first runs. */
const requireOutside = {
  name: "require-outside",
  setup(plugin) {
    // SQLite's wrapper is bundled, and is spared its search for the native module.
    plugin.onResolve({ filter: /^bindings$/ }, () => ({ path: "bindings", namespace: "native" }));
    plugin.onLoad({ filter: /./, namespace: "native" }, () => ({
      contents: 'module.exports = require("./src/store/sqlite-binding.ts").loadBinding;',
      resolveDir: ".",
    }));
    plugin.onResolve({ filter: /^[^./]/ }, ({ path }) =>
      isBuiltin(path) || UNBUNDLED.includes(path) ? { path, namespace: "outside" } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: "outside" }, ({ path }) => ({
      contents: `module.exports = requireOutside(${JSON.stringify(path)});`,
    }));
  },
};

/**
 * zz's own code loads a part of Node only when it first uses it: most commands never start a thread, say. The proxy is a
 * prototype because esbuild keeps that, and copies everything else.
 */
const builtinsOnUse = {
  name: "builtins-on-use",
  setup(plugin) {
    plugin.onResolve({ filter: /^node:/ }, ({ path, importer }) =>
      importer.startsWith(resolve("src")) ? { path, namespace: "on-use" } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: "on-use" }, ({ path }) => ({
      contents: `let loaded;
        const get = (_, name) => (name === "__esModule" ? undefined : (loaded ??= requireOutside("${path}"))[name]);
        module.exports = Object.create(new Proxy({}, { get }));`,
    }));
  },
};

/** Left to itself, zod brings its messages in fifty languages. */
const englishOnly = {
  name: "english-only",
  setup(plugin) {
    plugin.onLoad({ filter: /\/zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
  },
};

/** Turns an import of a library into a wait for its script, and notes in `wanted` what each script must hold. */
function fromLibraries(wanted) {
  const libraryOf = (path) => Object.keys(LIBRARIES).find((name) => LIBRARIES[name].test(path));
  const stubs = {
    library: (path) => `import "fetch:${path}"; export * from "fetched:${path}";`,
    fetch: (path) => `fetchedModules["${path}"] = await (await runScript("${libraryOf(path)}"))["${path}"]();`,
    fetched: (path) => `module.exports = fetchedModules["${path}"];`,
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

/** Text of one byte a character is read several times faster. */
function inAscii(code) {
  return code.replace(/[\x80-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Writes a script whose value is a function, and names it by its digest, so that no stale compiled form fits it. */
async function buildScript(name, { plugins = [], ...options }) {
  const { outputFiles, metafile } = await build({
    ...options,
    write: false,
    plugins: [...plugins, requireOutside, englishOnly],
    // React is several times slower in its development build.
    define: { "process.env.NODE_ENV": '"production"', "import.meta.url": "scriptUrl", ...DEFINED_IN[name] },
  });
  const script = `(async function (requireOutside, scriptUrl, runScript) { "use strict"; const fetchedModules = {}, offeredModules = {};
${inAscii(withQuickSpreads(outputFiles[0].text))}
return offeredModules;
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
    plugins: [fromLibraries(wanted), builtinsOnUse],
  });
  const libraries = Object.entries(wanted).map(([name, paths]) => {
    const lines = [...paths].sort().map((path) => `offeredModules["${path}"] = () => import("${path}");`);
    return buildScript(name, { ...common, stdin: { contents: lines.join("\n"), resolveDir: "." } });
  });
  const scripts = [cli, ...(await Promise.all(libraries))];
  await build({
    ...common,
    entryPoints: { zz: "src/cli/start.ts" },
    // Node starts sooner on CommonJS. The old syntax lets an old Node get as far as being told that it is too old.
    format: "cjs",
    target: "node14.18",
    define: { SCRIPTS: JSON.stringify(Object.fromEntries(scripts.map(({ name, file }) => [name, file]))) },
  });
  writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
  chmodSync("dist/zz.js", 0o755);
  return scripts;
}
