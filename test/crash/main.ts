import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { wholeNumber } from "../simulation/options.ts";
import { crash } from "./crash.ts";

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { seed: text, kills: text, database: text, bucket: { type: "boolean" } } });
const seed = wholeNumber("seed", values.seed) ?? randomInt(1e9);
const kills = wholeNumber("kills", values.kills) ?? 50;

// The servers have process groups of their own, so Ctrl-C does not reach them.
const interrupted = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interrupted.abort());

console.log(`Seed ${seed}. To repeat its choices: npm run crash -- --seed ${seed} --kills ${kills}`);
const { ZZ_TEST_DATABASE_URL, ZZ_TEST_STORAGE } = process.env;
if (values.bucket && !(ZZ_TEST_DATABASE_URL && ZZ_TEST_STORAGE))
  throw new Error("Run it as: node scripts/postgres.js node scripts/bucket.js npm run crash -- --bucket");
const where = values.bucket
  ? { database: ZZ_TEST_DATABASE_URL, bucket: ZZ_TEST_STORAGE }
  : { database: values.database };
const onKill = (count: number) => count % 25 === 0 && console.error(`${count} kills so far`);
const run = await crash({ seed, kills, ...where, onKill, signal: interrupted.signal });
if (run.mishaps) {
  const { freezes, databaseCuts, bucketCuts, sweeps } = run.mishaps;
  console.log(
    `${freezes} freezes, ${databaseCuts} cut links to the database and ${bucketCuts} to the bucket, ${sweeps} sweeps`,
  );
}
console.log(`${run.kills} kills, ${run.groupKills} of them of the whole process group
${run.acknowledged} writes acknowledged, ${run.repeats} requests repeated, longest wait ${run.longestWaitMs} ms
${run.evidence.history.length} entries, ${run.evidence.commits.length} commits on the branch
${run.problems.join("\n") || "Nothing was lost, nothing landed twice, and git fsck is clean."}`);
if (run.problems.length > 0) process.exitCode = 1;
