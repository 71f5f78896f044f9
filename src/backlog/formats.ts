export const FORMATS = ["checklist", "csv", "jsonl", "beads", "github", "task-master", "backlog-md"] as const;
export type Format = (typeof FORMATS)[number];
