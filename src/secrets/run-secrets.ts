import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Finder } from "./found.ts";
import { loadKeyFinder } from "./known-keys.ts";
import { KnownValues } from "./known-values.ts";
import { type MaskedStream, mask, maskedStream } from "./masking.ts";
import { secretsInSetting } from "./secret-like.ts";
import { holdsSettings, mayHoldSecrets, secretsInFile } from "./settings-files.ts";

const LARGEST_FILE_BYTES = 256 * 1024;
const DEEPEST_FOLDER = 2;
const MOST_IN_FOLDER = 50;
const LONGEST_NAME = 60;
/** Files in these folders are downloaded dependencies, and hold none of the user's secrets. */
const DEPENDENCIES = /(?:^|\/)(?:node_modules|site-packages|vendor|\.venv|\.git|\.cache)(?:\/|$)/;

/** Masks a command's output. Each stream is buffered separately, since each may be in the middle of a secret. */
export interface MaskedOutput {
  write(text: string, stream?: string): void;
  end(): void;
}

/** The secrets that one run was handed, and the well-known kinds of key. None of it leaves this process. */
export interface RunSecrets {
  addVariables(env: Record<string, string | undefined>): void;
  /**
   * Adds the secrets in these files, and in the settings files of these folders. Unreadable files are skipped, since
   * the run can't read them either.
   */
  addPaths(paths: readonly string[], from?: string): Promise<void>;
  /** Like `addPaths`, but skips folders. */
  addFiles(paths: readonly string[]): Promise<void>;
  addFile(path: string, text: string): void;
  /** Finds complete secrets only. This decides whether a change is refused. */
  find: Finder;
  mask(text: string): string;
  maskOutput(onText: (text: string) => void): MaskedOutput;
}

export async function openRunSecrets(): Promise<RunSecrets> {
  const findKeys = await loadKeyFinder();
  const values = new KnownValues();
  const find: Finder = (text) => [...values.find(text), ...findKeys(text)];
  const findAny: Finder = (text) => [...find(text), ...values.findParts(text)];

  function add(name: string, value: string): void {
    // Mask the name too: it is shown to everyone, and a JSON key can itself be a secret.
    const shown = mask(name, findKeys).replace(/[^\w.-]+/g, "_");
    values.add(shown.slice(0, LONGEST_NAME), value);
  }

  function addFile(path: string, text: string): void {
    if (text.includes("\0") || text.startsWith("#!")) return;
    for (const [name, value] of secretsInFile(path, text)) add(name || basename(path), value);
    for (const { start, end } of findKeys(text)) add(basename(path), text.slice(start, end));
  }

  async function addPath(path: string, depth: number): Promise<void> {
    const found = await stat(path).catch(() => undefined);
    if (found?.isDirectory() && depth < DEEPEST_FOLDER) {
      const names = await readdir(path).catch(() => []);
      for (const name of names
        .filter((each) => holdsSettings(each) && !DEPENDENCIES.test(each))
        .slice(0, MOST_IN_FOLDER))
        await addPath(join(path, name), depth + 1);
    } else if (found?.isFile() && found.size <= LARGEST_FILE_BYTES && mayHoldSecrets(path)) {
      addFile(path, await readFile(path, "utf8").catch(() => ""));
    }
  }

  return {
    addVariables(env) {
      for (const [name, value = ""] of Object.entries(env))
        for (const secret of secretsInSetting(name, value, true)) add(name, secret);
    },
    async addPaths(paths, from = "/") {
      for (const path of paths) if (!DEPENDENCIES.test(path)) await addPath(join(from, path), 0);
    },
    async addFiles(paths) {
      for (const path of paths) await addPath(path, DEEPEST_FOLDER);
    },
    addFile,
    find,
    mask: (text) => mask(text, findAny),
    maskOutput(onText) {
      const streams = new Map<string, MaskedStream>();
      return {
        write(text, name = "stdout") {
          const stream = streams.get(name) ?? maskedStream(findAny, (held) => values.unfinishedAtEnd(held), onText);
          streams.set(name, stream);
          stream.write(text);
        },
        end() {
          for (const stream of streams.values()) stream.end();
        },
      };
    },
  };
}
