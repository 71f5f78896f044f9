import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { privatePathsIn } from "../../src/sandbox/root-files.ts";
import { createSandbox } from "../support/cli.ts";

test("what others may not read is found at any depth, and links are not followed", () => {
  const { path } = createSandbox();
  for (const folder of ["etc/open", "etc/closed"]) mkdirSync(path(folder), { recursive: true });
  for (const file of ["etc/hosts", "etc/open/key", "etc/closed/a"]) writeFileSync(path(file), "");
  const modes = { "etc/hosts": 0o644, "etc/open": 0o755, "etc/open/key": 0o640, "etc/closed": 0o700 };
  for (const [name, mode] of Object.entries(modes)) chmodSync(path(name), mode);
  symlinkSync(path("etc/open"), path("etc/link"));
  expect(privatePathsIn(path("etc")).sort()).toEqual([path("etc/closed"), path("etc/open/key")]);
});
