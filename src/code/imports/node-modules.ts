import { isBuiltin } from "node:module";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { folderOf, type Snapshot } from "../facts.ts";
import { EXTERNAL, filesEndingIn, firstFile, joinPath, nearestFile, type Target } from "./dialect.ts";

const EXTENSIONS = [".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json", ".d.ts"];
const MAX_EXTENDS = 8;

const lenient = <T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> => schema.optional().catch(undefined);
/** The fields of a package.json or a tsconfig.json that affect module resolution. */
const Config = z
  .object({
    name: lenient(z.string()),
    main: lenient(z.string()),
    exports: z.unknown().optional(),
    imports: z.unknown().optional(),
    workspaces: z.unknown().optional(),
    extends: lenient(z.union([z.string(), z.array(z.string())])),
    compilerOptions: lenient(
      z.object({ baseUrl: lenient(z.string()), paths: lenient(z.record(z.string(), z.array(z.string()))) }),
    ),
  })
  .catch({});

async function configAt(files: Snapshot, path: string): Promise<z.infer<typeof Config>> {
  return Config.parse(parse((await files.text(path)) ?? "{}"));
}

/** Resolves a path to a file, by adding or swapping an extension, or by finding a folder's entry point. */
async function fileFor(files: Snapshot, path: string): Promise<string | undefined> {
  const spellings = (stem: string): string[] => EXTENSIONS.map((extension) => stem + extension);
  const direct = await firstFile(files, [path, ...spellings(path.replace(/\.[cm]?jsx?$/, ""))]);
  if (direct) return direct;
  const { main = "index" } = await configAt(files, joinPath(path, "package.json"));
  const entry = joinPath(path, main);
  return firstFile(files, [entry, ...spellings(entry), ...spellings(joinPath(path, "index"))]);
}

async function filesFor(files: Snapshot, paths: readonly string[]): Promise<string[]> {
  const found = await Promise.all(paths.map((path) => fileFor(files, path)));
  return [...new Set(found.filter((file) => file !== undefined))];
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

/** Returns every target that a table of patterns maps `name` to. A pattern has at most one `*`. */
function mapped(table: unknown, name: string): string[] {
  return Object.entries(table ?? {}).flatMap(([pattern, value]) => {
    const [prefix = "", suffix] = pattern.split("*");
    if (suffix === undefined) return pattern === name ? stringsIn(value) : [];
    if (!name.startsWith(prefix) || !name.endsWith(suffix)) return [];
    return stringsIn(value).map((to) => to.split("*").join(name.slice(prefix.length, name.length - suffix.length)));
  });
}

async function byTsconfig(files: Snapshot, from: string, module: string): Promise<Target | undefined> {
  const nearest = await nearestFile(files, from, "tsconfig.json", "jsconfig.json");
  const configs = nearest ? [nearest] : [];
  let base: string | undefined;
  let aliases: { config: string; paths: Record<string, string[]> } | undefined;
  for (const config of configs) {
    const { compilerOptions: { baseUrl, paths } = {}, extends: parents = [] } = await configAt(files, config);
    if (baseUrl !== undefined) base ??= joinPath(folderOf(config), baseUrl);
    if (paths) aliases ??= { config, paths };
    for (const parent of [parents].flat().reverse()) {
      if (configs.length < MAX_EXTENDS) configs.push(joinPath(folderOf(config), parent.replace(/(\.json)?$/, ".json")));
    }
  }
  const root = base ?? folderOf(aliases?.config ?? "");
  const places = mapped(aliases?.paths, module).map((to) => joinPath(root, to));
  const found = await filesFor(files, base === undefined ? places : [...places, joinPath(base, module)]);
  if (found.length > 0) return { files: aliases && places.length > 0 ? [...found, aliases.config] : found };
  return mapped({ ...aliases?.paths, "*": [] }, module).length > 0 ? undefined : EXTERNAL;
}

async function byPackage(files: Snapshot, from: string, module: string): Promise<Target | undefined> {
  const own = await nearestFile(files, from, "package.json");
  const { workspaces } = await configAt(files, "package.json");
  const isWorkspace = workspaces !== undefined || (await files.has("pnpm-workspace.yaml"));
  for (const manifest of isWorkspace ? await filesEndingIn(files, "package.json") : own ? [own] : []) {
    const { name, exports, imports } = await configAt(files, manifest);
    let places: string[];
    if (module.startsWith("#") && manifest === own) places = mapped(imports, module);
    else if (name !== undefined && `${module}/`.startsWith(`${name}/`)) {
      const inner = `.${module.slice(name.length)}`;
      const hasSubpaths = Object.keys(exports ?? {}).some((key) => key.startsWith("."));
      places = [...mapped(hasSubpaths ? exports : { ".": exports }, inner), inner, joinPath("src", inner)];
    } else continue;
    // What a package publishes is often built from src/, and not committed.
    const sources = places.map((place) => place.replace(/^\.\/(dist|build|lib|out)\//, "src/"));
    const paths = [...places, ...sources].map((place) => joinPath(folderOf(manifest), place));
    const found = await filesFor(files, paths);
    return found.length > 0 ? { files: found } : undefined;
  }
  // No published package has such a name, so it is some bundler's alias.
  return /^([#~$/]|@\/)/.test(module) ? undefined : EXTERNAL;
}

export async function resolveModule(files: Snapshot, from: string, module: string): Promise<Target | undefined> {
  if (isBuiltin(module)) return EXTERNAL;
  if (/^\.\.?(\/|$)/.test(module)) {
    const file = await fileFor(files, joinPath(folderOf(from), module.replace(/\?.*/, "")));
    return file === undefined ? undefined : { files: [file] };
  }
  const aliased = await byTsconfig(files, from, module);
  return aliased === EXTERNAL ? byPackage(files, from, module) : aliased;
}
