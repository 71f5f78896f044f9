// Installs what is missing and builds zz, unless dist/ is up to date. Needs nothing installed itself.
import { spawnSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { isBuilt } from "./build-stamp.cjs";

const pathOf = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Holds the id of the process that is building. Two commands that start together must not both install. */
const LOCK = pathOf("../build.lock");
const LOCK_POLL_MS = 200;

function tryToLock() {
  try {
    writeFileSync(LOCK, String(process.pid), { flag: "wx" });
    return true;
  } catch (error) {
    if (error.code === "EEXIST") return false;
    console.error(`zz must be built, and can't write in its checkout (${error.message}).`);
    process.exit(1);
  }
}

function isLockAbandoned() {
  try {
    const holder = Number(readFileSync(LOCK, "utf8"));
    // In a container, a new process often has the id of one that was killed.
    if (holder === process.pid) return true;
    if (holder) process.kill(holder, 0);
    return false;
  } catch (error) {
    return error.code === "ESRCH";
  }
}

async function lock() {
  let hasSaid = false;
  while (!tryToLock()) {
    if (isLockAbandoned()) {
      rmSync(LOCK, { force: true });
      continue;
    }
    if (!hasSaid) console.error(`Waiting for another build of zz. If none is running, delete ${LOCK}.`);
    hasSaid = true;
    await sleep(LOCK_POLL_MS);
  }
  process.on("exit", () => rmSync(LOCK, { force: true }));
}

function run(script) {
  const { status } = spawnSync(process.execPath, [pathOf(script)], { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (!isBuilt()) {
  await lock();
  // The process that held the lock has probably done the work.
  if (!isBuilt()) {
    run("install-missing.js");
    console.error("Building zz.");
    run("build.js");
  }
}
