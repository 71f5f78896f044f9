#!/usr/bin/env node
// The `zz` command. This file is committed, not built, because npm 12 links a checkout without running its scripts and
// creates no command for a missing file. It uses old syntax so that an old Node can report that it is too old.
const { existsSync } = require("node:fs");
const { join } = require("node:path");

const built = join(__dirname, "../dist/zz.js");
const builder = join(__dirname, "../scripts/ensure-built.js");

function fail(message, hint) {
  process.stderr.write(`error: ${message}\nhint: ${hint}\n`);
  process.exit(1);
}

// Only a checkout has the scripts. A package has the finished build.
if (existsSync(builder) && !require("../scripts/build-stamp.cjs").isBuilt()) {
  // Standard input and output belong to the command, which may be speaking JSON or MCP on them.
  const { status } = require("node:child_process").spawnSync(process.execPath, [builder], { stdio: ["ignore", 2, 2] });
  if (status !== 0) {
    fail(`zz could not be built in ${join(__dirname, "..")}.`, "Fix the error above, then run this command again.");
  }
} else if (!existsSync(built)) {
  fail(
    "This copy of zz was never built, because npm was told to ignore scripts when it packed the source.",
    "Install the git URL again with --ignore-scripts=false, or clone zz and run `npm link` in the clone.",
  );
}

// zz runs itself again by this path, for example from a git hook, and must not start a build there.
process.argv[1] = built;
require(built);
