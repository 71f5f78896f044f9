import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { fetchNode, fetchNpm } from "../../scripts/toolchain.js";
import { createSandbox, type Sandbox } from "../support/cli.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Whatever could compile a native module, and the programs that the toolchain under test stands in for. */
const LEFT_OUT = /(^|-)(cc|c\+\+|gcc|g\+\+|clang(\+\+)?|g?make|python[\d.]*|node|nodejs|npm|npx|gyp|zz)(-\d+)?$/;

/** What npm needs to reach its registry on this machine. */
const NETWORK_VARIABLES = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|(https?|no)_proxy|npm_config_registry)$/i;

export interface Toolchain {
  node: string;
  npm: string;
}

/** Fills a folder with this machine's programs, less any compiler, and with the given Node and npm. */
function linkPrograms(folder: string, toolchain: Toolchain): void {
  const programs = new Map([
    ["node", fetchNode(toolchain.node)],
    ["npm", fetchNpm(toolchain.npm)],
  ]);
  const folders = (process.env.PATH ?? "").split(delimiter).filter((one) => existsSync(one) && !one.startsWith(ROOT));
  for (const from of folders) {
    for (const name of readdirSync(from)) {
      if (!LEFT_OUT.test(name) && !programs.has(name)) programs.set(name, join(from, name));
    }
  }
  mkdirSync(folder);
  for (const [name, path] of programs) symlinkSync(path, join(folder, name));
}

/** Commits the checkout as it now stands to a repo of its own. Nothing is installed or built in it. */
async function commitSource(box: Sandbox): Promise<string> {
  const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  const names = String(listed)
    .split("\0")
    .filter((name) => name && existsSync(join(ROOT, name)));
  return box.checkout("source", Object.fromEntries(names.map((name) => [name, readFileSync(join(ROOT, name))])));
}

/** A user who has never had zz: an empty home, npm cache and global prefix, no compiler, and a fresh clone. */
export async function createNewcomer(toolchain: Toolchain) {
  const box = createSandbox();
  linkPrograms(box.path("programs"), toolchain);
  const setting = (name: string) => execFileSync("npm", ["config", "get", name], { encoding: "utf8" }).trim();
  Object.assign(
    box.env,
    Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK_VARIABLES.test(name))),
    {
      PATH: [box.path("global/bin"), box.path("programs")].join(delimiter),
      npm_config_prefix: box.path("global"),
      npm_config_cache: box.path("npm-cache"),
      npm_config_userconfig: setting("userconfig"),
      npm_config_globalconfig: setting("globalconfig"),
    },
  );

  /** Runs a command that must succeed, and gives its standard output. */
  async function succeed(cwd: string, command: string, ...words: string[]): Promise<string> {
    const { code, stdout, stderr } = await box.run(command, words, { cwd });
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  expect(await succeed(".", "node", "--version")).toMatch(`v${toolchain.node}.`);
  expect(await succeed(".", "npm", "--version")).toMatch(new RegExp(`^${toolchain.npm}\\.`));
  expect((await box.run("sh", ["-c", "command -v cc || command -v g++ || command -v make"])).stdout).toBe("");

  const clone = await commitSource(box);
  return { ...box, succeed, clone, gitUrl: `git+file://${clone}` };
}

export type Newcomer = Awaited<ReturnType<typeof createNewcomer>>;
