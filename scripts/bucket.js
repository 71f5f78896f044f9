// Runs a command beside a throwaway MinIO on loopback. ZZ_TEST_STORAGE names an empty bucket, and the AWS variables lead there:
//   node scripts/postgres.js node scripts/bucket.js npm run test:bucket
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { fail, freePort, runWith } from "./beside.js";
import { fetchMinio } from "./toolchain.js";

const BUCKET = "zz-test";
const START_MS = 60_000;

const [command, ...args] = process.argv.slice(2);
if (!command) fail("Usage: node scripts/bucket.js COMMAND…");
const [program, port] = [fetchMinio(), await freePort()];
const folder = mkdtempSync(join(tmpdir(), "zz-minio-"));

// None of the developer's own AWS settings may lead a test to a real bucket.
for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) delete process.env[name];
Object.assign(process.env, {
  AWS_ENDPOINT_URL: `http://127.0.0.1:${port}`,
  AWS_REGION: "us-east-1",
  AWS_ACCESS_KEY_ID: "zz-test",
  AWS_SECRET_ACCESS_KEY: randomUUID(),
  AWS_CONFIG_FILE: devNull,
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
});

const minio = spawn(program, ["server", "--quiet", "--address", `127.0.0.1:${port}`, join(folder, "data")], {
  env: {
    HOME: folder,
    MINIO_ROOT_USER: process.env.AWS_ACCESS_KEY_ID,
    MINIO_ROOT_PASSWORD: process.env.AWS_SECRET_ACCESS_KEY,
    MINIO_UPDATE: "off",
    MINIO_BROWSER: "off",
    // Without this it refuses a folder that is on the system's own disk.
    MINIO_CI_CD: "on",
  },
});
let log = "";
for (const stream of [minio.stdout, minio.stderr]) stream.on("data", (text) => (log = (log + text).slice(-4_000)));
process.on("exit", () => {
  minio.kill("SIGKILL");
  rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
});

const client = new S3Client({ forcePathStyle: true, maxAttempts: 1 });
const late = AbortSignal.timeout(START_MS);
while (!(await client.send(new CreateBucketCommand({ Bucket: BUCKET })).catch(() => false))) {
  if (late.aborted || minio.exitCode !== null) fail(`MinIO did not start.\n${log}`);
  await sleep(100);
}
client.destroy();
runWith({ ZZ_TEST_STORAGE: `s3://${BUCKET}` }, command, args);
