import { test, vi } from "vitest";
import { findSystemSandbox } from "../../src/sandbox/choose.ts";

const found = findSystemSandbox(process.env);

/** The sandbox of this machine, if one works. */
export const system = "name" in found ? found : undefined;

/** The environment of zz's default, which is the sandbox. Where none works, it goes without, as a user would choose to. */
export const BY_DEFAULT = { ZZ_SANDBOX: system ? undefined : "off" };

/**
 * Puts the folders that this test makes from now on on disk. A test that confines anything must call it first: bubblewrap
 * gives a command a /dev of its own, which hides the folder in memory that tests otherwise use.
 */
export function useDisk() {
  if (process.env.ZZ_TEST_DISK) vi.stubEnv("TMPDIR", process.env.ZZ_TEST_DISK);
}

/** A test of what the sandbox does, which is skipped where none works. */
export function confined(name, body) {
  test(name, ({ skip }) => {
    if (!system) skip(`No sandbox: ${found.problem}`);
    useDisk();
    return body();
  });
}
