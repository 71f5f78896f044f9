import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from "@aws-sdk/client-s3";
import { query } from "./database.ts";

/** A prefix of the tests' bucket, reached with none of zz's own code. */
export function bucketAt(storage: string) {
  const { host: Bucket, pathname } = new URL(storage);
  const Prefix = `${pathname.slice(1)}/`;
  const client = new S3Client({ forcePathStyle: true, requestHandler: { httpAgent: { keepAlive: false } } });
  const at = (key) => ({ Bucket, Key: Prefix + key });
  return {
    async keys() {
      const keys = [];
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix }))
        keys.push(...Contents.map(({ Key }) => Key.slice(Prefix.length)));
      return keys;
    },
    read: async (key) =>
      Buffer.from(await (await client.send(new GetObjectCommand(at(key)))).Body.transformToByteArray()),
    write: (key, Body) => client.send(new PutObjectCommand({ ...at(key), Body })),
    remove: (key) => client.send(new DeleteObjectCommand(at(key))),
  };
}

/** Every object of a pack, unpacked. Git stops reading at the end of the pack, where its index begins. */
function objectsOf(file: Buffer) {
  const dir = mkdtempSync(join(tmpdir(), "zz-unpacked-"));
  const git = (args, input?) => execFileSync("git", args, { cwd: dir, input, maxBuffer: 2 ** 30 });
  try {
    git(["init", "--quiet", "--bare"]);
    git(["unpack-objects", "-q"], file);
    return git(["cat-file", "--batch-all-objects", "--batch"]);
  } finally {
    rmSync(dir, { recursive: true });
  }
}

/** Each key with what its object holds, whether or not the database knows of it. */
export async function contentsOf(storage: string) {
  const bucket = bucketAt(storage);
  const contents = new Map<string, Buffer>();
  for (const key of await bucket.keys()) {
    const file = await bucket.read(key);
    contents.set(key, key.endsWith(".pack") ? objectsOf(file) : file);
  }
  return contents;
}

/**
 * Lets tests that look at a home's repos with stock git do so when those are in a bucket. The home's `repos` leads to the
 * cache of its newest server, which is brought up to date before each git.
 */
export function lookThroughCache(sandbox, database: string) {
  const forges = [];
  const { git } = sandbox;
  function link() {
    rmSync(join(sandbox.home, "repos"), { recursive: true, force: true });
    mkdirSync(sandbox.home, { recursive: true });
    symlinkSync(forges.at(-1).repositories.home.repos, join(sandbox.home, "repos"));
  }
  sandbox.git = async (...args) => {
    const folders = await query(database, "SELECT folder FROM git_folders WHERE removed_ms IS NULL");
    for (const { folder } of folders)
      await forges
        .at(-1)
        .repositories.onDisk(folder, async () => {})
        .catch(() => {});
    return git(...args);
  };
  return (started) => {
    forges.push(started.forge);
    link();
    return started;
  };
}
