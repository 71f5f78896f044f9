import { accessSync, constants, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { realPathOf } from "./mounts.ts";

/** Version managers and tool installers, whose entries on PATH lead here. They hold no logins. */
const TOOLCHAINS = [
  ...[".rustup", ".pyenv", ".rbenv", ".volta", ".asdf", ".tool-versions", ".local/share/mise"],
  ...[".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx/venvs", ".local/pipx/venvs"],
];

const INTERPRETER = /^(?:(?:ba|da|z)?sh|node|bun|deno|tsx|python[\d.]*|uv|ruby|perl|php)$/;

export function findProgram(name: string, path: string): string | undefined {
  const candidates = isAbsolute(name) ? [name] : path.split(delimiter).map((folder) => join(folder, name));
  return candidates.find((candidate) => {
    try {
      accessSync(candidate, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/**
 * Returns the paths that the tools on PATH need. It never includes the whole parent of a `bin`, since ~/.cargo and
 * ~/.local hold secrets too.
 */
export function toolPaths(path: string, userHome: string): string[] {
  const folders = path.split(delimiter).filter((folder) => isAbsolute(folder));
  const prefixes = folders.filter((folder) => basename(folder) === "bin").map((folder) => dirname(folder));
  return [
    ...folders,
    ...prefixes.flatMap((prefix) => ["lib", "libexec", "include"].map((name) => join(prefix, name))),
    ...TOOLCHAINS.map((name) => join(userHome, name)),
  ];
}

/** A file and, if it is part of an npm package, the packages beside it. */
function withPackages(file: string | undefined): string[] {
  if (!file || !isAbsolute(file) || !statSync(file, { throwIfNoEntry: false })?.isFile()) return [];
  return [file, ...(/^.*?\/node_modules(?=\/)/.exec(realPathOf(file) ?? "") ?? [])];
}

/** The files that a command runs: its program and, if that is an interpreter, the script that it is given. */
export function programPaths([name = "", ...words]: readonly string[], path: string): string[] {
  const script = INTERPRETER.test(basename(name)) ? words.find((word) => !/^-|^run$/.test(word)) : undefined;
  return [...withPackages(findProgram(name, path)), ...withPackages(script)];
}
