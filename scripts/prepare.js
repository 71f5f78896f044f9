// Builds the package afresh, with the client's types. npm runs this before it packs a checkout or a git URL's clone.
// npm 11 also runs it for `npm link`. npm 12 does not, and there bin/zz.cjs builds on first use.
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { isBuilt } from "./build-stamp.cjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

function node(...words) {
  const { status } = spawnSync(process.execPath, words, { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

// npm clones a git URL into its cache.
const isTemporaryClone = process.cwd().includes("_cacache");

/** For a global install from git, npm 11 links to its temporary clone, deletes that, and reports success. */
function isLinkedFromTemporaryClone() {
  const installed = join(process.env.npm_config_global_prefix ?? "", "lib/node_modules/zz");
  return isTemporaryClone && existsSync(installed) && realpathSync(installed) === process.cwd();
}

if (isLinkedFromTemporaryClone()) {
  console.error("This npm would link zz to a clone that it then deletes.");
  console.error("Make a tarball with `npm pack git+URL`, and install that with `npm install --global ./zz-*.tgz`.");
  process.exit(1);
}

// npm runs this twice in such a clone: once as it installs the dependencies, and again as it packs.
if (isTemporaryClone && isBuilt()) process.exit(0);

node("scripts/install-missing.js");
rmSync("dist", { recursive: true, force: true });
node("scripts/build.js");
node("node_modules/typescript/bin/tsc", "-p", "tsconfig.client.json");
