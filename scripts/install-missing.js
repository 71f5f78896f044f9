// Installs the dependencies if any locked one is absent or at another version. Needs nothing installed itself. An argument
// names a folder with a package.json of its own, such as `cloudflare`.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = new URL(`../${process.argv[2] ?? "."}/`, import.meta.url);
const read = (path) => JSON.parse(readFileSync(new URL(path, root), "utf8"));

function isInstalled([path, locked]) {
  if (path === "" || locked.optional) return true;
  try {
    return read(`${path}/package.json`).version === locked.version;
  } catch {
    return false;
  }
}

function npm(...words) {
  // When npm runs this script, it passes down its own settings, such as --global. Override them.
  const here = ["--global=false", "--location=project", "--dry-run=false", "--prefix", fileURLToPath(root)];
  const { status, error } = spawnSync("npm", [...words, ...here], { cwd: root, stdio: ["ignore", 2, 2] });
  if (error) console.error(`Can't run npm: ${error.code}.`);
  if (status !== 0) process.exit(status ?? 1);
}

const oldest = read("package.json").engines.node.replace(">=", "");
if (process.versions.node.localeCompare(oldest, "en", { numeric: true }) < 0) {
  console.error(`zz needs Node ${oldest} or newer, and ${process.execPath} is ${process.versions.node}.`);
  process.exit(1);
}

if (!Object.entries(read("package-lock.json").packages).every(isInstalled)) {
  console.error("Installing dependencies.");
  // No dependency needs its install script, and zz's own would run this file again. Some dependencies declare a newer
  // Node than zz's use of them needs, so engine checks and their warnings are off.
  npm("ci", "--include=dev", "--ignore-scripts", "--engine-strict=false", "--loglevel=error");
}
