// A mirror's credentials are encrypted with a key in the home, which all servers share. No database or backup has it.

import { randomBytes, randomUUID } from "node:crypto";
import { link, readFile, rm } from "node:fs/promises";
import { dirname } from "node:path";
import type { Secrets } from "../../engine/ports.ts";
import type { MirrorRecord } from "../../engine/schema/working-tables.ts";
import { syncFolder, unlessMissing, writeSynced } from "../../git/files.ts";
import { secretsUnder } from "../secrets.ts";
import type { Database } from "../sql/database.ts";
import type { Home } from "./home.ts";

const KEY_BYTES = 32;

export function newSecretKey(): string {
  return `${randomBytes(KEY_BYTES).toString("hex")}\n`;
}

export async function readKey(home: Home): Promise<string | null> {
  return home.sharedKey ?? unlessMissing(readFile(home.secretKey, "utf8"));
}

async function readOrMakeKey(home: Home): Promise<string> {
  const known = await readKey(home);
  if (known !== null) return known;
  const draft = `${home.secretKey}.${randomUUID()}`;
  await writeSynced(draft, newSecretKey(), 0o600);
  try {
    // `link` never replaces a file, so if several servers make a key at once, they all use the first one.
    await link(draft, home.secretKey);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    await rm(draft);
  }
  await syncFolder(dirname(home.secretKey));
  return readFile(home.secretKey, "utf8");
}

export function secretsOf(home: Home): Secrets {
  return secretsUnder({ read: () => readKey(home), readOrMake: () => readOrMakeKey(home) });
}

/**
 * Encrypts credentials that an older zz stored in plain text, and erases the old copies. It is retried if interrupted.
 */
export async function sealStoredCredentials(home: Home, database: Database): Promise<void> {
  const due = "FROM upgrades_due WHERE name = 'seal_credentials'";
  if (!(await database.read((sql) => sql.get(`SELECT name ${due}`)))) return;
  const { sealRemote } = secretsOf(home);
  type Row = { repo_id: string; doc: string };
  for (const { repo_id, doc } of await database.read((sql) => sql.all<Row>("SELECT repo_id, doc FROM mirrors"))) {
    const { remote, lfs, ...rest }: MirrorRecord = JSON.parse(doc);
    const next = { ...rest, remote: await sealRemote(remote), lfs: lfs && (await sealRemote(lfs)) };
    // Update only an unchanged row, since another server may have encrypted it already and gone on to sync.
    const update = "UPDATE mirrors SET doc = ? WHERE repo_id = ? AND doc = ?";
    await database.write((sql) => sql.run(update, JSON.stringify(next), repo_id, doc));
  }
  if (await database.scrub(["mirrors"])) await database.write((sql) => sql.run(`DELETE ${due}`));
}
