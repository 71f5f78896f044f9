import { FEATURES } from "../../engine/features.ts";
import { hooksOf } from "../../engine/runtime/feature.ts";
import { rebuildIndexes } from "../../engine/store/replay.ts";
import { RepoState } from "../../engine/store/repo-state.ts";
import { conflict } from "../../protocol/refusal.ts";
import type { Database, Dialect, Sql } from "./database.ts";
import { selectRepos } from "./repos.ts";
import { SqlSession } from "./storage.ts";

/** Migration N is at index N - 1. A released one never changes. */
export const MIGRATIONS: ((dialect: Dialect) => string[])[] = [
  ({ name: dialect, text }) => {
    /** A table of one repo's JSON documents, with the columns that queries need beside them. */
    const documents = (name: string, columns = ""): string =>
      `CREATE TABLE ${name} (repo_id ${text} NOT NULL, key ${text} NOT NULL, ${columns}${columns && ","} doc TEXT NOT NULL, PRIMARY KEY (repo_id, key))`;
    return [
      `CREATE TABLE agents (username ${text} PRIMARY KEY, account ${text} NOT NULL, admin INTEGER NOT NULL, created_at TEXT NOT NULL)`,
      "CREATE INDEX agents_by_account ON agents (account, username)",
      `CREATE TABLE tokens (id ${text} PRIMARY KEY, hash ${text} NOT NULL UNIQUE, agent ${text} NOT NULL, account ${text} NOT NULL,
        name TEXT NOT NULL, created_at TEXT NOT NULL, expires_at TEXT, revoked_at TEXT)`,
      "CREATE INDEX tokens_by_account ON tokens (account, id)",
      `CREATE TABLE replies (key ${text} PRIMARY KEY, request TEXT NOT NULL, result TEXT NOT NULL, at_ms BIGINT NOT NULL)`,
      "CREATE INDEX replies_by_age ON replies (at_ms)",

      `CREATE TABLE repos (id ${text} PRIMARY KEY, slug_key ${text} NOT NULL UNIQUE, slug TEXT NOT NULL, folder ${text} NOT NULL UNIQUE,
        default_branch TEXT NOT NULL, created_at TEXT NOT NULL, seq BIGINT NOT NULL, published_seq BIGINT NOT NULL,
        public INTEGER NOT NULL, settings_seq BIGINT NOT NULL, settings TEXT NOT NULL)`,
      `CREATE TABLE entries (repo_id ${text} NOT NULL, seq BIGINT NOT NULL, lane ${text} NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (repo_id, seq))`,
      "CREATE INDEX entries_by_lane ON entries (repo_id, lane, seq)",

      documents("grants", `account ${text} NOT NULL, level INTEGER NOT NULL`),
      "CREATE INDEX grants_by_account ON grants (account, repo_id, level)",
      "CREATE INDEX grants_by_level ON grants (repo_id, level, key)",
      documents("lanes", `seq BIGINT NOT NULL, origin ${text}, paused INTEGER NOT NULL`),
      "CREATE INDEX lanes_in_order ON lanes (repo_id, seq)",
      "CREATE INDEX lanes_by_origin ON lanes (repo_id, origin, seq)",
      documents(
        "asks",
        `seq BIGINT NOT NULL, lane ${text} NOT NULL, kind ${text} NOT NULL, state ${text} NOT NULL, priority BIGINT NOT NULL,
         holder ${text}, listed INTEGER NOT NULL, answered INTEGER NOT NULL, cleared INTEGER NOT NULL,
         gathers INTEGER NOT NULL`,
      ),
      "CREATE INDEX asks_in_order ON asks (repo_id, seq) WHERE listed = 1",
      "CREATE INDEX asks_by_kind ON asks (repo_id, kind, seq)",
      "CREATE INDEX asks_by_lane ON asks (repo_id, lane, seq) WHERE listed = 1",
      "CREATE INDEX asks_by_state ON asks (repo_id, state, seq) WHERE listed = 1",
      "CREATE INDEX asks_unanswered ON asks (repo_id, seq) WHERE answered = 0",
      "CREATE INDEX asks_ready ON asks (repo_id, kind, priority DESC, seq) WHERE state = 'ready'",
      "CREATE INDEX asks_ready_by_lane ON asks (repo_id, lane, kind, priority DESC, seq) WHERE state = 'ready'",
      "CREATE INDEX asks_by_holder ON asks (repo_id, holder) WHERE holder IS NOT NULL",
      ...["tasks", "changesets"].flatMap((name) => [
        documents(name, `seq BIGINT NOT NULL, lane ${text} NOT NULL, state ${text} NOT NULL`),
        `CREATE INDEX ${name}_in_order ON ${name} (repo_id, seq)`,
        `CREATE INDEX ${name}_by_state ON ${name} (repo_id, state, seq)`,
        `CREATE INDEX ${name}_by_lane ON ${name} (repo_id, lane, state) WHERE lane <> '_repo'`,
      ]),
      documents("decisions", `seq BIGINT NOT NULL, author ${text} NOT NULL, whole INTEGER NOT NULL`),
      "CREATE INDEX decisions_in_order ON decisions (repo_id, seq)",
      documents("activity"),
      documents("trust", "good BIGINT NOT NULL, bad BIGINT NOT NULL"),
      "CREATE INDEX trust_by_agent ON trust (key)",
      documents("trust_events", `agent ${text} NOT NULL, seq BIGINT NOT NULL`),
      documents("reports", `seq BIGINT NOT NULL, state ${text} NOT NULL, account ${text} NOT NULL`),
      "CREATE INDEX reports_by_state ON reports (repo_id, state, seq)",
      documents("votes", `seq BIGINT NOT NULL, state ${text} NOT NULL`),
      "CREATE INDEX votes_by_state ON votes (repo_id, state, seq)",
      documents("firings", `seq BIGINT NOT NULL, tripwire ${text} NOT NULL, subject ${text} NOT NULL`),
      "CREATE INDEX firings_by_subject ON firings (repo_id, subject)",
      documents("runbooks"),
      documents("cascades", "seq BIGINT NOT NULL, unsettled INTEGER NOT NULL"),
      documents("cascade_offers"),
      documents("lanes_due"),
      documents("windows"),
      documents(
        "insights",
        `seq BIGINT NOT NULL, lane ${text} NOT NULL, kind ${text} NOT NULL, retired INTEGER NOT NULL, digest ${text} NOT NULL`,
      ),
      "CREATE INDEX insights_in_order ON insights (repo_id, retired, seq)",
      "CREATE INDEX insights_by_digest ON insights (repo_id, digest, retired)",
      ...Object.entries({
        seats: `, agent ${text} NOT NULL, active INTEGER NOT NULL`,
        board_items: "",
        blockers: "",
        questions: "",
        venues: `, state ${text} NOT NULL`,
        board_changes: `, seat ${text} NOT NULL`,
        findings: `, task ${text} NOT NULL`,
      }).flatMap(([name, columns]) => [
        documents(name, `seq BIGINT NOT NULL, lane ${text} NOT NULL${columns}`),
        `CREATE INDEX ${name}_by_lane ON ${name} (repo_id, lane, seq)`,
      ]),
      "CREATE INDEX seats_in_order ON seats (repo_id, seq)",
      "CREATE INDEX seats_active ON seats (repo_id, lane, seq) WHERE active = 1",
      "CREATE INDEX seats_by_agent ON seats (repo_id, agent, seq) WHERE active = 1",
      "CREATE INDEX findings_by_task ON findings (repo_id, task, seq)",
      documents("presences"),
      documents("notices", "at_ms BIGINT NOT NULL"),
      `CREATE TABLE links (repo_id ${text} NOT NULL, kind ${text} NOT NULL, source ${text} NOT NULL, target ${text} NOT NULL,
        PRIMARY KEY (repo_id, kind, source, target))`,
      `CREATE TABLE tallies (repo_id ${text} NOT NULL, key ${text} NOT NULL, total BIGINT NOT NULL, PRIMARY KEY (repo_id, key))`,

      documents("timers", "due_ms BIGINT NOT NULL"),
      "CREATE INDEX timers_by_repo ON timers (repo_id, due_ms)",
      "CREATE INDEX timers_in_order ON timers (due_ms)",
      documents("intents"),
      documents("shards", `folder ${text} NOT NULL, task ${text} NOT NULL`),
      "CREATE UNIQUE INDEX shards_by_slug ON shards (key)",
      "CREATE INDEX shards_by_task ON shards (repo_id, task)",
      documents("bin"),
      documents("queues", "unleased INTEGER NOT NULL"),
      documents("watches"),
      "CREATE INDEX watches_by_agent ON watches (key)",
      documents("mirrors", "due_ms BIGINT NOT NULL"),
      documents("ladder_cursors"),
      documents("rung_writes", "seq BIGINT NOT NULL"),
      ...["graph_nodes", "graph_clues", "graph_stale"].map((name) => documents(name)),
      documents("runs"),
      documents(
        "run_output",
        `subject ${text} NOT NULL, position BIGINT NOT NULL, claim ${text} NOT NULL, end_bytes BIGINT NOT NULL`,
      ),
      "CREATE INDEX run_output_in_order ON run_output (repo_id, subject, position)",
      "CREATE INDEX run_output_by_claim ON run_output (repo_id, claim, end_bytes)",

      `CREATE TABLE search_documents (repo_id ${text} NOT NULL, id BIGINT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (repo_id, id))`,
      `CREATE TABLE search_sources (repo_id ${text} NOT NULL, id BIGINT NOT NULL, grp INTEGER NOT NULL, words TEXT NOT NULL,
        impacts TEXT NOT NULL, PRIMARY KEY (repo_id, id))`,
      `CREATE TABLE search_postings (repo_id ${text} NOT NULL, term ${text} NOT NULL, grp INTEGER NOT NULL, impact INTEGER NOT NULL,
        document BIGINT NOT NULL, PRIMARY KEY (repo_id, term, grp, impact, document))${dialect === "sqlite" ? " WITHOUT ROWID" : ""}`,
      `CREATE TABLE search_sizes (repo_id ${text} PRIMARY KEY, total BIGINT NOT NULL)`,
    ];
  },
  ({ text }) => [
    `CREATE TABLE sign_ins (hash ${text} PRIMARY KEY, kind ${text} NOT NULL, name ${text} NOT NULL, payer ${text} NOT NULL,
      expires_ms BIGINT NOT NULL, doc TEXT NOT NULL)`,
    "CREATE INDEX sign_ins_by_name ON sign_ins (kind, name)",
    "CREATE INDEX sign_ins_by_payer ON sign_ins (kind, payer)",
    "CREATE INDEX sign_ins_by_age ON sign_ins (expires_ms)",
    `CREATE TABLE served_at (url ${text} PRIMARY KEY)`,
  ],
  ({ text }) => [
    `CREATE TABLE reverts (repo_id ${text} NOT NULL, key ${text} NOT NULL, seq BIGINT NOT NULL, incident ${text},
      doc TEXT NOT NULL, PRIMARY KEY (repo_id, key))`,
    "CREATE INDEX reverts_by_incident ON reverts (repo_id, incident, seq) WHERE incident IS NOT NULL",
  ],
  ({ text }) => [
    `CREATE TABLE allowed_secrets (repo_id ${text} NOT NULL, key ${text} NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (repo_id, key))`,
    // Upgrade steps that SQL can't do, still to be run. Every used home gets one, because even a removed mirror may
    // have left its password in the file.
    `CREATE TABLE upgrades_due (name ${text} PRIMARY KEY)`,
    "INSERT INTO upgrades_due (name) SELECT 'seal_credentials' WHERE EXISTS (SELECT 1 FROM agents)",
  ],
  ({ text }) => [
    "ALTER TABLE agents ADD COLUMN disabled_at TEXT",
    "ALTER TABLE agents ADD COLUMN disabled_by TEXT",
    "ALTER TABLE agents ADD COLUMN subject TEXT",
    "ALTER TABLE tokens ADD COLUMN limits TEXT",
    `CREATE TABLE allow_list (entry ${text} PRIMARY KEY)`,
    // Older versions kept an agent's grant after its person's was removed. This timer makes each repo that may have
    // such a grant check before its next write.
    `INSERT INTO timers (repo_id, key, due_ms, doc)
      SELECT DISTINCT repo_id, 'old_grants all', 0, '{"kind":"old_grants","subject":"all","due_ms":0}'
      FROM grants WHERE key <> account`,
  ],
  ({ text }) => [
    "ALTER TABLE lanes ADD COLUMN frozen INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX lanes_frozen ON lanes (repo_id, key) WHERE frozen = 1",
    "CREATE INDEX lanes_paused ON lanes (repo_id, seq) WHERE paused = 1",
    "CREATE INDEX lanes_in_any_case ON lanes (repo_id, LOWER(key))",
    `CREATE TABLE lane_backlogs (repo_id ${text} NOT NULL, key ${text} NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (repo_id, key))`,
    "ALTER TABLE asks ADD COLUMN active INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE asks ADD COLUMN follows_up INTEGER NOT NULL DEFAULT 0",
    `ALTER TABLE asks ADD COLUMN poster ${text}`,
    "ALTER TABLE asks ADD COLUMN ready_seq BIGINT",
    "DROP INDEX asks_by_state",
    "CREATE INDEX asks_by_state ON asks (repo_id, state, seq, lane, kind, active) WHERE listed = 1",
    "CREATE INDEX asks_by_lane_and_state ON asks (repo_id, lane, state, seq, kind, active) WHERE listed = 1 AND lane <> '_repo'",
    "DROP INDEX asks_by_lane",
    "CREATE INDEX asks_by_lane ON asks (repo_id, lane, seq, kind) WHERE listed = 1",
    "CREATE INDEX asks_active ON asks (repo_id, lane) WHERE active = 1",
    "CREATE INDEX asks_following_up ON asks (repo_id, follows_up) WHERE active = 1 AND follows_up = 1",
    "CREATE INDEX asks_unanswered_by_lane ON asks (repo_id, lane, kind) WHERE answered = 0",
    "CREATE INDEX asks_ready_by_poster ON asks (repo_id, poster, kind, priority DESC, seq) WHERE state = 'ready'",
    "CREATE INDEX asks_ready_by_change ON asks (repo_id, kind, ready_seq, seq) WHERE ready_seq IS NOT NULL",
    "ALTER TABLE tasks ADD COLUMN drafted INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX tasks_drafted ON tasks (repo_id, seq) WHERE drafted = 1",
    "ALTER TABLE tasks ADD COLUMN completed INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX tasks_completed ON tasks (repo_id, lane) WHERE completed = 1",
    ...["tasks", "changesets"].flatMap((name) => [
      `DROP INDEX ${name}_by_state`,
      `CREATE INDEX ${name}_by_state ON ${name} (repo_id, state, seq, lane)`,
      `DROP INDEX ${name}_by_lane`,
      `CREATE INDEX ${name}_by_lane ON ${name} (repo_id, lane, seq)`,
      `CREATE INDEX ${name}_by_lane_and_state ON ${name} (repo_id, lane, state, seq) WHERE lane <> '_repo'`,
    ]),
    `ALTER TABLE changesets ADD COLUMN live_of ${text}`,
    "CREATE INDEX changesets_live ON changesets (repo_id, live_of) WHERE live_of IS NOT NULL",
    "DROP INDEX timers_by_repo",
    "CREATE INDEX timers_by_repo ON timers (repo_id, due_ms, key)",
  ],
  () => [
    "ALTER TABLE repos ADD COLUMN version TEXT NOT NULL DEFAULT ''",
    "CREATE TABLE directory_version (id INTEGER PRIMARY KEY, version TEXT NOT NULL)",
  ],
  ({ text }) => [
    `ALTER TABLE asks ADD COLUMN queue ${text}`,
    "CREATE INDEX asks_queued ON asks (repo_id, queue, priority DESC, seq) WHERE state = 'ready' AND queue IS NOT NULL",
    `ALTER TABLE asks ADD COLUMN area ${text} NOT NULL DEFAULT ''`,
    "DROP INDEX asks_ready",
    "CREATE INDEX asks_ready ON asks (repo_id, kind, priority DESC, seq, area) WHERE state = 'ready'",
    `ALTER TABLE tasks ADD COLUMN target ${text} NOT NULL DEFAULT ''`,
    "ALTER TABLE tasks ADD COLUMN unparked INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX tasks_unparked ON tasks (repo_id, target, seq) WHERE unparked = 1",
    `ALTER TABLE changesets ADD COLUMN target ${text} NOT NULL DEFAULT ''`,
    `ALTER TABLE changesets ADD COLUMN head ${text} NOT NULL DEFAULT ''`,
    "CREATE INDEX changesets_by_head ON changesets (repo_id, head)",
    ...["stacks_due", "hot_files", "guesses"].map(
      (name) =>
        `CREATE TABLE ${name} (repo_id ${text} NOT NULL, key ${text} NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (repo_id, key))`,
    ),
  ],
  ({ text }) => [
    ...Object.entries({
      pull_requests: `seq BIGINT NOT NULL, state ${text} NOT NULL, urgent INTEGER NOT NULL,`,
      issues: "",
      webhooks: "due_ms BIGINT NOT NULL, read_to BIGINT NOT NULL,",
    }).map(
      ([name, columns]) =>
        `CREATE TABLE ${name} (repo_id ${text} NOT NULL, key ${text} NOT NULL, ${columns} doc TEXT NOT NULL, PRIMARY KEY (repo_id, key))`,
    ),
    "CREATE INDEX pull_requests_in_order ON pull_requests (repo_id, seq)",
    "CREATE INDEX pull_requests_by_state ON pull_requests (repo_id, state, seq, urgent)",
  ],
  ({ text }) => [
    ...["ask", "worker", "stage", "words"].map(
      (name) => `ALTER TABLE tasks ADD COLUMN ${name} ${text} NOT NULL DEFAULT ''`,
    ),
    "ALTER TABLE tasks ADD COLUMN gathered INTEGER NOT NULL DEFAULT 0",
    "DROP INDEX tasks_by_lane_and_state",
    "CREATE INDEX tasks_by_lane_and_state ON tasks (repo_id, lane, state, seq, stage) WHERE lane <> '_repo'",
    `ALTER TABLE changesets ADD COLUMN words ${text} NOT NULL DEFAULT ''`,
    "ALTER TABLE tokens ADD COLUMN browser TEXT",
  ],
  ({ text }) => [
    `CREATE TABLE bucket (url ${text} PRIMARY KEY, key_name TEXT NOT NULL)`,
    `CREATE TABLE git_folders (id ${text} PRIMARY KEY, folder ${text} NOT NULL UNIQUE, root_id ${text}, default_branch TEXT,
      version BIGINT NOT NULL DEFAULT 0, generation BIGINT NOT NULL DEFAULT 0, erasures BIGINT NOT NULL DEFAULT 0,
      sweep_ms BIGINT, removed_ms BIGINT, paused_ms BIGINT NOT NULL DEFAULT 0, purger TEXT,
      purge_seen_ms BIGINT NOT NULL DEFAULT 0, journal TEXT)`,
    "CREATE INDEX git_folders_by_root ON git_folders (root_id) WHERE root_id IS NOT NULL",
    "CREATE INDEX git_folders_to_sweep ON git_folders (sweep_ms) WHERE sweep_ms IS NOT NULL",
    `CREATE TABLE git_refs (folder_id ${text} NOT NULL, ref ${text} NOT NULL, oid TEXT, version BIGINT NOT NULL,
      PRIMARY KEY (folder_id, ref))`,
    "CREATE INDEX git_refs_by_change ON git_refs (folder_id, version)",
    `CREATE TABLE git_files (folder_id ${text} NOT NULL, key ${text} NOT NULL, kind ${text} NOT NULL, name ${text} NOT NULL,
      bytes BIGINT NOT NULL, index_bytes BIGINT NOT NULL, sha256 TEXT NOT NULL, retired_ms BIGINT, PRIMARY KEY (folder_id, key))`,
    "CREATE UNIQUE INDEX git_files_in_use ON git_files (folder_id, kind, name) WHERE retired_ms IS NULL",
    `CREATE TABLE servers (id ${text} PRIMARY KEY, address TEXT NOT NULL, seen_ms BIGINT NOT NULL)`,
    `CREATE TABLE repo_leases (repo ${text} PRIMARY KEY, server ${text} NOT NULL)`,
    "CREATE INDEX repo_leases_by_server ON repo_leases (server)",
  ],
];

