import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename } from "node:path";
import { onTestFinished } from "vitest";
import type { Sandbox } from "./cli.ts";

export const TRACK_BIN = { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n" };

/** Binary content that is the same for the same name, with its LFS object and its pointer. */
export function largeFile(name: string, size = 3_000) {
  const bytes = Buffer.alloc(size, Buffer.from(`\0${name}\xff`, "latin1"));
  const oid = createHash("sha256").update(bytes).digest("hex");
  return {
    bytes,
    oid,
    object: { oid, size },
    path: `${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`,
    pointer: `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${size}\n`,
  };
}

/** Turns git-lfs on for the sandbox's user. It adds its hooks to a checkout when its filter first runs there. */
export const installLfs = (sandbox: Sandbox) => sandbox.git(["lfs", "install", "--skip-repo"]);

/** The names of all the files below a folder of objects, sorted. */
export function objectsIn(folder: string) {
  if (!existsSync(folder)) return [];
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.flatMap((entry) => (entry.isDirectory() ? [] : [basename(entry.name)])).sort();
}

export const oidsOf = (...files: { oid: string }[]) => files.map(({ oid }) => oid).sort();

/** A server that only counts its requests, for a `.lfsconfig` to name. */
export async function startBystander() {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(`${request.method} ${request.url}`);
    response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/lfs`;
  return { requests, url, lfsconfig: { ".lfsconfig": `[lfs]\n\turl = ${url}\n` } };
}

/** A PATH on which `git lfs` fails, as it does where git-lfs is not installed. */
export function pathWithoutLfs(sandbox: Sandbox) {
  sandbox.write({ "no-lfs/git-lfs": "#!/bin/sh\nexit 1\n" });
  chmodSync(sandbox.path("no-lfs/git-lfs"), 0o755);
  return `${sandbox.path("no-lfs")}:${process.env.PATH}`;
}
