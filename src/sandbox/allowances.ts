import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import type { Repo } from "../protocol/nouns/repo.ts";
import { malformed, missing, quote } from "../protocol/refusal.ts";
import { isNeverPassedOn } from "./environment.ts";
import { parseHost } from "./hosts.ts";
import { isWithin, realPathOf } from "./mounts.ts";

const List = z.array(z.string()).default([]);

/** What a user lets into the sandbox: paths, the names of variables, and hosts. */
const Allowances = z.object({ readable: List, writable: List, variables: List, hosts: List });
export type Allowances = z.infer<typeof Allowances>;

const KINDS = Allowances.keyof().options;

export const NO_ALLOWANCES: Allowances = Allowances.parse({});

const Saved = z.object({
  /** The user has agreed to go without a sandbox, for as long as none works on this machine. */
  unconfined_if_none_works: z.boolean().default(false),
  repos: z.record(z.string(), Allowances).default({}),
});
type Saved = z.infer<typeof Saved>;

export type RepoIdentity = Pick<Repo, "slug" | "created_at">;

/**
 * Includes the creation time, to distinguish repos of the same name on different servers, or one that is deleted and
 * created again.
 */
export function repoKey({ slug, created_at }: RepoIdentity): string {
  return `${slug} ${created_at}`;
}

export function combined(...all: Allowances[]): Allowances {
  return Allowances.parse(Object.fromEntries(KINDS.map((kind) => [kind, [...new Set(all.flatMap((a) => a[kind]))]])));
}

export function without(from: Allowances, unwanted: Allowances): Allowances {
  const left = KINDS.map((kind) => [kind, from[kind].filter((item) => !unwanted[kind].includes(item))]);
  return Allowances.parse(Object.fromEntries(left));
}

export function isEmpty(allowances: Allowances): boolean {
  return KINDS.every((kind) => allowances[kind].length === 0);
}

function parseVariable(name: string): string {
  if (!/^[A-Za-z_]\w*\*?$/.test(name)) {
    // What follows an = may be a secret, so it is not repeated.
    const shown = quote(name.replace(/=.*/s, "=…"));
    throw malformed("bad_variable", `${shown} is not a variable's name.`, "Export it, and give --env its name alone.");
  }
  if (!isNeverPassedOn(name)) return name;
  throw malformed("bad_variable", `${name} is never given to an agent or a check.`, "Leave it out of --env.");
}

/** Reads allowances as a person gave them, into the form in which they are saved. */
export function parseAllowances({ readable, writable, variables, hosts }: Allowances): Allowances {
  const absolute = (path: string): string => path && resolve(path);
  return {
    readable: readable.map(absolute),
    writable: writable.map(absolute),
    variables: variables.map(parseVariable),
    hosts: hosts.map(parseHost),
  };
}

export function checkPaths({ readable, writable }: Allowances, home: string): void {
  for (const path of [...readable, ...writable]) {
    const real = path === "" ? undefined : realPathOf(path);
    if (real === undefined)
      throw missing(
        "no_such_path",
        `${quote(path)} can't be let into the sandbox: it does not exist.`,
        "Check the path.",
      );
    if (isWithin(realPathOf(home) ?? home, real)) {
      throw malformed(
        "path_in_home",
        `${quote(path)} can't be let into the sandbox: it is in zz's home, with the tokens and the database.`,
        "Move what the agent needs to another folder.",
      );
    }
  }
}

function fileIn(home: string): string {
  return join(home, "sandbox.json");
}

export function readSaved(home: string): Saved {
  try {
    return Saved.parse(JSON.parse(readFileSync(fileIn(home), "utf8")));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return Saved.parse({});
    throw malformed(
      "bad_allowances",
      `Can't read ${fileIn(home)}: ${code ?? "it is not the JSON that zz wrote"}.`,
      "Delete it, then run `zz sandbox save` again.",
    );
  }
}

export function changeSaved(home: string, change: (saved: Saved) => void): void {
  const saved = readSaved(home);
  change(saved);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const draft = `${fileIn(home)}.${process.pid}`;
  writeFileSync(draft, `${JSON.stringify(saved, null, 2)}\n`, { mode: 0o600, flush: true });
  renameSync(draft, fileIn(home));
}
