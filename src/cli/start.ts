#!/usr/bin/env node
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Script } from "node:vm";

// A short command would spend most of its time finding and compiling modules. So main.ts is built as one script, and
// rarely used libraries as a few more, and V8's compiled code for each is cached on disk. Node 20 has no such cache of
// its own. docs/performance.md has the measurement.

/** The file name of each script, filled in by the build. Each name includes a hash of the script's text. */
declare const SCRIPTS: Record<string, string>;

const OLDEST_NODE = { major: 20, minor: 12 };

function isNodeTooOld(): boolean {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  return major < OLDEST_NODE.major || (major === OLDEST_NODE.major && minor < OLDEST_NODE.minor);
}

function readIfPresent(file: string): Buffer | undefined {
  try {
    return readFileSync(file);
  } catch {
    return undefined;
  }
}

/** Ignores failures, such as a read-only or full disk: without the cache, zz only starts more slowly. */
function saveCodeCache(script: Script, file: string): void {
  const temporary = `${file}.${process.pid}`;
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(temporary, script.createCachedData(), { flush: true });
    renameSync(temporary, file);
  } catch {
    if (existsSync(temporary)) rmSync(temporary);
  }
}

// V8 compiles a function when it first runs, so each command has its own cache, with the functions that it uses.
const command = process.argv.slice(2).find((word) => /^[a-z][a-z-]{0,20}$/.test(word));
const loaded = new Map<string, Promise<unknown>>();

function load(name: string): Promise<unknown> {
  const file = join(__dirname, `${SCRIPTS[name]}.js`);
  const cacheFile = join(__dirname, "compiled", [SCRIPTS[name], process.arch, process.versions.v8, command].join("-"));
  const cachedData = readIfPresent(cacheFile);
  const script = new Script(readFileSync(file, "latin1"), { filename: file, cachedData });
  if (!cachedData) process.once("exit", (code) => code === 0 && saveCodeCache(script, cacheFile));
  return script.runInThisContext()(require, pathToFileURL(file).href, runScript);
}

function runScript(name: string): Promise<unknown> {
  if (!loaded.has(name)) loaded.set(name, load(name));
  return loaded.get(name) as Promise<unknown>;
}

if (isNodeTooOld()) {
  const oldest = `${OLDEST_NODE.major}.${OLDEST_NODE.minor}`;
  process.stderr.write(
    `error: zz needs Node ${oldest} or newer, and ${process.execPath} is ${process.versions.node}.\n`,
  );
  process.stderr.write("hint: Install a newer Node, then install zz again.\n");
  process.exitCode = 1;
} else {
  // If the event loop empties while the command is still waiting, exit with 13, as Node does for a top-level await.
  const failIfUnfinished = (): void => {
    process.exitCode ||= 13;
  };
  process.once("beforeExit", failIfUnfinished);
  void runScript("cli").then(() => process.off("beforeExit", failIfUnfinished));
}
