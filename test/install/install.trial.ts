// Each way in that docs/install.md gives, with real Nodes and npms, as someone new to zz would try it.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { createNewcomer, type Newcomer, ROOT, type Toolchain } from "./newcomer.ts";

/** 20.12 is the oldest Node that zz supports. npm 12 does not start on it, so that is paired with the newest 20. */
const TOOLCHAINS: Toolchain[] = [
  { node: "20.12", npm: "11" },
  { node: "20", npm: "12" },
  { node: "24", npm: "11" },
  { node: "24", npm: "12" },
];

const CONSUMER = `import { type Client, createClient, type Output, Refusal } from "zz";

declare const process: { argv: string[] };
const [url = "", token] = process.argv.slice(2);
const client: Client = createClient({ url, token });
const me: Output<"whoami"> = await client.call("whoami", {});
const refused = await client.call("ask_list", { repo: "ada@example.com/nothing" }).catch((error: unknown) => error);
console.log(me.username, refused instanceof Refusal && refused.code);

export async function mistakes(): Promise<void> {
  // @ts-expect-error There is no such operation.
  await client.call("who_am_i", {});
  // @ts-expect-error It needs a repo.
  await client.call("ask_list", {});
  // @ts-expect-error A username is text.
  (await client.call("whoami", {})).username.toFixed();
}
`;

/** The demo parses code, stores it in SQLite and lands it. */
async function runDemo(user: Newcomer, zz: string) {
  const demo = await user.run(zz, ["demo"]);
  expect(demo.code, demo.stdout + demo.stderr).toBe(0);
  expect(demo.stdout).toMatch(/landed/i);
  expect(demo.stderr).not.toMatch(/warning|error/i);
}

/** Waits for a starting `zz serve --json`, and fetches the web app from it. */
async function openWebApp(server: ReturnType<Newcomer["spawn"]>) {
  const { url, admin } = JSON.parse((await server.waitFor(/^\{"url".*\n/m))[0]);
  const page = await (await fetch(url, { headers: { accept: "text/html" } })).text();
  const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)?.[1] ?? "no-script", url));
  expect([script.status, script.headers.get("content-type")]).toEqual([200, expect.stringContaining("javascript")]);
  return { url, admin };
}

async function tryOut(user: Newcomer, zz: string) {
  await runDemo(user, zz);
  return openWebApp(user.spawn(zz, ["serve", "--port", "0", "--json"]));
}

async function tryInProject(user: Newcomer, ...installWords: string[]) {
  const compilerOptions = { strict: true, skipLibCheck: false, module: "nodenext", target: "es2022", types: [] };
  user.write(
    {
      "package.json": JSON.stringify({ name: "consumer", private: true, type: "module" }),
      "tsconfig.json": JSON.stringify({ compilerOptions }),
      "main.ts": CONSUMER,
    },
    "project",
  );
  await user.succeed("project", "npm", "install", ...installWords);
  const { url, admin } = await tryOut(user, user.path("project/node_modules/.bin/zz"));
  expect(await user.succeed("project", "node", join(ROOT, "node_modules/typescript/bin/tsc"))).toBe("");
  expect(await user.succeed("project", "node", "main.js", url, admin.token)).toBe(`${admin.username} repo_not_found\n`);
}

describe.each(TOOLCHAINS.map((one) => [one.node, one.npm, one] as const))(
  "Node %s, npm %s:",
  (_node, _npm, toolchain) => {
    test("npm link in a fresh clone makes a zz that works", async () => {
      const user = await createNewcomer(toolchain);
      await user.succeed(user.clone, "npm", "link");
      await tryOut(user, "zz");
    });

    test("npm start serves from a fresh clone, even where scripts are ignored, and stops when asked", async () => {
      const user = await createNewcomer(toolchain);
      const server = user.spawn("npm", ["start", "--ignore-scripts", "--", "--port", "0", "--json"], {
        cwd: user.clone,
      });
      const { url } = await openWebApp(server);
      await server.stop();
      await expect(fetch(url)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
    });

    test("npm test runs tests in a fresh clone", async () => {
      const user = await createNewcomer(toolchain);
      const report = await user.succeed(user.clone, "npm", "test", "--", "--no-color", "test/store", "test/formats");
      expect(report).toMatch(/Tests +\d+ passed/);
    });

    test("the tarball holds one fresh build, and works globally and in a project", async ({ annotate }) => {
      const user = await createNewcomer(toolchain);
      user.write({ "dist/cli-stale.js": "", "dist/types/stale.d.ts": "", "dist/compiled/stale": "" }, user.clone);
      await user.succeed(user.clone, "npm", "pack");
      const tarball = join(user.clone, `zz-${manifest.version}.tgz`);
      const paths = (await user.succeed(".", "tar", "-tzf", tarball))
        .trim()
        .replaceAll(/^package\//gm, "")
        .split("\n");
      expect(paths.filter((path) => /stale|compiled/.test(path))).toEqual([]);
      expect(paths.filter((path) => !/^(dist|docs)\//.test(path)).sort()).toEqual([
        "README.md",
        "bin/zz.cjs",
        "package.json",
      ]);
      expect(
        paths.flatMap((path) => /^dist\/sqlite\/(.+)\/.*\.(\w+)\.node$/.exec(path)?.slice(1).join(" ") ?? []).sort(),
      ).toEqual([
        "darwin-arm64 glibc",
        "darwin-x64 glibc",
        "linux-arm64 glibc",
        "linux-arm64 musl",
        "linux-x64 glibc",
        "linux-x64 musl",
      ]);

      // Packing filled the first cache. The time is for people to read, since a limit on it would fail under load.
      const started = performance.now();
      await user.succeed(".", "npm", "install", "--global", "--cache", user.path("empty-cache"), tarball);
      await annotate(`The tarball installed in ${((performance.now() - started) / 1000).toFixed(1)} s.`);
      await tryOut(user, "zz");

      user.env.ZZ_HOME = user.path("second-home");
      await tryInProject(user, tarball);
      const locked = JSON.parse(readFileSync(user.path("project/package-lock.json"), "utf8")).packages;
      expect(Object.keys(locked).filter((path) => locked[path].hasInstallScript)).toEqual([]);
      const installed = readdirSync(user.path("project/node_modules"));
      const licences = readFileSync(user.path("project/node_modules/zz/dist/LICENCES.txt"), "utf8");
      for (const bundled of ["commander", "ai", "ink", "hono", "react-dom", "@photostructure/sqlite"]) {
        expect(installed).not.toContain(bundled.split("/")[0]);
        expect(licences).toContain(`===== ${bundled} `);
      }
    });

    test("a git URL installs into a project", async () => {
      const user = await createNewcomer(toolchain);
      await tryInProject(user, "--allow-git=root", user.gitUrl);
    });

    test.runIf(toolchain.npm === "12")("a git URL installs globally", async () => {
      const user = await createNewcomer(toolchain);
      await user.succeed(".", "npm", "install", "--global", "--allow-git=root", user.gitUrl);
      await tryOut(user, "zz");
    });

    test.runIf(toolchain.npm === "11")("a git URL installs globally once packed, as zz says if it is not", async () => {
      const user = await createNewcomer(toolchain);
      const direct = await user.run("npm", ["install", "--global", user.gitUrl]);
      expect(direct.code).not.toBe(0);
      expect(direct.stderr).toContain("npm pack git+URL");
      await user.succeed(".", "npm", "pack", user.gitUrl);
      await user.succeed(".", "npm", "install", "--global", `./zz-${manifest.version}.tgz`);
      await tryOut(user, "zz");
    });
  },
);
