import { posix } from "node:path";
import { parse as parseToml } from "smol-toml";
import { decodeText } from "../text-files/decode.ts";

export interface Dependency {
  name: string;
  /** As the manifest has it. `*` where it names no version. */
  range: string;
  /** Needed only to build, test or work on the package. */
  dev: boolean;
}

export interface Manifest {
  ecosystem: "npm" | "cargo" | "go" | "python";
  /** Absent for the root of a workspace, or an application that is never published. */
  name?: string;
  version?: string;
  description?: string;
  dependencies: Dependency[];
}

type Table = Record<string, unknown>;

function tableIn(value: unknown): Table {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Table) : {};
}

function textIn(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

function identityOf({ name, version, description }: Table): Pick<Manifest, "name" | "version" | "description"> {
  return { name: textIn(name), version: textIn(version), description: textIn(description) };
}

/**
 * Reads a table keyed by package name. Each value is a range, or a table with a `version` and perhaps the real
 * `package` name.
 */
function dependenciesIn(table: unknown, dev: boolean): Dependency[] {
  return Object.entries(tableIn(table)).map(([key, value]) => {
    const { package: name, version } = tableIn(value);
    return { name: textIn(name) ?? key, range: textIn(value) ?? textIn(version) ?? "*", dev };
  });
}

function readNpm(text: string): Manifest {
  const json = tableIn(JSON.parse(text));
  const needed = [json.dependencies, json.optionalDependencies, json.peerDependencies];
  return {
    ecosystem: "npm",
    ...identityOf(json),
    dependencies: [
      ...needed.flatMap((table) => dependenciesIn(table, false)),
      ...dependenciesIn(json.devDependencies, true),
    ],
  };
}

function readCargo(text: string): Manifest {
  const toml = parseToml(text);
  const scopes = [toml, toml.workspace, ...Object.values(tableIn(toml.target))].map(tableIn);
  return {
    ecosystem: "cargo",
    ...identityOf(tableIn(toml.package)),
    dependencies: scopes.flatMap((scope) => [
      ...dependenciesIn(scope.dependencies, false),
      ...dependenciesIn(scope["dev-dependencies"], true),
      ...dependenciesIn(scope["build-dependencies"], true),
    ]),
  };
}

/** A go.mod is lines of words, each with its verb first or in a block under that verb. */
function readGo(text: string): Manifest {
  const manifest: Manifest = { ecosystem: "go", dependencies: [] };
  let block: string[] = [];
  for (const line of text.split("\n")) {
    const words = line.replace(/\/\/.*/s, "").match(/[()]|[^\s()"`]+/g) ?? [];
    if (words.at(-1) === "(") block = words.slice(0, 1);
    else if (words[0] === ")") block = [];
    else if (words.length > 0 && words[1] !== "(") {
      const [verb, name, range] = [...block, ...words];
      if (verb === "module") manifest.name = name;
      if (verb === "require" && name && range) manifest.dependencies.push({ name, range, dev: false });
    }
  }
  return manifest;
}

/** A list such as `["requests[socks] >=2; python_version < '3.12'"]`. */
function requirements(list: unknown, dev: boolean): Dependency[] {
  return (Array.isArray(list) ? list : []).flatMap((item) => {
    const [, name, range = ""] = /^\s*([\w.-]+)\s*(?:\[[^\]]*\])?([^;]*)/.exec(textIn(item) ?? "") ?? [];
    return name ? [{ name, range: range.replace(/[()]/g, "").trim() || "*", dev }] : [];
  });
}

function readPython(text: string): Manifest {
  const toml = parseToml(text);
  const [project, poetry] = [tableIn(toml.project), tableIn(tableIn(toml.tool).poetry)];
  const listsIn = (table: unknown): unknown[] => Object.values(tableIn(table)).flat();
  return {
    ecosystem: "python",
    ...identityOf({ ...poetry, ...project }),
    dependencies: [
      ...requirements(project.dependencies, false),
      ...requirements(listsIn(project["optional-dependencies"]), false),
      ...requirements(listsIn(toml["dependency-groups"]), true),
      ...dependenciesIn(poetry.dependencies, false).filter(({ name }) => name !== "python"),
      ...dependenciesIn(poetry["dev-dependencies"], true),
      ...Object.values(tableIn(poetry.group)).flatMap((group) => dependenciesIn(tableIn(group).dependencies, true)),
    ],
  };
}

const READERS = new Map([
  ["package.json", readNpm],
  ["Cargo.toml", readCargo],
  ["go.mod", readGo],
  ["pyproject.toml", readPython],
]);

export function isManifest(path: string): boolean {
  return READERS.has(posix.basename(path));
}

/**
 * Parses a package manifest. Returns undefined for any other file, and for a manifest that is invalid or has no name or
 * dependencies.
 */
export function readManifest(path: string, bytes: Uint8Array): Manifest | undefined {
  let manifest: Manifest | undefined;
  try {
    manifest = READERS.get(posix.basename(path))?.(decodeText(bytes));
  } catch {
    return undefined;
  }
  if (!manifest || (!manifest.name && manifest.dependencies.length === 0)) return undefined;
  const distinct = new Map(manifest.dependencies.map((item) => [JSON.stringify(item), item]));
  return { ...manifest, dependencies: [...distinct.values()] };
}
