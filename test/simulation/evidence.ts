import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Database } from "../../src/adapters/sql/database.ts";
import { indexDifferences } from "../../src/adapters/sql/index-differences.ts";
import { selectRepos } from "../../src/adapters/sql/repos.ts";
import { SqlSession } from "../../src/adapters/sql/storage.ts";
import { openSqlite } from "../../src/adapters/sqlite/sqlite.ts";
import { FEATURES } from "../../src/engine/features.ts";
import { hooksOf } from "../../src/engine/runtime/feature.ts";
import { RepoState } from "../../src/engine/store/repo-state.ts";
import { RELEASE } from "./cast.ts";
import type { Receipt } from "./ledger.ts";

const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_TERMINAL_PROMPT: "0",
};

export async function stockGit(cwd: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)("git", args, { cwd, env: GIT_ENV, maxBuffer: 2 ** 28 })).stdout.trim();
}

export const linesOf = (text: string) => text.split("\n").filter(Boolean);

async function commitsOf(dir: string, target: string, ...range: string[]) {
  const format = "--format=%x00%H%x01%ct%x01%(trailers:key=Zz-Changeset,valueonly)%x01";
  const log = await stockGit(dir, "log", "--reverse", "--no-renames", "--name-only", format, ...range);
  return log
    .split("\0")
    .slice(1)
    .map((record) => {
      const [id, seconds, changeset, paths] = record.split("\x01");
      return {
        id,
        target,
        builtAtMs: Number(seconds) * 1000,
        changeset: changeset.trim() || null,
        paths: linesOf(paths),
      };
    });
}

/** The paths, modes and changed lines of each Changeset that an approval was carried from or to. */
async function changedLinesOf(dir: string, history) {
  const reviewed = new Map(history.map(({ id, payload }) => [id, payload?.changeset]));
  const ids = history.flatMap(({ ask, carried }) => (carried ? [carried.from, reviewed.get(ask)] : []));
  const lines: Record<string, string[]> = {};
  for (const { changeset } of history.filter(
    ({ type, changeset }) => type === "CHANGESET" && ids.includes(changeset.id),
  )) {
    const diff = await stockGit(dir, "diff", "--unified=0", changeset.base, changeset.head);
    lines[changeset.id] = linesOf(diff).filter((line) => !/^(index|@@) /.test(line));
  }
  return lines;
}

/** Everything that the checker judges, as plain data, from a home with one repo in which nothing is running. */
export async function gatherEvidence(home: string, database: Database, receipts: Receipt[]) {
  const scratchFolder = mkdtempSync(join(tmpdir(), "zz-replay-"));
  const scratch = await openSqlite(join(scratchFolder, "replay.db"));
  try {
    const { folder, ...stored } = await database.read(async (sql) => {
      const documents = async (query: string) =>
        (await sql.all<{ doc: string }>(query)).map(({ doc }) => JSON.parse(doc));
      const [repo] = await selectRepos(sql, "");
      return {
        folder: repo.folder,
        history: await documents("SELECT entry AS doc FROM entries ORDER BY seq"),
        shownTasks: await documents("SELECT doc FROM tasks ORDER BY seq"),
        openIntents: await documents("SELECT doc FROM intents"),
        indexDifferences: await indexDifferences(
          new RepoState(new SqlSession(sql, database.dialect), repo, { hooks: hooksOf(FEATURES) }),
          scratch,
        ),
      };
    });
    const dir = join(home, "repos", folder);
    const refs = linesOf(await stockGit(dir, "for-each-ref", "--format=%(refname) %(objectname)"));
    return {
      ...stored,
      receipts,
      commits: [...(await commitsOf(dir, "main", "main")), ...(await commitsOf(dir, RELEASE, RELEASE, "^main"))],
      changedLines: await changedLinesOf(dir, stored.history),
      refs: Object.fromEntries(refs.map((line) => line.split(" "))),
      secretsInGit: [
        ...new Set((await stockGit(dir, "cat-file", "--batch-all-objects", "--batch")).match(/secret-\w+/g)),
      ].sort(),
      publishedSeq: Number(await stockGit(dir, "log", "-1", "--format=%(trailers:key=Zz-Seq,valueonly)", "zz-meta")),
      fsck: await stockGit(dir, "fsck", "--strict", "--full", "--no-dangling").catch((error) => String(error.message)),
    };
  } finally {
    await scratch.close();
    rmSync(scratchFolder, { recursive: true, force: true });
  }
}

export type Evidence = Awaited<ReturnType<typeof gatherEvidence>>;
