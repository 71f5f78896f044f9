import type { UndoneWork, WorkKind } from "../../engine/ports/directory.ts";
import type { Value } from "../../engine/schema/table.ts";
import type { Sql } from "./database.ts";

/** A query for rows whose presence shows that there is work to do. */
interface Source {
  table: string;
  where?: string;
  /** Set if the rows have a `due_ms`. */
  isTimed?: true;
}

const SOURCES: Record<WorkKind, Source[]> = {
  timers: [{ table: "timers", isTimed: true }],
  intents: [{ table: "intents" }],
  settings: [{ table: "repos", where: "published_seq < settings_seq" }],
  runbooks: [{ table: "runbooks" }],
  cascades: [{ table: "cascades", where: "unsettled = 1" }, { table: "cascade_offers" }],
  landings: [
    { table: "tallies", where: "key = 'ready:submit_changeset' AND total > 0" },
    { table: "lanes_due" },
    { table: "stacks_due" },
  ],
  bin: [{ table: "bin" }],
  checks: [{ table: "queues", where: "unleased = 1" }],
  checkpoint: [{ table: "repos", where: "published_seq < seq" }],
  mirror: [{ table: "mirrors", isTimed: true }],
  webhooks: [
    { table: "webhooks", isTimed: true },
    { table: "webhooks", where: "read_to < (SELECT seq FROM repos WHERE repos.id = webhooks.repo_id)" },
  ],
};

/** Cloudflare's SQLite joins no more selects than this in one union. */
const MOST_IN_A_UNION = 5;

function unionOf(selects: readonly string[]): string {
  if (selects.length <= MOST_IN_A_UNION) return selects.join(" UNION ALL ");
  const first = `SELECT * FROM (${unionOf(selects.slice(0, MOST_IN_A_UNION))}) AS part`;
  return unionOf([first, ...selects.slice(MOST_IN_A_UNION)]);
}

/** Queries all the kinds in one statement, since every local command runs this. */
export async function selectUndoneWork(
  sql: Sql,
  kinds: readonly WorkKind[],
  byMs: number,
  repoId?: string,
): Promise<UndoneWork[]> {
  const values: Value[] = [];
  const selects = kinds.flatMap((kind) =>
    SOURCES[kind].map(({ table, where, isTimed }) => {
      const id = table === "repos" ? "id" : "repo_id";
      const tests = [where, repoId && `${id} = ?`, isTimed && "due_ms <= ?"].filter(Boolean).join(" AND ");
      if (repoId) values.push(repoId);
      if (isTimed) values.push(Math.floor(byMs));
      return `SELECT ${id} AS repo_id, '${kind}' AS kind, ${isTimed ? "due_ms" : 0} AS due_ms FROM ${table} ${tests && `WHERE ${tests}`}`;
    }),
  );
  if (selects.length === 0) return [];
  const rows = await sql.all<{ repo_id: string; kind: WorkKind; due_ms: number }>(
    `SELECT repo_id, kind, MIN(due_ms) AS due_ms FROM (${unionOf(selects)}) AS work GROUP BY repo_id, kind ORDER BY repo_id, kind`,
    ...values,
  );
  return rows.map(({ repo_id, kind, due_ms }) => ({ repoId: repo_id, kind, dueMs: due_ms }));
}
