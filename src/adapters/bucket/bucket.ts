import type { Readable } from "node:stream";
import { malformed, quote, type Refusal } from "../../protocol/refusal.ts";

export interface BucketAddress {
  /** In one spelling, so that two can be compared. */
  url: string;
  bucket: string;
  /** Empty, or ends in a slash. */
  prefix: string;
}

/**
 * An object store, below one prefix. What has been written can be read at once. zz never writes other content to a key
 * that it needs, so nothing rests on conditional writes. Every failure is a refusal with the status 503.
 */
export interface Bucket {
  url: string;
  /** The object is durable, and whole, when this returns. */
  put(key: string, content: Buffer | { stream: Readable; bytes: number }): Promise<void>;
  /** Undefined if there is no such object. */
  get(key: string): Promise<AsyncIterable<Buffer> | undefined>;
  /** The size of each object whose key starts so. */
  list(prefix: string): Promise<Map<string, number>>;
  /** Does nothing if the object is gone already. */
  delete(key: string): Promise<void>;
  close(): void;
}

export function parseBucketAddress(given: string): BucketAddress {
  const [, bucket, path = ""] =
    /^s3:\/\/([a-z0-9][a-z0-9.-]+[a-z0-9])((?:\/[\w!.*'()=@+-]+)*)\/?$/.exec(given.trim()) ?? [];
  if (bucket && !/\/\.\.?(\/|$)/.test(path))
    return { url: `s3://${bucket}${path}`, bucket, prefix: path && `${path.slice(1)}/` };
  throw malformed(
    "bad_storage_url",
    // Some tools put the keys in the address, and those must not reach a log.
    `${/[:?@]/.test(given.replace(/^\w+:/, "")) ? "The storage's address" : quote(given)} is not s3://BUCKET or s3://BUCKET/PREFIX.`,
    "Give the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a store other than Amazon's in AWS_ENDPOINT_URL.",
  );
}

export function needsDatabase(): Refusal {
  return malformed(
    "storage_needs_database",
    "A bucket needs PostgreSQL beside it.",
    "Name one with --database, or in ZZ_DATABASE.",
  );
}
