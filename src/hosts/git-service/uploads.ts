import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Bucket } from "../../adapters/bucket/bucket.ts";
import { inTurns } from "../../adapters/bucket/in-turns.ts";
import type { RemoteTarget } from "../../engine/ports/git.ts";
import { malformed, quote } from "../../protocol/refusal.ts";

// A deployed git service can't read the operator's disk. So a mirror that is to be restored goes there by way of R2, under
// a path that stands for it.

const UPLOAD = /^\/uploads\/[\da-f-]{36}$/;
/** Its configuration and its hooks stay behind. */
const NEEDED = /^(?:HEAD|packed-refs|(?:refs|objects|lfs\/objects)\/.*)$/;

/** Keeps a mirror in the bucket while `work` runs, and gives it the path by which the service finds it. */
export async function whileUploaded<T>(bucket: Bucket, mirror: string, work: (path: string) => Promise<T>): Promise<T> {
  if (!existsSync(join(mirror, "HEAD")))
    throw malformed(
      "not_a_mirror",
      `${quote(mirror)} is not a bare git repo.`,
      "Make one with: git clone --mirror URL",
    );
  const entries = await readdir(mirror, { recursive: true, withFileTypes: true });
  const names = entries
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(mirror, join(parentPath, name)));
  const prefix = `uploads/${randomUUID()}`;
  try {
    await inTurns(
      names.filter((name) => NEEDED.test(name)),
      async (name) => {
        const { size } = await stat(join(mirror, name));
        await bucket.put(`${prefix}/${name}`, { stream: createReadStream(join(mirror, name)), bytes: size });
      },
    );
    return await work(`/${prefix}`);
  } finally {
    await inTurns((await bucket.list(`${prefix}/`)).keys(), bucket.delete);
  }
}

/** Runs `work` on a remote, or on a copy of the upload that it stands for. */
export async function withRemote<Target extends Pick<RemoteTarget, "remote">, T>(
  bucket: Bucket,
  target: Target,
  work: (target: Target) => Promise<T>,
): Promise<T> {
  if (!UPLOAD.test(target.remote.url)) return work(target);
  const prefix = `${target.remote.url.slice(1)}/`;
  const dir = await mkdtemp(join(tmpdir(), "zz-upload-"));
  try {
    await mkdir(join(dir, "refs"));
    await inTurns((await bucket.list(prefix)).keys(), async (key) => {
      const file = join(dir, key.slice(prefix.length));
      const pieces = file.startsWith(`${dir}/`) && (await bucket.get(key));
      if (!pieces) return;
      await mkdir(dirname(file), { recursive: true });
      await pipeline(pieces, createWriteStream(file));
    });
    return await work({ ...target, remote: { url: dir } });
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
