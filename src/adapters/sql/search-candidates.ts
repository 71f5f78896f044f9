import type { SearchScope } from "../../engine/ports/storage.ts";
import type { Value } from "../../engine/schema/table.ts";
import { readableCondition } from "./repos.ts";

/** A document that a search may return. */
export interface Candidate {
  repo_id: string;
  document: number;
  grp: number;
  score: number;
  /** The query's terms that it has. */
  terms: string[];
}

/** A condition on `repo_id`, and its values. */
export function conditionFor({ repoId, reader }: SearchScope): { where: string; values: Value[] } {
  const [readable, ...values] = reader ? readableCondition(reader) : [];
  const tests = [repoId && "id = ?", readable].filter(Boolean).join(" AND ");
  return { where: `repo_id IN (SELECT id FROM repos WHERE ${tests})`, values: repoId ? [repoId, ...values] : values };
}
