/** The time by PostgreSQL's clock, in SQL. Servers compare times only on this clock, so theirs need not agree. */
export const NOW_MS = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
