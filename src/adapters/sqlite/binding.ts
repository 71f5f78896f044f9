import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import type { SqliteModule } from "@photostructure/sqlite";
import { familySync, MUSL } from "detect-libc";
import { unavailable } from "../../protocol/refusal.ts";

const PREBUILDS = "node_modules/@photostructure/sqlite/prebuilds/";
/**
 * The folder of the driver's binaries, relative to the bundle in dist/, to this source file, and to the simulation's
 * bundle in test/dist/.
 */
const BINARY_FOLDERS = ["./sqlite/", `../../../${PREBUILDS}`, `../../${PREBUILDS}`];

let driver: SqliteModule | undefined;

function load(): SqliteModule {
  // The package names its macOS binaries "glibc" too.
  const libc = familySync() === MUSL ? "musl" : "glibc";
  const name = `${process.platform}-${process.arch}/@photostructure+sqlite.${libc}.node`;
  const file = BINARY_FOLDERS.map((folder) => fileURLToPath(new URL(folder + name, import.meta.url))).find(existsSync);
  if (!file) throw new Error("this copy of zz has none for it");
  return createRequire(import.meta.url)(file);
}

/** Loads the SQLite driver's binary for this system. It uses Node-API, so the one binary fits every Node. */
export function loadDriver(): SqliteModule {
  try {
    driver ??= load();
    return driver;
  } catch (error) {
    const [cause] = (error as Error).message.split("\n");
    throw unavailable(
      "sqlite_unusable",
      `SQLite's native module does not load on ${process.platform} ${process.arch} (${cause}).`,
      "zz runs on macOS, and on Linux with musl or glibc 2.29 or later, on x64 or arm64. On those, install zz again.",
    );
  }
}
