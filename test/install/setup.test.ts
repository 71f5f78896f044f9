import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { commands } from "../../src/cli/commands/index.ts";
import { createProgram } from "../../src/cli/program.ts";
import { createSandbox, type Sandbox, ZZ } from "../support/cli.ts";

/** A copy of the built zz, without SQLite's binaries. */
function bareInstall(box: Sandbox) {
  const filter = (path: string) => !/\/dist\/(compiled|chunks|web|types|sqlite)$/.test(path);
  cpSync(dirname(ZZ), box.path("zz/dist"), { recursive: true, filter });
  return (...words: string[]) => box.run(process.execPath, [box.path("zz/dist/zz.js"), ...words]);
}

test("a missing git is named", async () => {
  const box = createSandbox();
  for (const words of [["init"], ["repo", "list"], ["serve", "--port", "0"]]) {
    const { code, stderr } = await box.zz(words, { env: { PATH: box.root } });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/needs git, which is not on the PATH.*\n.*git 2\.39/)]);
  }
});

test("an old git is named by what stays up and by whatever it fails, and other commands don't ask", async () => {
  const box = createSandbox();
  const cwd = await box.checkout();
  await box.ok(["init"], { cwd });
  const real = String(execFileSync("sh", ["-c", "command -v git"])).trim();
  box.write({
    "old/git": `#!/bin/sh
case " $* " in
  *" version ") echo asked >>"${box.path("asked")}"; echo git version 2.38.5 ;;
  *" config "*) exec "${real}" "$@" ;;
  *) echo "error: unknown option" >&2; exit 129 ;;
esac`,
  });
  chmodSync(box.path("old/git"), 0o755);
  const options = { cwd, env: { PATH: box.path("old") } };
  await box.ok(["ask", "list"], options);
  expect(readdirSync(box.root)).not.toContain("asked");
  for (const words of [["serve", "--port", "0"], ["work", "--agent", "true"], ["sync"]]) {
    const { code, stderr } = await box.zz(words, options);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/needs git 2\.39 or newer, and found .*2\.38\.5/)]);
  }
});

test("an old Node is named, and the oldest that the package allows is accepted", async () => {
  const box = createSandbox();
  const oldest = manifest.engines.node.replace(">=", "");
  function claiming(version: string) {
    box.write({ "claim.cjs": `Object.defineProperty(process.versions, "node", { value: "${version}" });` });
    return box.run(process.execPath, ["--require", box.path("claim.cjs"), ZZ, "--version"]);
  }
  expect(await claiming(`${oldest}.0`)).toMatchObject({ code: 0 });
  for (const version of ["18.20.4", "20.11.1"]) {
    const { code, stderr } = await claiming(version);
    expect([code, stderr]).toEqual([1, expect.stringMatching(`needs Node ${oldest} or newer, and .* is ${version}`)]);
  }
});

test("a native module that is absent, or will not load, is named with the systems that zz runs on", async () => {
  const box = createSandbox();
  const absent = await bareInstall(box)("repo", "list");
  expect([absent.code, absent.stderr]).toEqual([1, expect.stringMatching(/does not load.*\n.*install zz again/)]);

  box.write({ "old.cjs": `process.dlopen = () => { throw new Error("version GLIBC_2.29 not found"); };` });
  const old = await box.run(process.execPath, ["-r", box.path("old.cjs"), ZZ, "repo", "list"]);
  expect([old.code, old.stderr]).toEqual([1, expect.stringMatching(/GLIBC_2.29 not found.*\n.*glibc 2.29 or later/)]);
});

test("zz runs where it can keep no compiled code", async () => {
  const box = createSandbox();
  const zz = bareInstall(box);
  // A file in the folder's way stops root too, as permissions would not.
  box.write({ "zz/dist/compiled": "" });
  expect(await zz("--version")).toEqual({ code: 0, stdout: `${manifest.version}\n`, stderr: "" });
});

test("a command line loads its own command alone, and each is listed under its own name", async () => {
  const loaded = async (line: string) => (await createProgram(line.split(" "))).commands.map((one) => one.name());
  const names = Object.values(commands)
    .flatMap(Object.keys)
    .flatMap((key) => key.split(" "));
  for (const line of ["--help ask", "-R ask", "asks list", "completion --words", "constructor"])
    expect(await loaded(line)).toEqual(names);
  expect(await loaded("--json -R repo ask list")).toEqual(["ask"]);
});
