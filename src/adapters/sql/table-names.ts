import { TABLES } from "../../engine/schema/tables.ts";

/** The search index, which `ladder_reindex` rebuilds. */
export const SEARCH_TABLE_NAMES = ["search_documents", "search_sources", "search_postings", "search_sizes"];

/** Every table with a `repo_id`. */
export const REPO_TABLE_NAMES = [
  "entries",
  "links",
  "tallies",
  ...SEARCH_TABLE_NAMES,
  ...Object.values(TABLES).map(({ name }) => name),
];

/** The tables that have rows only while repos are kept in a bucket. */
export const BUCKET_TABLE_NAMES = ["bucket", "git_folders", "git_refs", "git_files", "servers", "repo_leases"];
