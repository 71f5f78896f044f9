import {
  DeleteObjectCommand,
  GetObjectCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { type Refusal, unavailable } from "../../protocol/refusal.ts";
import type { Bucket, BucketAddress } from "./bucket.ts";

const CONNECT_MS = 3_000;
/** A transfer may take any time, as long as it doesn't stand still for this long. */
const SILENCE_MS = 10_000;
const ATTEMPTS = 2;

const LEAST_PART_BYTES = 16 * 1024 * 1024;
/** S3 takes at most 10,000 parts. */
const MOST_PARTS = 9_000;

const KEYS_HINT = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";
const HINTS: Record<string, string> = {
  NoSuchBucket: "Make the bucket, or check its name and AWS_ENDPOINT_URL.",
  PermanentRedirect: "Set AWS_REGION to the bucket's region.",
  AuthorizationHeaderMalformed: "Set AWS_REGION to the bucket's region.",
  CredentialsProviderError: KEYS_HINT,
  InvalidAccessKeyId: KEYS_HINT,
  SignatureDoesNotMatch: KEYS_HINT,
  AccessDenied: "Allow s3:GetObject, PutObject, DeleteObject, AbortMultipartUpload and ListBucket there.",
};

function failure(url: string, thrown: unknown): Refusal {
  const { name, message, code } = thrown as NodeJS.ErrnoException;
  const cause = name === "TimeoutError" && !code ? "it did not answer in time" : message || code || name;
  return unavailable(
    "bucket_unavailable",
    `The bucket ${url} failed: ${cause.replace(/\.$/, "")}.`,
    HINTS[name] ?? "Nothing was lost. Try again, and if it lasts, check the store and AWS_ENDPOINT_URL.",
  );
}

/** Credentials come from wherever AWS's own tools would find them. */
export function openS3({ url, bucket: Bucket, prefix }: BucketAddress): Bucket {
  const { env } = process;
  // The SDK would print its plans for Node 20 into the server's log, which is JSON.
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const client = new S3Client({
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || (env.AWS_PROFILE ? undefined : "us-east-1"),
    // Other stores seldom have a host name for each bucket.
    forcePathStyle: Boolean(env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL),
    maxAttempts: ATTEMPTS,
    // Not every store knows S3's newer checksums. The signature covers what is sent, and zz checks what it reads.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    requestHandler: { connectionTimeout: CONNECT_MS, socketTimeout: SILENCE_MS },
  });
  const fail = (error: unknown): never => {
    throw failure(url, error);
  };

  async function* read(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    try {
      yield* body;
    } catch (error) {
      fail(error);
    }
  }

  return {
    url,
    async put(key, content) {
      const Key = prefix + key;
      if (Buffer.isBuffer(content))
        return void (await client.send(new PutObjectCommand({ Bucket, Key, Body: content })).catch(fail));
      const partSize = Math.max(LEAST_PART_BYTES, Math.ceil(content.bytes / MOST_PARTS));
      await new Upload({ client, partSize, params: { Bucket, Key, Body: content.stream } }).done().catch(fail);
    },
    get: (key) =>
      client.send(new GetObjectCommand({ Bucket, Key: prefix + key })).then(
        ({ Body }) => read(Body as AsyncIterable<Buffer>),
        (error: Error) => (error.name === "NoSuchKey" ? undefined : fail(error)),
      ),
    async list(start) {
      const sizes = new Map<string, number>();
      try {
        for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix: prefix + start }))
          for (const { Key = "", Size = 0 } of Contents) sizes.set(Key.slice(prefix.length), Size);
      } catch (error) {
        fail(error);
      }
      return sizes;
    },
    delete: async (key) => void (await client.send(new DeleteObjectCommand({ Bucket, Key: prefix + key })).catch(fail)),
    close: () => client.destroy(),
  };
}
