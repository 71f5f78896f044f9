// Fetches the programs and large packages that zz is tested with, into ~/.cache/zz/.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "zz");

/**
 * Returns a folder of the cache. `make` fills a draft and returns the part to keep, which is moved into place only when
 * complete, so an interrupted download is retried.
 */
function cached(name, make) {
  const folder = join(CACHE, name.replace("/", "-"));
  if (!existsSync(folder)) {
    mkdirSync(CACHE, { recursive: true });
    const draft = mkdtempSync(`${folder}-draft-`);
    try {
      const made = make(draft);
      // Another test may have fetched it meanwhile.
      if (!existsSync(folder)) renameSync(made, folder);
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  }
  return folder;
}

function installPackage(draft, name, version) {
  const words = ["install", "--prefix", draft, "--ignore-scripts", "--loglevel=error", `${name}@${version}`];
  execFileSync("npm", words, { stdio: ["ignore", 2, 2] });
  return join(draft, "node_modules", name);
}

function fetchPackage(name, version) {
  return cached(`${name}-${version}`, (draft) => installPackage(draft, name, version));
}

/** Returns the path of a `node` binary. npm's `node` package downloads the same one, but needs an install script. */
export function fetchNode(version) {
  const { platform, arch } = process;
  const family = platform === "darwin" && arch === "arm64" ? "node-bin" : "node";
  return join(fetchPackage(`${family}-${platform}-${arch}`, version), "bin/node");
}

/** Returns the path of an `npm`, which bundles its own dependencies. */
export function fetchNpm(version) {
  return join(fetchPackage("npm", version), "bin/npm-cli.js");
}

/** Returns the folder of the programs in one of conda-forge's packages. It needs micromamba. */
function fetchFromCondaForge(name, version) {
  return cached(`${name}-${version}`, (draft) => {
    const words = ["create", "--yes", "--quiet", "--no-deps", "--prefix", join(draft, "env")];
    execFileSync("micromamba", [...words, "--channel", "conda-forge", `${name}=${version}`], {
      stdio: ["ignore", 2, 2],
    });
    return join(draft, "env/bin");
  });
}

export function fetchGitea() {
  return join(fetchFromCondaForge("gitea", "1.25"), "gitea");
}

export function fetchMinio() {
  return join(fetchFromCondaForge("minio-server", "2025.01.20"), "minio");
}

/**
 * Returns the paths of GitHub's published descriptions of its REST and GraphQL APIs. They are not dependencies, since
 * the first one's package unpacks to 400 MB, and a git install of zz would fetch it.
 */
export function fetchGitHubDescriptions() {
  const folder = cached("github-descriptions-24", (draft) => {
    const kept = join(draft, "kept");
    mkdirSync(kept);
    const rest = installPackage(join(draft, "rest"), "@octokit/openapi", "24.0.0");
    renameSync(join(rest, "generated/api.github.com.json"), join(kept, "rest.json"));
    const graphql = installPackage(join(draft, "graphql"), "@octokit/graphql-schema", "16.0.0");
    renameSync(join(graphql, "schema.graphql"), join(kept, "schema.graphql"));
    return kept;
  });
  return { rest: join(folder, "rest.json"), graphql: join(folder, "schema.graphql") };
}
