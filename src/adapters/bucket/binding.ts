import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { conflict } from "../../protocol/refusal.ts";
import { newSecretKey } from "../home/credentials.ts";
import { isListenedTo } from "../postgres/in-use.ts";
import type { Database, Sql } from "../sql/database.ts";
import type { Bucket } from "./bucket.ts";

// A database names the bucket that its repos are in, and an object there. That object is the key which all servers share,
// and finding it shows that a server has reached the right store.

export interface Binding {
  url: string;
  key_name: string;
}

export function bindingIn(sql: Sql): Promise<Binding | undefined> {
  return sql.get("SELECT url, key_name FROM bucket");
}

export function bind(sql: Sql, { url, key_name }: Binding): Promise<number> {
  return sql.run("INSERT INTO bucket (url, key_name) VALUES (?, ?)", url, key_name);
}

export async function storeKey(bucket: Bucket, key = newSecretKey()): Promise<Binding> {
  const key_name = `keys/${randomUUID()}`;
  await bucket.put(key_name, Buffer.from(key));
  return { url: bucket.url, key_name };
}

export async function readKey(bucket: Bucket, { key_name }: Binding): Promise<string> {
  const pieces = await bucket.get(key_name);
  if (pieces) return text(pieces);
  throw conflict(
    "wrong_bucket",
    `${bucket.url} lacks ${key_name}, so it is not the bucket that this database's repos are in.`,
    "Check AWS_ENDPOINT_URL, which must lead every server to the same store.",
  );
}

/** Gives a bucket to a database that has no repos yet. If servers do so together, all get the first one's binding. */
export async function bindNew(database: Database, bucket: Bucket): Promise<Binding> {
  const own = await storeKey(bucket);
  const binding = await database.write(async (sql) => {
    const first = await bindingIn(sql);
    if (first || (await sql.get("SELECT 1 FROM repos LIMIT 1")) || (await isListenedTo(sql))) return first;
    await bind(sql, own);
    return own;
  });
  if (binding?.key_name !== own.key_name) await bucket.delete(own.key_name);
  if (binding) return binding;
  throw conflict(
    "repos_on_disk",
    "This database's repos are on a disk.",
    `Stop every server, and in their home run: zz storage move ${bucket.url}`,
  );
}