/**
 * The repos to index again from their history after a migration, as a condition on the table `repos`. That is needed when
 * it adds a table or a column that old entries must fill, or changes what they mean. The first migration is number 1.
 */
const REPLAYED: Record<number, string> = {
  10: "",
};

/** Runs after the last migration, because the current indexers need the current tables. */
async function replayWhereNeeded(sql: Sql, dialect: Dialect, applied: number): Promise<void> {
  const conditions = Object.entries(REPLAYED).filter(([version]) => applied > 0 && applied < Number(version));
  for (const [, condition] of conditions)
    for (const repo of await selectRepos(sql, condition))
      await rebuildIndexes(new RepoState(new SqlSession(sql, dialect), repo, { hooks: hooksOf(FEATURES) }));
}

async function versionOf(sql: Sql): Promise<number> {
  const version =
    (await sql.get<{ version: number | null }>("SELECT MAX(version) AS version FROM migrations"))?.version ?? 0;
  if (version > MIGRATIONS.length) {
    throw conflict(
      "database_too_new",
      `The database has format ${version}, and this zz reads up to ${MIGRATIONS.length}.`,
      "Use the newer zz that wrote it.",
    );
  }
  return version;
}

/** `hasHistories` is false for a database that holds only copies of some of each repo's rows. */
export async function migrate(database: Database, { hasHistories = true } = {}): Promise<void> {
  // Most starts have nothing to migrate, so check that first without taking the write lock.
  if ((await database.read(versionOf).catch(() => 0)) === MIGRATIONS.length) return;
  await database.write(async (sql) => {
    await sql.run("CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)");
    const applied = await versionOf(sql);
    for (const [index, migration] of MIGRATIONS.slice(applied).entries()) {
      for (const statement of migration(database.dialect)) await sql.run(statement);
      await sql.run("INSERT INTO migrations (version) VALUES (?)", applied + index + 1);
    }
    if (hasHistories) await replayWhereNeeded(sql, database.dialect, applied);
  });
}
